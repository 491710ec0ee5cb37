// Which of PMI and PMIx a program is offered.
//
// A rank's child processes inherit its variables. If the rank uses one protocol and a child is linked to a
// library that uses the other, the child would take the rank's place and wait in MPI_Init for ever. With no
// such variables, it runs as a job of one rank.
#pragma once

#include "base/environment.hpp"

namespace iolaus {

struct OfferedProtocols {
    bool pmi = true;
    bool pmix = true;
    bool asks_for_topology = false;  ///< Its library is known to. Others may ask too.
};

/// A protocol is withheld only if the program's libraries show that it uses the other one. A script, a static
/// program, and one that loads MPI with dlopen, such as Python, are offered both.
OfferedProtocols protocols_for(const std::string& program, const Environment& environment,
                               const std::string& directory);

}  // namespace iolaus
