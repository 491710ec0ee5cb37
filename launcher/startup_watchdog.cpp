#include "launcher/startup_watchdog.hpp"

#include <unistd.h>

#include "base/worker.hpp"
#include "launcher/message_printer.hpp"

namespace iolaus {

StartupWatchdog::StartupWatchdog(Duration limit, const Error& error) {
    // A very short limit is left to the event loop, which gives the usual message.
    const Duration wait = std::max<Duration>(limit, std::chrono::seconds(1));
    thread_ = start_thread([wait, error, finished = finished_.get_future().share()] {
        if (finished.wait_for(wait) == std::future_status::ready) return;
        write_all(STDERR_FILENO, as_message(fmt::format("{} before the job was planned; a file system may hang",
                                                        error.what())));
        _exit(error.status());
    });
}

StartupWatchdog::~StartupWatchdog() {
    finished_.set_value();
    if (thread_.joinable()) thread_.join();
}

}  // namespace iolaus
