#include "launcher/tasks/line_reader.hpp"

#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace iolaus::tasks {
namespace {

constexpr std::size_t block_size = 64 << 10;

/// Converts as much of `bytes` as is whole characters, and leaves the rest there.
std::string convert_whole_characters(iconv_t converter, std::string& bytes, const std::string& name) {
    std::string text(2 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    if (iconv(converter, &from, &unread, &to, &room) == SIZE_MAX && errno != EINVAL)
        fail("{} begins as UTF-16 text, but is not; save it as UTF-8", name);
    bytes.erase(0, bytes.size() - unread);
    text.resize(text.size() - room);
    return text;
}

}  // namespace

BlockSource blocks_of(int fd, std::string name) {
    return [fd, name = std::move(name)] {
        std::string block(block_size, '\0');
        std::size_t filled = 0;
        while (filled < block.size()) {
            const ssize_t count =
                uninterrupted([&] { return read(fd, &block[filled], block.size() - filled); });
            if (count < 0) fail_errno("cannot read {}", name);
            if (count == 0) break;
            filled += static_cast<std::size_t>(count);
        }
        block.resize(filled);
        return block;
    };
}

BlockSource as_utf8(BlockSource bytes, std::string name) {
    std::string unread = bytes();
    if (!unread.starts_with("\xff\xfe") && !unread.starts_with("\xfe\xff")) {
        return [bytes = std::move(bytes), unread = std::move(unread)]() mutable {
            return unread.empty() ? bytes() : std::exchange(unread, {});
        };
    }
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1) fail_errno("cannot convert {} to UTF-8", name);
    return [bytes = std::move(bytes), name = std::move(name), unread = std::move(unread),
            converter = std::shared_ptr<void>(opened, iconv_close)]() mutable {
        unread += bytes();
        std::string text = convert_whole_characters(converter.get(), unread, name);
        if (text.empty() && !unread.empty()) fail("{} ends in the middle of a UTF-16 character", name);
        return text;
    };
}

std::optional<std::string_view> LineReader::next() {
    while (true) {
        const std::string_view rest = std::string_view(buffer_).substr(start_);
        const std::size_t end = std::min(rest.find('\n'), rest.size());
        const bool has_newline = end < rest.size();
        if (has_newline || end > longest_ || (at_end_ && end > 0)) {
            start_ += end + (has_newline ? 1 : 0);
            if (!std::exchange(is_skipping_, !has_newline)) return rest.substr(0, std::min(end, longest_ + 1));
        } else if (at_end_) {
            return std::nullopt;
        } else {
            const std::string block = source_();
            at_end_ = block.empty();
            buffer_.erase(0, std::exchange(start_, 0));
            buffer_ += block;
        }
    }
}

}  // namespace iolaus::tasks
