#include "proxy/placement/openmp_probe.hpp"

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

constexpr std::string_view openmp_runtimes = "libgomp libomp libiomp5 libnvomp libcraymp libxlsmp libfjomp";

/// Not worth opening: language runtimes, and MPI libraries with their dozens of transports.
constexpr std::string_view libraries_without_openmp =
    "ld libc libm libdl librt libpthread libgcc_s libstdc++ libgfortran libquadmath libz libselinux libtinfo "
    "libmpi libmpich libmpifort libmpichfort libmpicxx libmpichcxx libmpi_cxx libmpi_mpifh libmpi_usempif08 "
    "libmpi_usempi_ignore_tkr";

constexpr std::size_t most_libraries = 100;

/// "libgomp-a34b3233.so.1" is a libgomp.
bool is_library_among(std::string_view list, std::string_view library) {
    library.remove_prefix(library.rfind('/') + 1);
    const std::vector<std::string_view> names = split(list, ' ');
    return std::find(names.begin(), names.end(), library.substr(0, library.find_first_of(".-"))) != names.end();
}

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

bool links_openmp(const std::string& program, const Environment& environment) {
    LibraryFinder finder(environment.get("LD_LIBRARY_PATH").value_or(""));
    std::set<std::string> seen;
    std::deque<LoadedFile> files;
    if (auto file = load_elf(program, "")) files.push_back(std::move(*file));
    const auto is_runtime = [](const std::string& name) { return is_library_among(openmp_runtimes, name); };
    for (; !files.empty(); files.pop_front()) {
        const LoadedFile& user = files.front();
        if (std::any_of(user.libraries.begin(), user.libraries.end(), is_runtime)) return true;
        for (const std::string& name : user.libraries) {
            if (is_library_among(libraries_without_openmp, name) || seen.size() >= most_libraries) continue;
            if (!seen.insert(name).second) continue;
            if (auto file = finder.find(name, user)) files.push_back(std::move(*file));
        }
    }
    return false;
}

}  // namespace iolaus::placement
