// How the jobs of one user keep off each other's CPUs. A claim is the name of an abstract socket:
// it leaves no file, and the kernel drops it however its process ends.
#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/ranges.hpp"

namespace iolaus::placement {

class Claims {
public:
    /// Only claims of the same `scope` see each other.
    explicit Claims(std::string scope) : scope_(std::move(scope)) {}
    static Claims of_this_user();

    /// Waits until no other job is between looking and claiming, and keeps them out while the result is open.
    /// The wait is a few milliseconds; a holder that has been stopped is given up on.
    Fd take_turn() const;
    RangeSet claimed_among(const RangeSet& cpus) const;
    /// Claims those of the CPUs that nobody has, for as long as the results are open.
    std::vector<Fd> claim(const RangeSet& cpus) const;

private:
    std::string scope_;
};

}  // namespace iolaus::placement
