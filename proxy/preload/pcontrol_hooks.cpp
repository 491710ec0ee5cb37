// MPI_Pcontrol(1001), (1002) and (1003) make the calling rank spin, yield and sleep.
#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/rank.hpp"

namespace iolaus::preload {
namespace {

/// Profilers take further arguments after the level, such as a region's name. The first five are passed on.
using Pcontrol = int(int, ...);

int control(Pcontrol* next, int level, auto... arguments) {
    if (this_rank.is_attached()) {
        if (level == 1001) this_rank.slot().mode = Mode::spin;
        if (level == 1002) this_rank.slot().mode = Mode::yield;
        if (level == 1003) this_rank.slot().mode = Mode::sleep;
    }
    return next != nullptr ? next(level, arguments...) : 0;
}

}  // namespace

IOLAUS_HOOK int MPI_Pcontrol(int level, void* a, void* b, void* c, void* d, void* e) {
    static constinit NextSymbol<Pcontrol> next("MPI_Pcontrol");
    return control(next.get(__builtin_return_address(0)), level, a, b, c, d, e);
}

IOLAUS_HOOK int PMPI_Pcontrol(int level, void* a, void* b, void* c, void* d, void* e) {
    static constinit NextSymbol<Pcontrol> next("PMPI_Pcontrol");
    return control(next.get(__builtin_return_address(0)), level, a, b, c, d, e);
}

}  // namespace iolaus::preload
