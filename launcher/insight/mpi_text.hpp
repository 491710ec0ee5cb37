// What the report and `iolaus top` say about time in MPI, beside each rank's figures.
#pragma once

#include "launcher/insight/job_usage.hpp"

namespace iolaus::insight {

/// The calls that took most of these ranks' time, the longest first, each with its mean time per rank.
std::vector<CallTime> mean_call_times(const std::vector<const RankUsage*>& ranks);
/// The ranks whose time in MPI is known.
std::vector<const RankUsage*> measured_ranks(const JobUsage& usage);
/// Whether columns for MPI would say anything.
bool uses_mpi(const JobUsage& usage);

/// Lines on the share of MPI, its longest calls, the time to start, and ranks that could not be measured.
std::string describe_mpi_time(const JobUsage& usage);
/// A short form of that summary, to go at the end of a line.
std::string summarise_mpi_time(const JobUsage& usage);

}  // namespace iolaus::insight
