// Enforces the time limit while mpiexec reads its files and plans, before its event loop runs.
#pragma once

#include <future>
#include <thread>

#include "base/error.hpp"
#include "base/event_loop.hpp"

namespace iolaus {

/// If it still exists after `limit`, it prints the error and ends the process. That takes a thread, because a
/// signal handler does not interrupt a wait for NFS.
class StartupWatchdog {
public:
    StartupWatchdog(Duration limit, const Error& error);
    StartupWatchdog(const StartupWatchdog&) = delete;
    StartupWatchdog& operator=(const StartupWatchdog&) = delete;
    ~StartupWatchdog();

private:
    std::promise<void> finished_;
    std::thread thread_;
};

}  // namespace iolaus
