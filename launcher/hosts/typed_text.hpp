// Files that people type: any encoding, any line ends, comments, and errors that name the line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::planning {

/// `kind` is what to call the file in an error.
std::string read_typed_file(const std::string& path, std::string_view kind);

/// Visits the lines that say something, as UTF-8, trimmed and without their comments.
/// An Error from `visit` gains "SOURCE:LINE: 'TEXT': ".
void for_each_line(std::string_view bytes, std::string_view source,
                   const std::function<void(std::string_view line, std::uint32_t number)>& visit);

/// The words of a line, where space round `:`, `=` or `,`, or inside brackets, separates nothing.
std::vector<std::string> words_of_line(std::string_view line);

/// Whether `word` is one of the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

/// The text for a message: quoted, cut short, and with all but printable ASCII escaped.
std::string excerpt(std::string_view text);

}  // namespace iolaus::planning
