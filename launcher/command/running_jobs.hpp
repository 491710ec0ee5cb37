// Finding the jobs that have a process on this host: this user's, or everybody's for root.
#pragma once

#include "tree/control/address.hpp"

namespace iolaus::insight {

/// The jobs that the user asked for. If neither field is set, that is the job that we run in, or else all jobs.
struct JobChoice {
    std::optional<int> pid;
    std::string batch_job;
    bool includes_pools = false;  ///< A pool that is named by its pid always counts.
};

/// One socket for each chosen job, in the order of their pids.
std::vector<control::Address> match_jobs(const JobChoice& choice);
/// As match_jobs(), but throws Error if the user named a job that does not exist.
std::vector<control::Address> find_jobs(const JobChoice& choice);
/// Throws Error unless there is exactly one. Root's own job is preferred to other users', and a pool to jobs.
control::Address find_one_job(const JobChoice& choice);

/// Whether the peer is entitled to a socket of that name, and so is no impostor.
bool is_trusted(const ucred& peer, const control::Address& address);

}  // namespace iolaus::insight
