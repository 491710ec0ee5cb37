#include "base/linked_libraries.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/elf_file.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

constexpr std::string_view language_runtimes =
    "ld libc libm libdl librt libpthread libgcc_s libstdc++ libgfortran libquadmath libz libselinux libtinfo";

constexpr std::size_t max_libraries = 100;

std::string expand_origin(std::string directories, const std::string& file) {
    if (directories.find('$') == directories.npos) return directories;
    std::error_code error;
    const std::string origin = std::filesystem::canonical(file, error).parent_path();
    if (error) return directories;
    for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
        for (std::size_t at = 0; (at = directories.find(token, at)) != directories.npos; at += origin.size()) {
            directories.replace(at, token.size(), origin);
        }
    }
    return directories;
}

struct LoadedFile {
    std::vector<std::string> libraries;
    std::vector<std::string> rpaths;  ///< its own, then those of the files that led to it
    std::string runpath;
    std::string name;  ///< empty for the program
    std::string path;
};

class LibraryFinder {
public:
    LibraryFinder(std::string library_path, std::string directory)
        : library_path_(std::move(library_path)), directory_(std::move(directory)) {}

    std::optional<LoadedFile> load(std::string path, const LoadedFile& parent) const {
        if (!path.starts_with('/') && !directory_.empty()) path = directory_ + "/" + path;
        std::optional<ElfNeeds> needs = read_elf_needs(path);
        if (!needs) return std::nullopt;
        LoadedFile file{std::move(needs->libraries), parent.rpaths, expand_origin(needs->runpath, path)};
        file.rpaths.insert(file.rpaths.begin(), expand_origin(needs->rpath, path));
        file.path = std::move(path);
        return file;
    }

    /// Searches in the order that ld.so(8) gives.
    std::optional<LoadedFile> find(const std::string& name, const LoadedFile& parent) {
        if (name.find('/') != name.npos) return load(name, parent);
        std::vector<std::string> search_paths;
        if (parent.runpath.empty()) search_paths = parent.rpaths;
        search_paths.push_back(library_path_);
        search_paths.push_back(parent.runpath);
        for (const std::string& search_path : search_paths) {
            if (search_path.empty()) continue;
            for (const std::string_view directory : split(search_path, ':')) {
                // An empty item, as in "/opt/lib:", means the current directory.
                const std::string path = directory.empty() ? name : std::string(directory) + "/" + name;
                if (auto file = load(path, parent)) return file;
            }
        }
        return find_in_cache(name, parent);
    }

private:
    /// Every format of the loader's cache holds its paths as plain C strings.
    std::optional<LoadedFile> find_in_cache(const std::string& name, const LoadedFile& parent) {
        if (!cache_) cache_ = read_file("/etc/ld.so.cache", 16 << 20).value_or("");
        const std::string ending = "/" + name + '\0';
        for (std::size_t at = 0; (at = cache_->find(ending, at)) != std::string::npos; at += ending.size()) {
            if (auto file = load(cache_->c_str() + (cache_->rfind('\0', at) + 1), parent)) return file;
        }
        return std::nullopt;
    }

    std::string library_path_;
    std::string directory_;  ///< the rank's, where relative paths start
    std::optional<std::string> cache_;
};

}  // namespace

void visit_linked_libraries(const std::string& program, const Environment& environment,
                            const std::function<NextStep(const LinkedLibrary&)>& visit,
                            const std::string& directory) {
    LibraryFinder finder(environment.get("LD_LIBRARY_PATH").value_or(""), directory);
    std::set<std::string> opened;
    std::deque<LoadedFile> files;
    // find_program() has already put the directory before a relative `program`.
    if (auto file = LibraryFinder("", "").load(program, {})) files.push_back(std::move(*file));
    for (; !files.empty(); files.pop_front()) {
        const LoadedFile& parent = files.front();
        for (const std::string& name : parent.libraries) {
            const NextStep step = visit({name, parent.name, parent.path});
            if (step == NextStep::stop) return;
            if (step == NextStep::skip || is_library_among(language_runtimes, name)) continue;
            if (opened.size() >= max_libraries || !opened.insert(name).second) continue;
            if (auto file = finder.find(name, parent)) files.emplace_back(std::move(*file)).name = name;
        }
    }
}

std::vector<FoundLibrary> find_linked_libraries(const std::string& program, const Environment& environment,
                                                const std::string& directory) {
    LibraryFinder finder(environment.get("LD_LIBRARY_PATH").value_or(""), directory);
    std::vector<FoundLibrary> found;
    std::set<std::string> sought;
    std::deque<LoadedFile> files;
    if (auto file = LibraryFinder("", "").load(program, {})) files.push_back(std::move(*file));
    for (; !files.empty(); files.pop_front()) {
        for (const std::string& name : files.front().libraries) {
            auto file = sought.insert(name).second ? finder.find(name, files.front()) : std::nullopt;
            if (!file) continue;
            found.push_back({name, file->path});
            files.push_back(std::move(*file));
        }
    }
    return found;
}

std::string_view library_stem(std::string_view library) {
    library.remove_prefix(library.rfind('/') + 1);
    return library.substr(0, library.find_first_of(".-"));
}

bool is_library_among(std::string_view stems, std::string_view library) {
    const std::vector<std::string_view> names = split(stems, ' ');
    return std::find(names.begin(), names.end(), library_stem(library)) != names.end();
}

}  // namespace iolaus
