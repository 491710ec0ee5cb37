#include "pmi/pmix/open_mpi_ports.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pmi/pmix/server.hpp"

namespace iolaus::pmix {
namespace {

/// The name has the form JOB.RANK:TAG:accept. Returns the job's number.
std::optional<std::uint32_t> job_of_port(std::string_view name) {
    const std::vector<std::string_view> parts = split(name, ':');
    if (parts.size() != 3 || parts.back() != "accept") return std::nullopt;
    return parse_number<std::uint32_t>(parts.front().substr(0, parts.front().find('.')));
}

std::uint32_t jenkins_one_at_a_time(std::string_view text) {
    std::uint32_t hash = 0;
    for (const char letter : text) {
        hash = (hash + static_cast<unsigned char>(letter)) * 1025;
        hash ^= hash >> 6;
    }
    hash *= 9;
    return (hash ^ hash >> 11) * 32769;
}

/// Open MPI derives a job's number from its namespace, in one way up to version 4 and in another since.
bool has_open_mpi_number(const Job& job, std::uint32_t number) {
    constexpr std::uint32_t reserved_bit = 0x8000;
    if ((jenkins_one_at_a_time(job.name) | reserved_bit) == (number | reserved_bit)) return true;
    const std::uint32_t hash = jenkins_one_at_a_time(std::string_view(job.name).substr(0, job.name.rfind('@')));
    return ((hash ^ hash >> 16) << 16 | ((job.id + 1) & 0xffff)) == number;
}

}  // namespace

bool awaits_foreign_port(std::string_view name) {
    const auto number = job_of_port(name);
    const auto& jobs = Server::instance().jobs;
    const auto opened_it = [&](const auto& job) { return has_open_mpi_number(job.second, *number); };
    return number && std::none_of(jobs.begin(), jobs.end(), opened_it);
}

}  // namespace iolaus::pmix
