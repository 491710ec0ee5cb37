#include "base/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/fd.hpp"

namespace iolaus {
namespace {

/// Reads `count` items, or fewer if the file ends or cannot be read.
template <typename Item>
std::vector<Item> read_elf_items(const Fd& file, std::uint64_t offset, std::size_t count) {
    constexpr std::size_t max_items = 4096;
    std::vector<Item> items(std::min(count, max_items));
    const ssize_t bytes = uninterrupted([&] {
        return pread(file.get(), items.data(), items.size() * sizeof(Item), static_cast<off_t>(offset));
    });
    items.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)) / sizeof(Item));
    return items;
}

/// Reads small blocks, as most names are short and every launch reads some.
std::string read_elf_text(const Fd& file, std::uint64_t offset) {
    constexpr std::size_t block_size = 128;
    constexpr std::size_t max_length = 1 << 16;
    std::string text;
    while (text.size() < max_length) {
        const std::vector<char> block = read_elf_items<char>(file, offset + text.size(), block_size);
        const auto end = std::find(block.begin(), block.end(), '\0');
        text.append(block.begin(), end);
        if (end != block.end() || block.empty()) break;
    }
    return text;
}

std::vector<Elf64_Phdr> read_segments(const Fd& file) {
    const auto header = read_elf_items<Elf64_Ehdr>(file, 0, 1);
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return {};
    if (header[0].e_ident[EI_CLASS] != ELFCLASS64) return {};
    return read_elf_items<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
}

std::optional<std::uint64_t> offset_of_names(const std::vector<Elf64_Phdr>& segments,
                                             const std::vector<Elf64_Dyn>& entries) {
    const auto table = std::find_if(entries.begin(), entries.end(),
                                    [](const Elf64_Dyn& entry) { return entry.d_tag == DT_STRTAB; });
    if (table == entries.end()) return std::nullopt;
    for (const Elf64_Phdr& segment : segments) {
        const std::uint64_t inside = table->d_un.d_ptr - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz) return segment.p_offset + inside;
    }
    return std::nullopt;
}

struct DynamicSection {
    Fd file;
    std::uint64_t offset = 0;
    std::uint64_t offset_of_names = 0;
    std::vector<Elf64_Dyn> entries;

    std::string text_of(const Elf64_Dyn& entry) const {
        return read_elf_text(file, offset_of_names + entry.d_un.d_val);
    }
};

std::optional<DynamicSection> read_dynamic_section(const std::string& path) {
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (!file) return std::nullopt;
    const std::vector<Elf64_Phdr> segments = read_segments(file);
    const auto dynamic = std::find_if(segments.begin(), segments.end(),
                                      [](const Elf64_Phdr& segment) { return segment.p_type == PT_DYNAMIC; });
    if (dynamic == segments.end()) return std::nullopt;
    auto entries = read_elf_items<Elf64_Dyn>(file, dynamic->p_offset, dynamic->p_filesz / sizeof(Elf64_Dyn));
    const std::optional<std::uint64_t> names = offset_of_names(segments, entries);
    if (!names) return std::nullopt;
    const auto is_end = [](const Elf64_Dyn& entry) { return entry.d_tag == DT_NULL; };
    entries.erase(std::find_if(entries.begin(), entries.end(), is_end), entries.end());
    return DynamicSection{std::move(file), dynamic->p_offset, *names, std::move(entries)};
}

}  // namespace

std::optional<ElfNeeds> read_elf_needs(const std::string& path) {
    const std::optional<DynamicSection> section = read_dynamic_section(path);
    if (!section) return std::nullopt;
    ElfNeeds needs;
    for (const Elf64_Dyn& entry : section->entries) {
        if (entry.d_tag == DT_NEEDED) needs.libraries.push_back(section->text_of(entry));
        if (entry.d_tag == DT_RPATH) needs.rpath = section->text_of(entry);
        if (entry.d_tag == DT_RUNPATH) needs.runpath = section->text_of(entry);
    }
    return needs;
}

std::vector<FilePatch> patches_to_prefer_library_path(const std::string& path) {
    const std::optional<DynamicSection> section = read_dynamic_section(path);
    if (!section) return {};
    const bool has_runpath = std::any_of(section->entries.begin(), section->entries.end(),
                                         [](const Elf64_Dyn& entry) { return entry.d_tag == DT_RUNPATH; });
    std::vector<FilePatch> patches;
    for (std::size_t index = 0; index < section->entries.size(); ++index) {
        Elf64_Dyn entry = section->entries[index];
        const std::size_t slash =
            entry.d_tag == DT_NEEDED ? section->text_of(entry).rfind('/') : std::string::npos;
        if (slash != std::string::npos) {
            entry.d_un.d_val += slash + 1;
        } else if (entry.d_tag == DT_RPATH && !has_runpath) {
            entry.d_tag = DT_RUNPATH;
        } else {
            continue;
        }
        patches.push_back(
            {section->offset + index * sizeof entry, {reinterpret_cast<const char*>(&entry), sizeof entry}});
    }
    return patches;
}

}  // namespace iolaus
