// A job in PMIx's terms, as its server is told of it.
#pragma once

#include <set>

#include "pmi/pmix/protocol.hpp"
#include "proxy/local_job.hpp"

namespace iolaus::pmix {

/// Open MPI 5 takes the number after the @ for the job's.
std::string namespace_of(const JobPlan& plan);

/// The library cuts off domains, and merges hosts whose names then agree.
std::string short_host_name(const std::string& name);

/// The hosts' names as this host's server knows them, all distinct. Its own is the kernel's.
class NodeNames {
public:
    NodeNames(HostId here, const std::string& kernel_name);

    /// Hosts come in order, and may come again.
    void learn(HostId host, const std::string& listed_name);
    const std::string& of(HostId host) const { return names_.at(host); }

private:
    HostId here_;
    std::string own_name_;
    std::vector<std::string> names_;
    std::set<std::string> taken_;
};

/// Where the server keeps its socket and the jobs' session directories.
inline std::string server_directory(const std::string& scratch_directory) {
    return scratch_directory + "/pmix";
}

/// What is the same on every host.
Job describe_job(const JobPlan& plan, const NodeNames& names);
/// What is known only where the ranks run.
void add_local_facts(const LocalJob& local, Job& job);

}  // namespace iolaus::pmix
