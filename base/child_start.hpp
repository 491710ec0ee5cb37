// What a new child does between its birth and its program. For spawn.cpp alone.
#pragma once

#include <unistd.h>

#include "base/spawn.hpp"

namespace iolaus::child_start {

using BitMask = std::vector<unsigned long>;
BitMask to_mask(const RangeSet& set);

enum class Step { none, descriptors, group, limits, cpus, memory, nice, directory, execute };

/// All that the child reads, and where it leaves word of a failure.
struct ChildStart {
    const SpawnSpec& spec;
    std::array<int, 4> slots;
    int channel_number;
    int first_private;
    rlimit descriptor_limit;
    pid_t parent = getpid();
    BitMask cpus = to_mask(spec.cpus);
    BitMask memory_nodes = spec.memory_policy ? to_mask(spec.memory_policy->nodes) : BitMask();
    std::vector<char*> arguments;  ///< with a spare place in front, for the shell
    std::vector<char*> variables;
    Step failed = Step::none;
    int error = 0;
};

/// Returns only on failure, with errno set. It only makes system calls, so the child may share our memory.
Step become_program(ChildStart& start);
/// Throws the Error that describes it.
[[noreturn]] void report_failure(const SpawnSpec& spec, Step step, int error);

}  // namespace iolaus::child_start
