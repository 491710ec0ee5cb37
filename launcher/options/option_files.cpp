#include "launcher/options/option_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/options/parameters.hpp"

namespace iolaus::options {
namespace {

template <typename Item>
void append(std::vector<Item>& items, std::vector<Item>& more) {
    items.insert(items.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

/// Global options after the last program start no block of their own.
void absorb_trailing_options(std::vector<GivenBlock>& blocks) {
    const auto is_global = [](const GivenOption& given) { return !given.option->traits.per_block; };
    GivenBlock& last = blocks.back();
    if (blocks.size() == 1 || !last.command.empty() || last.options.empty()) return;
    if (!std::all_of(last.options.begin(), last.options.end(), is_global)) return;
    append(blocks[blocks.size() - 2].options, last.options);
    blocks.pop_back();
}

/// The file continues the last of `blocks`. A line with a program ends a block; other lines belong to the
/// block that follows them. Returns false if the file has no words.
bool continue_blocks(std::vector<GivenBlock>& blocks, OptionLineReader& reader, const std::string& path,
                     FileSyntax syntax = {}) {
    syntax.quotes = reader.dialect->files_have_quotes;
    bool is_first = true;
    bool is_closed = false;
    reader.read(path, syntax, [&](const std::vector<std::string>& words, const FileLine& line) {
        for (GivenBlock& part : split_blocks(words, *reader.dialect, OptionSource::file, line)) {
            const bool has_program = !part.command.empty();
            if (!has_program && part.options.empty()) continue;
            const bool is_second_program = has_program && !blocks.back().command.empty();
            if (is_closed || (is_second_program && !is_first)) blocks.emplace_back();
            if (has_program) check_block_count(blocks.size(), line);
            append(blocks.back().options, part.options);
            append(blocks.back().command, part.command);
            is_closed = has_program;
            is_first = false;
        }
    });
    absorb_trailing_options(blocks);
    return !is_first;
}

void continue_with_named_file(std::vector<GivenBlock>& blocks, OptionLineReader& reader,
                              const GivenOption& given, FileSyntax syntax = {}) {
    const std::string& path = given.values.front();
    if (!continue_blocks(blocks, reader, path, syntax) && blocks.back().command.empty()) {
        fail("no program to run: {} is empty", path);
    }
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

/// A file in the etc/ beside our bin/, so that it moves with the installation.
std::string installed_config_file(const std::string& name) {
    const std::string programs = installed_program("");
    const std::string prefix = programs.substr(0, programs.rfind('/', programs.size() - 2));
    return (prefix == "/usr" ? "" : prefix) + "/etc/" + name;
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
    const std::string site = installed_config_file("mpiexec.hydra.conf");
    return exists(site) ? std::optional(site) : std::nullopt;
}

void read_app_file(std::vector<GivenBlock>& blocks, OptionLineReader& reader) {
    const std::optional<GivenOption> app = take_option(blocks, "--app");
    if (!app) return;
    if (blocks.size() > 1 || !blocks.front().command.empty()) {
        fail("{} names the programs, so the command line must name none", app->spelling);
    }
    continue_with_named_file(blocks, reader, *app, {.slash_comments = true});
}

void read_config_file(std::vector<GivenBlock>& blocks, OptionLineReader& reader, const Environment& environment,
                      std::vector<std::string>& warnings) {
    bool skips_defaults = false;
    while (take_option(blocks, "-noconf")) skips_defaults = true;
    if (const auto named = take_option(blocks, "-configfile")) {
        continue_with_named_file(blocks, reader, *named);
    } else if (!skips_defaults) {
        if (const auto path = default_config_file(environment, warnings)) {
            continue_blocks(blocks, reader, *path);
        }
    }
}

void read_block_files(std::vector<GivenBlock>& blocks, OptionLineReader& reader) {
    std::vector<GivenBlock> expanded;
    for (GivenBlock& block : blocks) {
        const std::optional<GivenOption> file = take_option(block, "-file");
        expanded.push_back(std::move(block));
        if (file) continue_with_named_file(expanded, reader, *file);
    }
    check_block_count(expanded.size(), {});
    blocks = std::move(expanded);
}

/// Open MPI's tuning files have lines of -x and --mca options, or lines of the form NAME = VALUE.
void read_tuning_file(const std::string& path, OptionLineReader& reader, std::vector<GivenOption>& options) {
    reader.read(path, {.quotes = true}, [&](std::vector<std::string> words, const FileLine& line) {
        if (!words.front().starts_with('-')) words = as_mca_option(words, line);
        for (GivenBlock& part : split_blocks(words, *reader.dialect, OptionSource::file, line)) {
            if (!part.command.empty()) fail("{}'{}' is not an option", line.prefix(), part.command.front());
            append(options, part.options);
        }
    });
}

void read_tuning_files(std::vector<GivenBlock>& blocks, OptionLineReader& reader) {
    std::vector<GivenOption> options;
    while (const auto given = take_option(blocks, "--tune")) {
        for (const std::string_view path : split(given->values.front(), ',')) {
            read_tuning_file(std::string(path), reader, options);
        }
    }
    append(blocks.front().options, options);
}

/// Each option that names a file has been taken once, so any that is left is repeated or nested.
void refuse_further_files(const std::vector<GivenBlock>& blocks) {
    for (const GivenBlock& block : blocks) {
        for (const GivenOption& given : block.options) {
            if (given.source == OptionSource::file && given.option->name() == "--dialect") {
                fail("{}--dialect cannot be used in this file; set IOLAUS_DIALECT", given.line.prefix());
            }
            if (given.option->apply != nullptr) continue;
            if (given.source == OptionSource::command_line) fail("{} is given twice", given.spelling);
            fail("{}{} cannot be used in this file", given.line.prefix(), given.spelling);
        }
    }
}

/// A site's -env is read as -genv, and so on. Otherwise it would override the user's -genv.
const Option* global_form(const Option* option) {
    if (!option->traits.per_block) return option;
    const Option* global =
        find_option(option->name() == "-host" ? "hosts" : fmt::format("g{}", option->name().substr(1)));
    return global != nullptr ? global : option;
}

}  // namespace

std::vector<GivenOption> read_site_options(OptionLineReader& reader) {
    const std::string path = installed_config_file("iolaus/site.conf");
    return exists(path) ? read_site_file(path, reader) : std::vector<GivenOption>();
}

std::vector<GivenOption> read_site_file(const std::string& path, OptionLineReader& reader) {
    std::vector<GivenBlock> site(1);
    reader.read(path, {}, [&](const std::vector<std::string>& words, const FileLine& line) {
        for (GivenBlock& part : split_blocks(words, *reader.dialect, OptionSource::site, line)) {
            if (!part.command.empty()) {
                fail("{}'{}' is not an option; this file holds only options, such as --oversubscribe=refuse",
                     line.prefix(), part.command.front());
            }
            append(site.front().options, part.options);
        }
    });
    refuse_further_files(site);
    for (GivenOption& given : site.front().options) given.option = global_form(given.option);
    return std::move(site.front().options);
}

void read_option_files(std::vector<GivenBlock>& blocks, OptionLineReader& reader,
                       const Environment& environment, std::vector<std::string>& warnings) {
    read_tuning_files(blocks, reader);
    read_app_file(blocks, reader);
    read_config_file(blocks, reader, environment, warnings);
    read_block_files(blocks, reader);
    refuse_further_files(blocks);
}

}  // namespace iolaus::options
