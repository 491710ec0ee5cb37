#include "proxy/pmi/offered_protocols.hpp"

#include "base/files.hpp"
#include "base/linked_libraries.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

/// MPI and PMI libraries with their language bindings: libmpi, libmpifort, libmpi_cxx, libpmi2 and so on.
bool is_mpi_or_pmi(std::string_view library) {
    return library_stem(library).starts_with("libmpi") || library_stem(library).starts_with("libpmi");
}

/// MPICH, MVAPICH and Intel MPI share this ABI version.
bool has_mpich_abi(std::string_view library) {
    return is_library_among("libmpi libmpich", library) && library.ends_with(".so.12");
}

/// MPICH asks since 4.1, whose library links to libmpi.so.12.3.0. Intel MPI's is libmpi.so.12.0.0.
bool mpich_asks_for_topology(const std::string& path) {
    const std::string file = read_link(path);
    const std::vector<std::string_view> parts = split(file, '.');
    return parts.size() >= 2 && parse_number<unsigned>(parts[parts.size() - 2]) >= 3U;
}

/// These settings make a library of MPICH's family load PMIx, or replace the library with another.
bool may_change_protocol(const Environment& environment) {
    const auto mentions = [&](std::string_view name, std::string_view text) {
        return lower_case(environment.get(name).value_or("")).find(text) != std::string::npos;
    };
    return mentions("MPIR_CVAR_PMI_VERSION", "x") || mentions("I_MPI_PMI", "pmix") ||
           mentions("I_MPI_PMI_LIBRARY", "pmix") || mentions("LD_PRELOAD", "mpi");
}

}  // namespace

OfferedProtocols protocols_for(const std::string& program, const Environment& environment,
                               const std::string& directory) {
    bool has_open_mpi = false;
    std::string mpich_path;
    bool has_pmi = false;
    bool has_pmix = false;
    const auto visit = [&](const LinkedLibrary& library) {
        has_open_mpi |= library.name.starts_with("libopen-pal");
        // MPICH can be built for PMIx, so its name counts only once its file has been found and read.
        if (has_mpich_abi(library.needed_by)) mpich_path = library.needed_by_path;
        has_pmi |= is_library_among("libpmi libpmi2", library.name);
        has_pmix |= library_stem(library.name) == "libpmix";
        const bool is_transport = is_mpi_or_pmi(library.needed_by) && !is_mpi_or_pmi(library.name);
        return is_transport ? NextStep::skip : NextStep::open;
    };
    visit_linked_libraries(program, environment, visit, directory);
    const bool has_mpich = !mpich_path.empty();
    if (has_open_mpi == has_mpich || may_change_protocol(environment)) return {};
    return {.pmi = has_mpich || has_pmi,
            .pmix = has_open_mpi || has_pmix,
            .asks_for_topology = has_open_mpi || mpich_asks_for_topology(mpich_path)};
}

}  // namespace iolaus
