// Reads a file of any size line by line, in bounded memory.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace iolaus::tasks {

/// Returns the next bytes of a file, and none at its end. Throws Error.
using BlockSource = std::function<std::string()>;

/// Reads the descriptor from its present position. `name` is what to call it in an error.
BlockSource blocks_of(int fd, std::string name);
/// Converts text that starts with a UTF-16 byte order mark to UTF-8. Other text is unchanged.
BlockSource as_utf8(BlockSource bytes, std::string name);

class LineReader {
public:
    LineReader(BlockSource source, std::size_t longest) : source_(std::move(source)), longest_(longest) {}

    /// The next line without its newline, valid until the next call. A line that is too long is cut to one byte
    /// more than the limit, and the rest of it is skipped.
    std::optional<std::string_view> next();

private:
    BlockSource source_;
    std::size_t longest_;
    std::string buffer_;
    std::size_t start_ = 0;  ///< of the next line in the buffer
    bool is_skipping_ = false;
    bool at_end_ = false;
};

}  // namespace iolaus::tasks
