// The reasons why hosts refuse a job, grouped so that each is stated once.
#pragma once

#include <map>

#include "base/error.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {

class Refusals {
public:
    void add(HostId host, const report::Problem& problem);
    bool empty() const { return by_cause_.empty(); }
    /// A line for each of the first few causes. The lowest host's decides the status.
    Error describe(const std::vector<Host>& hosts) const;

private:
    struct Refusal {
        int status = 0;
        RangeSet hosts;
    };

    std::map<std::string, Refusal> by_cause_;
};

}  // namespace iolaus
