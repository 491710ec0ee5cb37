#include "launcher/options/option_lines.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::options {
namespace {

/// Removes the next line and its LF, CRLF or CR from `text`.
std::string_view take_option_line(std::string_view& text) {
    const auto* end = std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    return line;
}

bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/// The word at the start of `text`, with its quotes.
std::string_view first_word(std::string_view text, bool has_quotes) {
    bool is_quoted = false;
    const auto ends_word = [&](char c) {
        if (has_quotes && c == '"') is_quoted = !is_quoted;
        return !is_quoted && is_blank(c);
    };
    return {text.begin(), std::find_if(text.begin(), text.end(), ends_word)};
}

}  // namespace

void OptionLineReader::read(const std::string& path, FileSyntax syntax, const Visitor& visit) {
    const std::string content = read_text(path);
    std::string_view rest = content;
    FileLine line{std::make_shared<const std::string>(path)};
    std::vector<std::string> words;
    for (std::uint32_t number = 1; !rest.empty(); ++number) {
        const std::size_t earlier_words = words.size();
        if (earlier_words == 0) line.number = number;
        append_words(take_option_line(rest), syntax, line, words);
        if (words.size() == earlier_words) continue;
        if (words.back() == "\\") {
            words.pop_back();
        } else {
            visit(words, line);
            words.clear();
        }
    }
    if (!words.empty()) visit(words, line);
}

/// Bytes that are not ASCII are kept, since they may be a program's arguments.
std::string OptionLineReader::read_text(const std::string& path) {
    constexpr std::string_view byte_order_mark = "\ufeff";
    std::string text = planning::read_typed_file(path, "option file");
    if (known_paths_.insert(path).second) paths_.push_back(path);
    file_bytes_ += text.size();
    if (file_bytes_ > planning::max_text_bytes) {
        fail("with {}, the option files are larger than the limit of {} MiB in all", path,
             planning::max_text_bytes >> 20);
    }
    text = planning::decode_marked_text(std::move(text));
    if (text.find('\0') != std::string::npos) fail("{} is not plain text; save it as UTF-8", path);
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return text;
}

void OptionLineReader::append_words(std::string_view text, FileSyntax syntax, const FileLine& line,
                                    std::vector<std::string>& words) {
    for (const auto* at = text.begin(); (at = std::find_if_not(at, text.end(), is_blank)) != text.end();) {
        const std::string_view word = first_word({at, text.end()}, syntax.quotes);
        if (word.starts_with('#') || (syntax.slash_comments && word == "//")) return;
        at += word.size();
        word_bytes_ += word.size();
        if (++word_count_ > planning::max_option_words || word_bytes_ > planning::max_block_bytes) {
            fail(
                "{}the option files have more than the limit of {} words or {} MiB of them; let the program "
                "read long lists from a file",
                line.prefix(), planning::max_option_words, planning::max_block_bytes >> 20);
        }
        if (word.size() > planning::max_word_bytes) {
            fail("{}{} is longer than the limit of {} MiB for a word", line.prefix(), planning::excerpt(word),
                 planning::max_word_bytes >> 20);
        }
        words.emplace_back(word);
        if (syntax.quotes && std::erase(words.back(), '"') % 2 != 0)
            fail("{}a closing quote is missing", line.prefix());
    }
}

}  // namespace iolaus::options
