#include "proxy/placement/linked_libraries.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <memory>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/placement/elf_file.hpp"

namespace iolaus::placement {
namespace {

constexpr std::string_view language_runtimes =
    "ld libc libm libdl librt libpthread libgcc_s libstdc++ libgfortran libquadmath libz libselinux libtinfo";

constexpr std::size_t most_libraries = 100;

std::string expand_origin(std::string directories, const std::string& file) {
    if (directories.find('$') == directories.npos) return directories;
    const std::unique_ptr<char, void (*)(void*)> path(realpath(file.c_str(), nullptr), std::free);
    if (!path) return directories;
    const std::string_view real = path.get();
    const std::string_view origin = real.substr(0, real.rfind('/'));
    for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
        for (std::size_t at = 0; (at = directories.find(token, at)) != directories.npos; at += origin.size()) {
            directories.replace(at, token.size(), origin);
        }
    }
    return directories;
}

struct LoadedFile {
    std::vector<std::string> libraries;
    std::string rpath;  ///< with those of the files that led to it
    std::string runpath;
    std::string name;  ///< empty for the program
};

std::optional<LoadedFile> load_elf(const std::string& path, const std::string& inherited_rpath) {
    const std::optional<ElfNeeds> needs = read_elf_needs(path);
    if (!needs) return std::nullopt;
    return LoadedFile{needs->libraries, expand_origin(needs->rpath, path) + ":" + inherited_rpath,
                      expand_origin(needs->runpath, path)};
}

class LibraryFinder {
public:
    explicit LibraryFinder(std::string search_path) : search_path_(std::move(search_path)) {}

    std::optional<LoadedFile> find(const std::string& name, const LoadedFile& user) {
        if (name.find('/') != name.npos) return load_elf(name, user.rpath);
        const std::string directories =
            (user.runpath.empty() ? user.rpath : "") + ":" + search_path_ + ":" + user.runpath;
        for (const std::string_view directory : split(directories, ':')) {
            if (directory.empty()) continue;
            if (auto file = load_elf(std::string(directory) + "/" + name, user.rpath)) return file;
        }
        return find_in_cache(name, user);
    }

private:
    /// Every format of the loader's cache holds its paths as plain C strings.
    std::optional<LoadedFile> find_in_cache(const std::string& name, const LoadedFile& user) {
        if (!cache_) cache_ = read_file("/etc/ld.so.cache", 16 << 20).value_or("");
        const std::string ending = "/" + name + '\0';
        for (std::size_t at = 0; (at = cache_->find(ending, at)) != std::string::npos; at += ending.size()) {
            if (auto file = load_elf(cache_->c_str() + (cache_->rfind('\0', at) + 1), user.rpath)) return file;
        }
        return std::nullopt;
    }

    std::string search_path_;
    std::optional<std::string> cache_;
};

}  // namespace

void visit_linked_libraries(const std::string& program, const Environment& environment,
                            const std::function<NextStep(const LinkedLibrary&)>& visit) {
    LibraryFinder finder(environment.get("LD_LIBRARY_PATH").value_or(""));
    std::set<std::string> opened;
    std::deque<LoadedFile> files;
    if (auto file = load_elf(program, "")) files.push_back(std::move(*file));
    for (; !files.empty(); files.pop_front()) {
        const LoadedFile& user = files.front();
        for (const std::string& name : user.libraries) {
            const NextStep step = visit({name, user.name});
            if (step == NextStep::stop) return;
            if (step == NextStep::skip || is_library_among(language_runtimes, name)) continue;
            if (opened.size() >= most_libraries || !opened.insert(name).second) continue;
            if (auto file = finder.find(name, user)) files.emplace_back(std::move(*file)).name = name;
        }
    }
}

std::string_view library_stem(std::string_view library) {
    library.remove_prefix(library.rfind('/') + 1);
    return library.substr(0, library.find_first_of(".-"));
}

bool is_library_among(std::string_view stems, std::string_view library) {
    const std::vector<std::string_view> names = split(stems, ' ');
    return std::find(names.begin(), names.end(), library_stem(library)) != names.end();
}

}  // namespace iolaus::placement
