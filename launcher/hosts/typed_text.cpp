#include "launcher/hosts/typed_text.hpp"

#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {
namespace {

using namespace std::string_view_literals;

/// Characters that editors and web pages put into text, and that the user cannot see.
constexpr std::string_view other_line_ends[] = {"\r\n", "\r", "\u0085", "\u2028", "\u2029"};
constexpr std::string_view other_spaces[] = {"\u00a0", "\xa0",   "\u202f", "\u3000", "\u2000",
                                             "\u2001", "\u2002", "\u2003", "\u2004", "\u2005",
                                             "\u2006", "\u2007", "\u2008", "\u2009", "\u200a"};
constexpr std::string_view zero_width[] = {"\x1a",   "\ufeff", "\u2060", "\u200b",
                                           "\u200c", "\u200d", "\u200e", "\u200f"};

bool skip_one_of(std::string_view& text, std::span<const std::string_view> characters) {
    for (const std::string_view character : characters) {
        if (text.front() != character.front() || !text.starts_with(character)) continue;
        text.remove_prefix(character.size());
        return true;
    }
    return false;
}

/// Removes the next line from `text`, and returns the part before its comment. Stops early if that is too long.
std::string take_line(std::string_view& text) {
    std::string line;
    bool in_comment = false;
    while (!text.empty() && line.size() <= max_line_bytes) {
        const char byte = text.front();
        if (byte == '\n') {
            text.remove_prefix(1);
            break;
        }
        if (byte < ' ' || byte > '~') {
            if (skip_one_of(text, other_line_ends)) break;
            if (!in_comment && skip_one_of(text, zero_width)) continue;
            if (!in_comment && skip_one_of(text, other_spaces)) {
                line += ' ';
                continue;
            }
        }
        in_comment = in_comment || byte == '#';
        if (!in_comment) line += byte;
        text.remove_prefix(1);
    }
    return line;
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

std::string decode_marked_text(std::string bytes) {
    const bool is_utf32 = bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv);
    if (!is_utf32 && !bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
    iconv_t converter = iconv_open("UTF-8", is_utf32 ? "UTF-32" : "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail_errno("cannot convert a file to UTF-8");
    std::string text(bytes.size() / 2 * 3, '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    text.resize(text.size() - room);
    return text.append(from, unread);  // What could not be converted is left for the parser to judge.
}

void for_each_line(std::string_view bytes, std::string_view source,
                   const std::function<void(std::string_view line, std::uint32_t number)>& visit) {
    std::string content = decode_marked_text(std::string(bytes));
    // Names are ASCII, which wider encodings only pad with zeros. A few stray zeros stay, and are an error.
    if (std::count(content.begin(), content.end(), '\0') > std::ssize(content) / 4) std::erase(content, '\0');
    std::string_view rest = content;
    for (std::uint32_t number = 1; !rest.empty(); ++number) {
        const std::string line = take_line(rest);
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
