// The thread counts of a PBS job's chunks.
//
// PBS tells each task the threads of one chunk, and a host has one proxy. If different chunks share a host,
// only the job's select statement has the other counts, and only the server has that.
#pragma once

#include "tree/plan.hpp"

namespace iolaus::planning {

/// Reads the output of `qstat -f`, and returns a run for each kind of chunk, in the order of the node file.
/// Returns nothing if there is no select statement, or it is malformed.
std::vector<ThreadRun> parse_pbs_chunks(std::string_view qstat_output);

/// Returns the threads of each rank if they differ, and otherwise nothing. It runs qstat, for up to 2 s, but
/// only if PBS set OMP_NUM_THREADS, rank N runs on line N of the node file for all lines, and a host repeats.
std::vector<ThreadRun> find_chunk_threads(const JobPlan& plan);

}  // namespace iolaus::planning
