// A job's PMI_process_mapping, in a form that its MPI library can read.
#pragma once

#include "proxy/local_job.hpp"

namespace iolaus {

class JobMapping {
public:
    /// It is worked out once for each MPI program of the job's script.
    const std::optional<std::string>& for_rank(const LocalRank& asker);

private:
    std::optional<std::uint32_t> program_;
    std::optional<std::string> text_;
};

}  // namespace iolaus
