// Reads files that people type, line by line, with errors that name the line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::planning {

/// `kind` is what to call the file in an error.
std::string read_typed_file(const std::string& path, std::string_view kind);

/// Converts text that starts with a UTF-16 or UTF-32 byte order mark to UTF-8. Other text is unchanged.
std::string decode_marked_text(std::string bytes);

/// Visits each line that is not blank, trimmed and without its comment.
/// An Error from `visit` is prefixed with "SOURCE:LINE: 'TEXT': ".
void for_each_line(std::string_view bytes, std::string_view source,
                   const std::function<void(std::string_view line, std::uint32_t number)>& visit);

/// The words of a line, where a space beside `:`, `=` or `,`, or inside brackets, does not end a word.
std::vector<std::string> words_of_line(std::string_view line);

/// Whether `word` is one of the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

/// The text for a message: quoted, cut short, and with all but printable ASCII escaped.
std::string excerpt(std::string_view text);

}  // namespace iolaus::planning
