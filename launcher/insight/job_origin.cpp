#include "launcher/insight/job_origin.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <ctime>

#include "base/environment.hpp"

namespace iolaus::insight {

JobOrigin JobOrigin::of_this_process(double age) {
    using std::chrono::system_clock;
    const std::time_t start =
        system_clock::to_time_t(system_clock::now() - std::chrono::duration_cast<system_clock::duration>(
                                                          std::chrono::duration<double>(age)));
    std::tm parts{};
    std::array<char, 32> time{};
    const std::size_t length =
        gmtime_r(&start, &parts) != nullptr ? std::strftime(time.data(), time.size(), "%FT%TZ", &parts) : 0;

    const passwd* entry = getpwuid(geteuid());
    const Environment environment = Environment::of_this_process();
    return {.user = entry != nullptr ? entry->pw_name : std::to_string(geteuid()),
            .batch_job = environment.get("SLURM_JOB_ID").value_or(environment.get("PBS_JOBID").value_or("")),
            .start_time = std::string(time.data(), length)};
}

}  // namespace iolaus::insight
