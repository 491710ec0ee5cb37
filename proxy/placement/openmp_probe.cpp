#include "proxy/placement/openmp_probe.hpp"

#include "base/linked_libraries.hpp"

namespace iolaus::placement {
namespace {

constexpr std::string_view openmp_runtimes = "libgomp libomp libiomp5 libnvomp libcraymp libxlsmp libfjomp";

/// These use no OpenMP, and each links dozens of transports, so they are not worth opening.
constexpr std::string_view libraries_without_openmp =
    "libmpi libmpich libmpifort libmpichfort libmpicxx libmpichcxx libmpi_cxx libmpi_mpifh libmpi_usempif08 "
    "libmpi_usempi_ignore_tkr";

}  // namespace

bool links_openmp(const std::string& program, const Environment& environment, const std::string& directory) {
    bool found = false;
    const auto visit = [&](const LinkedLibrary& library) {
        found = is_library_among(openmp_runtimes, library.name);
        if (found) return NextStep::stop;
        return is_library_among(libraries_without_openmp, library.name) ? NextStep::skip : NextStep::open;
    };
    visit_linked_libraries(program, environment, visit, directory);
    return found;
}

}  // namespace iolaus::placement
