#include "launcher/hosts/typed_text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {
namespace {

using namespace std::string_view_literals;

/// Takes characters off UTF-8, UTF-16 or UTF-32 text. Bytes that are none of these count as Latin-1.
class CharacterReader {
public:
    /// Without a byte order mark, the zeros round the first letter tell the encoding.
    explicit CharacterReader(std::string_view bytes) : rest_(bytes) {
        const auto has = [&](std::size_t at, std::string_view part) {
            return at < bytes.size() && bytes.substr(at).starts_with(part);
        };
        big_endian_ = has(0, "\0"sv) || has(0, "\xfe\xff");
        if (has(0, "\0\0"sv) || has(2, "\0\0"sv)) {
            width_ = 4;
        } else if (big_endian_ || has(0, "\xff\xfe") || has(1, "\0"sv)) {
            width_ = 2;
        }
    }

    bool done() const { return rest_.empty(); }

    char32_t take() {
        if (width_ == 1 || rest_.size() < width_) return take_utf8();
        char32_t code = 0;
        for (std::size_t i = 0; i < width_; ++i) code = code << 8 | byte(big_endian_ ? i : width_ - 1 - i);
        rest_.remove_prefix(width_);
        return code;
    }

private:
    char32_t byte(std::size_t at) const {
        return at < rest_.size() ? static_cast<unsigned char>(rest_[at]) : 0;
    }
    bool continues(std::size_t at) const { return (byte(at) & 0xc0) == 0x80; }

    char32_t take_utf8() {
        char32_t code = byte(0);
        std::size_t length = 1;
        if (code >= 0xc2 && code < 0xe0 && continues(1)) {
            code = (code & 0x1f) << 6 | (byte(1) & 0x3f);
            length = 2;
        } else if (code >= 0xe0 && code < 0xf0 && continues(1) && continues(2)) {
            code = (code & 0x0f) << 12 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f);
            length = 3;
        } else if (code >= 0xf0 && continues(1) && continues(2) && continues(3)) {
            code = U'\ufffd';  // no host is named with these
            length = 4;
        } else if (code == 0x85) {
            code = U'\u2026';  // Windows-1252's ellipsis, which must not end a comment's line
        }
        rest_.remove_prefix(length);
        return code;
    }

    std::string_view rest_;
    std::size_t width_ = 1;
    bool big_endian_ = false;
};

bool is_line_end(char32_t code) {
    return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029;
}

/// Byte order marks, zero-width characters and DOS's end of file.
bool is_invisible(char32_t code) {
    return code == 0xfeff || code == 0x2060 || code == 0x1a || (code >= 0x200b && code <= 0x200f);
}

bool is_wide_space(char32_t code) {
    return code == 0xa0 || code == 0x202f || code == 0x3000 || (code >= 0x2000 && code <= 0x200a);
}

void append_character(std::string& line, char32_t code) {
    if (is_invisible(code)) return;
    if (is_wide_space(code)) code = ' ';
    if (code > 0xffff) code = U'\ufffd';
    if (code >= 0x800) {
        line += static_cast<char>(0xe0 | code >> 12);
        line += static_cast<char>(0x80 | (code >> 6 & 0x3f));
    } else if (code >= 0x80) {
        line += static_cast<char>(0xc0 | code >> 6);
    }
    line += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
}

/// Reads up to the line's comment, or until it is too long. Returns the character that ended it.
char32_t read_line(CharacterReader& reader, std::string& line) {
    line.clear();
    bool in_comment = false;
    while (!reader.done() && line.size() <= max_line_bytes) {
        const char32_t code = reader.take();
        if (is_line_end(code)) return code;
        in_comment = in_comment || code == '#';
        if (!in_comment) append_character(line, code);
    }
    return 0;
}

}  // namespace

std::string read_typed_file(const std::string& path, std::string_view kind) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || static_cast<std::size_t>(status.st_size) <= max_text_bytes) {
        if (auto bytes = read_file(path, max_text_bytes)) return std::move(*bytes);
        if (errno != EFBIG) fail_errno("cannot read the {} {}", kind, path);
    }
    fail("the {} {} is larger than the limit of {} MiB", kind, path, max_text_bytes >> 20);
}

void for_each_line(std::string_view bytes, std::string_view source,
                   const std::function<void(std::string_view line, std::uint32_t number)>& visit) {
    CharacterReader reader(bytes);
    std::string line;
    char32_t previous_end = 0;
    for (std::uint32_t number = 0; !reader.done();) {
        const char32_t end = read_line(reader, line);
        const bool completes_crlf = previous_end == '\r' && end == '\n' && line.empty();
        previous_end = end;
        if (!completes_crlf) ++number;
        const std::string_view text = trim(line);
        try {
            if (line.size() > max_line_bytes) fail("longer than the limit of {} MiB", max_line_bytes >> 20);
            if (!text.empty()) visit(text, number);
        } catch (const Error& error) {
            fail("{}:{}: {}: {}", source, number, excerpt(text), error.what());
        }
    }
}

std::vector<std::string> words_of_line(std::string_view line) {
    constexpr std::string_view joiners = ":=,";
    std::vector<std::string> words;
    bool in_brackets = false;
    bool joins = false;
    for (const std::string_view piece : split_words(line)) {
        if (words.empty() || !(joins || joiners.find(piece.front()) != joiners.npos)) {
            words.emplace_back();
        } else if (std::isalnum(static_cast<unsigned char>(words.back().back())) != 0 &&
                   std::isalnum(static_cast<unsigned char>(piece.front())) != 0) {
            words.back() += ' ';  // n[1 2] is not n[12]
        }
        words.back() += piece;
        if (const std::size_t at = piece.find_last_of("[]"); at != piece.npos) in_brackets = piece[at] == '[';
        joins = in_brackets || joiners.find(piece.back()) != joiners.npos;
    }
    return words;
}

bool is_among(std::string_view word, std::string_view words) {
    const auto all = split_words(words);
    return std::find(all.begin(), all.end(), word) != all.end();
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t shown_bytes = 60;
    std::string shown = "'";
    for (const char letter : text.substr(0, shown_bytes)) {
        if (letter >= ' ' && letter <= '~') {
            shown += letter;
        } else {
            shown += letter == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
        }
    }
    return shown + (text.size() > shown_bytes ? "...'" : "'");
}

}  // namespace iolaus::planning
