// What the definitions of the C library's functions share. As they are part of the program, they take the
// place of glibc's own, for libstdc++ too.
#pragma once

#include <cerrno>

#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {

/// Sets errno, and returns -1.
inline int failure(int error) {
    errno = error;
    return -1;
}

/// Turns a negated errno value into a failure.
inline ssize_t checked(ssize_t result) {
    return result < 0 ? failure(static_cast<int>(-result)) : result;
}

/// Returns null if the descriptor is not open.
inline File* file_at(int fd) {
    const Process* process = current_process();
    return process != nullptr ? process->file(fd) : nullptr;
}

inline Stream* stream_at(int fd) {
    return dynamic_cast<Stream*>(file_at(fd));
}

/// Returns the new descriptor, or fails.
inline int open_descriptor(std::shared_ptr<File> file, int lowest = 0) {
    Process* process = current_process();
    if (process == nullptr || (process->node.lacks_descriptors && process->name == "iolaus-proxy"))
        return failure(EMFILE);
    return process->open(std::move(file), lowest);
}

/// Returns null unless the process is on the caller's host and has not been reaped.
inline Process* process_at(pid_t pid) {
    Process* caller = current_process();
    if (caller == nullptr || pid == 0) return caller;
    const auto found = caller->node.processes.find(pid);
    return found != caller->node.processes.end() ? found->second : nullptr;
}

}  // namespace iolaus::simulation
