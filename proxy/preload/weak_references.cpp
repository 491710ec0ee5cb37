#include "proxy/preload/weak_references.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <string_view>

#include "proxy/preload/next_symbol.hpp"

namespace iolaus::preload {
namespace {

/// The relocation that puts a symbol's address into the global offset table.
#if defined(__x86_64__)
constexpr Elf64_Xword address_relocation = R_X86_64_GLOB_DAT;
#else
constexpr Elf64_Xword address_relocation = R_AARCH64_GLOB_DAT;
#endif

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
class LoadedElf {
public:
    explicit LoadedElf(const dl_phdr_info& object) : base_(object.dlpi_addr) {
        for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
            const Elf64_Addr start = base_ + segment.p_vaddr;
            if (segment.p_type == PT_DYNAMIC) read_dynamic_section(reinterpret_cast<const Elf64_Dyn*>(start));
            if (segment.p_type == PT_GNU_RELRO) {
                read_only_start_ = page_of(start);
                read_only_end_ = page_of(start + segment.p_memsz);
            }
        }
    }

    void clear_weak_references() const {
        if (relocations_ == nullptr || symbols_ == nullptr || names_ == nullptr) return;
        for (const Elf64_Rela& relocation : std::span(relocations_, relocation_count_)) {
            if (ELF64_R_TYPE(relocation.r_info) != address_relocation) continue;
            const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
            if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
            const Elf64_Addr entry = base_ + relocation.r_offset;
            const void* target = *reinterpret_cast<void**>(entry);
            const char* name = names_ + symbol.st_name;
            if (is_mpi_name(name) && is_our_hook(target) && find_next(name, nullptr) == nullptr) clear(entry);
        }
    }

private:
    static Elf64_Addr page_size() { return static_cast<Elf64_Addr>(getpagesize()); }
    static Elf64_Addr page_of(Elf64_Addr address) { return address - address % page_size(); }
    static bool is_mpi_name(std::string_view name) {
        return name.starts_with("MPI_") || name.starts_with("PMPI_");
    }

    void read_dynamic_section(const Elf64_Dyn* entry) {
        for (; entry->d_tag != DT_NULL; ++entry) {
            // The loader has made the addresses absolute, unless the section is read-only.
            const Elf64_Addr value = entry->d_un.d_ptr;
            const Elf64_Addr address = value < base_ ? base_ + value : value;
            if (entry->d_tag == DT_RELA) relocations_ = reinterpret_cast<const Elf64_Rela*>(address);
            if (entry->d_tag == DT_RELASZ) relocation_count_ = value / sizeof(Elf64_Rela);
            if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const Elf64_Sym*>(address);
            if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(address);
        }
    }

    void clear(Elf64_Addr entry) const {
        void* page = reinterpret_cast<void*>(page_of(entry));
        const bool is_read_only = entry >= read_only_start_ && entry < read_only_end_;
        if (is_read_only && mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0) return;
        *reinterpret_cast<void**>(entry) = nullptr;
        if (is_read_only)
            mprotect(page, page_size(), PROT_READ);  // if this fails, the page only stays writable
    }

    Elf64_Addr base_;
    Elf64_Addr read_only_start_ = 0;
    Elf64_Addr read_only_end_ = 0;
    const Elf64_Rela* relocations_ = nullptr;
    std::size_t relocation_count_ = 0;
    const Elf64_Sym* symbols_ = nullptr;
    const char* names_ = nullptr;
};
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void clear_weak_references_to_missing_functions() {
    for (std::size_t index = 0; const auto object = loaded_object(index); ++index) {
        LoadedElf(*object).clear_weak_references();
    }
}

}  // namespace iolaus::preload
