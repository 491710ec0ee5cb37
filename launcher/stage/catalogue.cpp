#include "launcher/stage/catalogue.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/error.hpp"
#include "base/linked_libraries.hpp"
#include "base/spawn.hpp"
#include "tree/stage/tree_writer.hpp"

namespace iolaus::stage {
namespace {

namespace fs = std::filesystem;

bool is_system_library(const std::string& path) {
    const std::string normal = fs::path(path).lexically_normal();
    const auto is_below = [&](const char* directory) { return normal.starts_with(directory); };
    return std::ranges::any_of(std::array{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"}, is_below);
}

std::string last_name_of(const std::string& path) {
    const fs::path normal = fs::absolute(path).lexically_normal();
    return (normal.has_filename() ? normal : normal.parent_path()).filename();
}

Source elf_source(const std::string& path, std::string name) {
    return {Source::Kind::followed, path, std::move(name), patches_to_prefer_library_path(path)};
}

/// System libraries get symbolic links, so that the loader does not first search shared directories.
std::vector<Source> library_sources(const std::string& program, const Environment& environment,
                                    const std::string& directory) {
    std::vector<Source> sources;
    std::map<std::string, std::string> paths;
    for (const FoundLibrary& library : find_linked_libraries(program, environment, directory)) {
        const std::string name = fs::path(library.name).filename();
        if (const auto [other, is_new] = paths.emplace(name, library.path); !is_new) {
            if (fs::equivalent(other->second, library.path)) continue;
            fail("cannot stage {}: it links both {} and {}, which have one name", program, other->second,
                 library.path);
        }
        if (!is_system_library(library.path)) {
            sources.push_back(elf_source(library.path, name));
        } else if (library.path.find("/glibc-hwcaps/") == std::string::npos) {  // Those suit only some CPUs.
            sources.push_back({Source::Kind::new_link, library.path, name});
        }
    }
    return sources;
}

/// Python looks for pyvenv.cfg above its own path. A copy would silently use the system's packages.
bool is_virtual_python(const fs::path& program) {
    std::error_code error;
    return program.filename().string().starts_with("python") &&
           fs::exists(program.parent_path().parent_path() / "pyvenv.cfg", error);
}

/// The first argument that is the path of a program of the user's, as in `numactl -l ./solver`.
std::optional<std::string> wrapped_program_of(const AppPlan& app) {
    for (const std::string& word : std::span(app.arguments).subspan(1)) {
        const std::string path = fs::path(app.directory) / word;
        if (word.find('/') == word.npos || word.starts_with("/bin/") || word.starts_with("/usr/bin/")) continue;
        if (access(path.c_str(), X_OK) == 0 && read_elf_needs(path)) return word;
    }
    return std::nullopt;
}

}  // namespace

JobFiles Catalogue::files_of(const std::vector<AppPlan>& apps, const Environment& inherited) {
    if (!inputs_) add_inputs();
    JobFiles files{*inputs_};
    for (const AppPlan& app : apps) {
        const Program program = program_of(app, inherited, files.warnings);
        files.programs.push_back(program.staged);
        if (program.item && std::ranges::count(files.items, program.item) == 0)
            files.items.push_back(program.item);
    }
    return files;
}

void Catalogue::add_inputs() {
    names_.clear();
    if (!request_.results.empty()) names_.insert(results_name);
    std::vector<std::shared_ptr<const Item>> inputs;
    for (const std::string& path : request_.inputs) {
        const std::string name = last_name_of(path);
        if (!is_single_name(name)) fail("--stage-in {}: it has no last name to give the copy", path);
        Item item{fs::absolute(path), {{Source::Kind::followed, fs::absolute(path), name}}};
        const auto is_repeat = [&](const auto& other) { return other->path == item.path; };
        if (std::ranges::any_of(inputs, is_repeat)) continue;
        if (!names_.insert(name).second) {
            const bool is_results = name == results_name && !request_.results.empty();
            fail("--stage-in {}: the name {} is taken by {}; stage a link to it that has another name", path,
                 name, is_results ? "the results of --stage-out" : "another --stage-in");
        }
        try {
            item.summary = summarise(item.sources, steps_);
        } catch (const Error& error) {
            fail("--stage-in: {}", error.what());
        }
        inputs.push_back(std::make_shared<const Item>(std::move(item)));
    }
    inputs_ = std::move(inputs);
}

Catalogue::Program Catalogue::program_of(const AppPlan& app, const Environment& inherited,
                                         std::vector<std::string>& warnings) {
    if (app.arguments.empty()) return {};  // A singleton runs already.
    const std::string& name = app.arguments.front();
    if (name.find(directory_prefix_) != std::string::npos) return find_staged(name);
    if (!request_.programs) return {};

    Environment environment = inherited;
    environment.merge(app.variables);
    std::string search_path = environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    if (!app.search_path.empty()) search_path = app.search_path + ":" + search_path;
    if (app.searches_directory) search_path += ":.";
    const std::string path = fs::absolute(find_program(name, search_path, app.directory));
    if (is_virtual_python(path)) {
        warnings.push_back(fmt::format(
            "--stage leaves {} in place, since a copy would not find the packages of its virtual environment",
            path));
        return {};
    }
    if (const auto wrapped = wrapped_program_of(app)) {
        warnings.push_back(
            fmt::format("--stage copies only {}, and not {}; use --stage-in, and run it from $IOLAUS_LOCAL_DIR",
                        name, *wrapped));
    }
    const std::pair key(path, environment.get("LD_LIBRARY_PATH").value_or(""));
    if (!programs_.contains(key)) programs_.emplace(key, add_program(path, environment, app.directory));
    return programs_.at(key);
}

/// A rank that spawns its own program names its host's copy, and other hosts have theirs elsewhere.
Catalogue::Program Catalogue::find_staged(const std::string& local_path) const {
    const std::size_t slash = local_path.find('/', local_path.find(directory_prefix_));
    const std::string within = slash == std::string::npos ? "" : local_path.substr(slash + 1);
    for (const auto& [key, program] : programs_) {
        if (program.staged.program == within) return program;
    }
    return {nullptr, {within}};
}

Catalogue::Program Catalogue::add_program(const std::string& path, const Environment& environment,
                                          const std::string& directory) {
    std::string own = ".libraries";
    for (int number = 2; !names_.insert(own).second; ++number) own = fmt::format(".libraries{}", number);
    const std::string name = last_name_of(path);
    Source own_directory{.kind = Source::Kind::new_directory,
                         .name = own,
                         .children = library_sources(path, environment, directory)};
    StagedProgram staged{name, own_directory.children.empty() ? "" : own};
    Item item{.path = path, .is_program = true};
    if (names_.insert(name).second) {
        item.sources.push_back(elf_source(path, name));
    } else {
        own_directory.children.push_back(elf_source(path, name));
        staged.program = own + "/" + name;
    }
    if (!own_directory.children.empty()) item.sources.push_back(std::move(own_directory));
    item.summary = summarise(item.sources, steps_);
    return {std::make_shared<const Item>(std::move(item)), staged};
}

}  // namespace iolaus::stage
