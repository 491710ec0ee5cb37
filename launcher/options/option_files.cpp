#include "launcher/options/option_files.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::options {
namespace {

/// Open MPI's app files also take // for the start of a comment.
enum class Comments { hash, hash_or_slashes };

struct OptionLine {
    std::size_t number = 0;
    std::vector<std::string> words;
};

/// With every line end as a line feed. Other bytes stay, since they may be a program's arguments.
std::string read_option_text(const std::string& path) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const std::string bytes = planning::read_typed_file(path, "option file");
    if (bytes.find('\0') != std::string::npos) fail("{} is not plain text; save it as UTF-8", path);
    std::string text;
    for (std::size_t at = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; at < bytes.size();
         ++at) {
        if (bytes.compare(at, 2, "\r\n") != 0) text += bytes[at] == '\r' ? '\n' : bytes[at];
    }
    return text;
}

/// Without comments and blank lines, and with continued lines joined.
std::vector<OptionLine> read_option_lines(const std::string& path, Comments comments) {
    const std::string text = read_option_text(path);
    std::vector<OptionLine> lines;
    std::size_t number = 0;
    bool continued = false;
    for (const std::string_view line : split(text, '\n')) {
        ++number;
        std::vector<std::string_view> words = split_words(line);
        const auto comment = std::find_if(words.begin(), words.end(), [&](std::string_view word) {
            return word.starts_with('#') || (comments == Comments::hash_or_slashes && word == "//");
        });
        words.erase(comment, words.end());
        if (words.empty()) continue;
        if (!continued) lines.push_back({number, {}});
        continued = words.back() == "\\";
        lines.back().words.insert(lines.back().words.end(), words.begin(), words.end() - (continued ? 1 : 0));
    }
    return lines;
}

template <typename Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

/// Global options after the last program start no block of their own.
void absorb_trailing_options(std::vector<GivenBlock>& blocks) {
    const auto is_global = [](const GivenOption& given) { return !given.option->traits.per_block; };
    const GivenBlock& last = blocks.back();
    if (blocks.size() == 1 || !last.command.empty() || last.options.empty()) return;
    if (!std::all_of(last.options.begin(), last.options.end(), is_global)) return;
    append(blocks[blocks.size() - 2].options, last.options);
    blocks.pop_back();
}

/// The file continues the last of `blocks`. A line with a program ends a block; other lines belong to the
/// block that follows them.
void continue_blocks(std::vector<GivenBlock>& blocks, const std::vector<OptionLine>& lines,
                     const std::string& path) {
    bool is_first = true;
    bool is_closed = false;
    for (const OptionLine& line : lines) {
        const std::string place = fmt::format("{}:{}: ", path, line.number);
        for (const GivenBlock& part : split_blocks(line.words, OptionSource::file, place)) {
            const bool has_program = !part.command.empty();
            if (!has_program && part.options.empty()) continue;
            const bool is_second_program = has_program && !blocks.back().command.empty();
            if (is_closed || (is_second_program && !is_first)) blocks.emplace_back();
            append(blocks.back().options, part.options);
            append(blocks.back().command, part.command);
            is_closed = has_program;
            is_first = false;
        }
    }
    absorb_trailing_options(blocks);
}

/// A file that was to name the programs, but is empty, is blamed here, while its name is known.
void continue_with_named_file(std::vector<GivenBlock>& blocks, const GivenOption& given,
                              Comments comments = Comments::hash) {
    const std::string& path = given.values.front();
    const std::vector<OptionLine> lines = read_option_lines(path, comments);
    if (lines.empty() && blocks.back().command.empty()) fail("no program to run: {} is empty", path);
    continue_blocks(blocks, lines, path);
}

std::optional<GivenOption> take_option(GivenBlock& block, std::string_view name) {
    const auto found = std::find_if(block.options.begin(), block.options.end(),
                                    [&](const GivenOption& given) { return given.option->name() == name; });
    if (found == block.options.end()) return std::nullopt;
    GivenOption given = std::move(*found);
    block.options.erase(found);
    return given;
}

std::optional<GivenOption> take_option(std::vector<GivenBlock>& blocks, std::string_view name) {
    for (GivenBlock& block : blocks) {
        if (auto given = take_option(block, name)) return given;
    }
    return std::nullopt;
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

/// In etc/ beside our bin/, so that it moves with the installation.
std::string site_config_file() {
    const std::string path = installed_program("../etc/mpiexec.hydra.conf");
    return path.starts_with("/usr/bin/../") ? "/etc/mpiexec.hydra.conf" : path;
}

std::optional<std::string> default_config_file(const Environment& environment,
                                               std::vector<std::string>& warnings) {
    const std::string named = environment.get("HYDRA_CONFIG_FILE").value_or("");
    if (!named.empty()) {
        if (exists(named)) return named;
        warnings.push_back(fmt::format("HYDRA_CONFIG_FILE names {}, which does not exist", named));
    }
    if (const auto home = environment.get("HOME")) {
        const std::string personal = *home + "/.mpiexec.hydra.conf";
        if (exists(personal)) return personal;
    }
    const std::string site = site_config_file();
    return exists(site) ? std::optional(site) : std::nullopt;
}

void read_app_file(std::vector<GivenBlock>& blocks) {
    const std::optional<GivenOption> app = take_option(blocks, "--app");
    if (!app) return;
    if (blocks.size() > 1 || !blocks.front().command.empty()) {
        fail("{} names the programs, so the command line must name none", app->spelling);
    }
    continue_with_named_file(blocks, *app, Comments::hash_or_slashes);
}

void read_config_file(std::vector<GivenBlock>& blocks, const Environment& environment,
                      std::vector<std::string>& warnings) {
    const bool skips_defaults = take_option(blocks, "-noconf").has_value();
    if (const auto named = take_option(blocks, "-configfile")) {
        continue_with_named_file(blocks, *named);
    } else if (!skips_defaults) {
        if (const auto path = default_config_file(environment, warnings)) {
            continue_blocks(blocks, read_option_lines(*path, Comments::hash), *path);
        }
    }
}

void read_block_files(std::vector<GivenBlock>& blocks) {
    std::vector<GivenBlock> expanded;
    for (GivenBlock& block : blocks) {
        const std::optional<GivenOption> file = take_option(block, "-file");
        expanded.push_back(std::move(block));
        if (file) continue_with_named_file(expanded, *file);
    }
    blocks = std::move(expanded);
}

/// Each option that names a file has been taken once, so any that is left is repeated or nested.
void refuse_further_files(const std::vector<GivenBlock>& blocks) {
    for (const GivenBlock& block : blocks) {
        for (const GivenOption& given : block.options) {
            if (given.option->apply != nullptr) continue;
            if (given.source == OptionSource::command_line) fail("{} is given twice", given.spelling);
            fail("{}{} cannot be used in this file", given.place, given.spelling);
        }
    }
}

}  // namespace

void read_option_files(std::vector<GivenBlock>& blocks, const Environment& environment,
                       std::vector<std::string>& warnings) {
    read_app_file(blocks);
    read_config_file(blocks, environment, warnings);
    read_block_files(blocks);
    refuse_further_files(blocks);
}

}  // namespace iolaus::options
