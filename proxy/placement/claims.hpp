// Keeps the jobs of one user from binding to the same CPUs.
//
// A claim is an empty memfd whose name lists CPUs. Other proxies find it in /proc/PID/fd, and look only at
// processes of their own user. There is no name or file that another user could take, and the kernel drops
// the claim however its holder ends.
#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/ranges.hpp"

namespace iolaus::placement {

class Claims {
public:
    /// A lock: only one job at a time can hold one.
    struct Lock {
        Pipe pipe;  ///< Others wait for its write end to close.
        Fd record;  ///< a memfd whose name tells them where the pipe is
    };

    /// Only claims of the same `scope` see each other.
    explicit Claims(std::string scope) : scope_(std::move(scope)) {}
    /// The scope is the network namespace, so that namespaces can stand for separate hosts.
    static Claims on_this_host();

    /// Hold the result from claimed_among() until claim(). The wait takes a few milliseconds. It ends
    /// after 2 s if the holder has been stopped, and the job then goes on without exclusion.
    Lock lock() const;
    RangeSet claimed_among(const RangeSet& cpus) const;
    /// The claim lasts while the results are open.
    std::vector<Fd> claim(const RangeSet& cpus) const;

private:
    std::string scope_;
};

}  // namespace iolaus::placement
