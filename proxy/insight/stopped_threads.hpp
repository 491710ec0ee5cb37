// Stops threads with ptrace, so that their registers and stacks can be read.
//
// Nothing here calls wait(): exits and stops are left for Children, on the loop. The kernel lets go of a
// thread that never stopped only when its tracer ends, so use this on a thread of its own.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace iolaus::insight {

class StoppedThreads {
public:
    /// Returns when each thread has stopped, or a timeout has passed.
    explicit StoppedThreads(const std::vector<pid_t>& threads);
    /// Resumes the threads, and delivers any signal that they were about to take.
    ~StoppedThreads();
    StoppedThreads(const StoppedThreads&) = delete;
    StoppedThreads& operator=(const StoppedThreads&) = delete;

    /// Why the thread could not be stopped; empty if it is stopped.
    std::string obstacle(pid_t thread) const;

private:
    std::vector<pid_t> seized_;
    std::map<pid_t, std::string> obstacles_;
};

}  // namespace iolaus::insight
