// Reads option files line by line, within limits that hold for all the files of a command together.
#pragma once

#include <functional>
#include <set>

#include "launcher/options/command_line.hpp"

namespace iolaus::options {

struct FileSyntax {
    bool slash_comments = false;  ///< `//` starts a comment, as in Open MPI's app files
    bool quotes = false;  ///< double quotes make one word of several
};

class OptionLineReader {
public:
    using Visitor = std::function<void(const std::vector<std::string>& words, const FileLine& line)>;

    const Dialect* dialect = &dialects().front();  ///< in which the words are understood

    /// Visits the lines that have words, without comments and with continued lines joined. Throws Error.
    void read(const std::string& path, FileSyntax syntax, const Visitor& visit);
    /// Each file once, in the order of reading.
    const std::vector<std::string>& paths() const { return paths_; }

private:
    std::string read_text(const std::string& path);
    void append_words(std::string_view text, FileSyntax syntax, const FileLine& line,
                      std::vector<std::string>& words);

    std::vector<std::string> paths_;
    std::set<std::string> known_paths_;
    std::size_t file_bytes_ = 0;
    std::size_t word_count_ = 0;
    std::size_t word_bytes_ = 0;
};

}  // namespace iolaus::options
