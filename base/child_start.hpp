// What a new child does between clone and exec. Only spawn.cpp uses this.
#pragma once

#include <unistd.h>

#include "base/spawn.hpp"

namespace iolaus::child_start {

using BitMask = std::vector<unsigned long>;
BitMask to_mask(const RangeSet& set);

enum class Step { none, descriptors, group, limits, cpus, memory, nice, directory, execute };

/// Whether a child that shares our descriptor table can take a copy of just its low end. That needs
/// close_range, which came with Linux 5.9, and which a container may forbid.
bool can_unshare_low_descriptors();

/// The child's input, and the fields in which it reports a failure.
struct ChildStart {
    const SpawnSpec& spec;
    std::array<int, 4> slots;
    int channel_number;
    int first_private;
    rlimit descriptor_limit;
    bool shares_descriptors = spec.waits_until_running && can_unshare_low_descriptors();
    pid_t parent = getpid();
    BitMask cpus = to_mask(spec.cpus);
    BitMask memory_nodes = spec.memory_policy ? to_mask(spec.memory_policy->nodes) : BitMask();
    std::vector<char*> arguments;  ///< the first element is free, for /bin/sh if the program is a script
    std::vector<char*> variables;
    Step failed = Step::none;
    int error = 0;
};

/// Marks this process and its future descendants; see job_mark_of().
void set_job_mark(std::uint32_t mark);

/// Returns only on failure, with errno set. It only makes system calls, so the child may share our memory.
Step become_program(ChildStart& start);
/// Throws an Error that describes the failed step.
[[noreturn]] void report_failure(const SpawnSpec& spec, Step step, int error);

}  // namespace iolaus::child_start
