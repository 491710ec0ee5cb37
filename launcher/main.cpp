// mpiexec.
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/heap.hpp"
#include "launcher/launcher.hpp"
#include "launcher/pool/lease_client.hpp"
#include "launcher/startup_watchdog.hpp"
#include "launcher/stdio_config.hpp"

namespace iolaus {
namespace {

/// The root proxy loads while the options are read. In a pool it must wait, to inherit the job's CPUs.
std::unique_ptr<LaunchContext> start_early(const Environment& environment) try {
    return pool::is_in_pool(environment) ? nullptr : std::make_unique<LaunchContext>(environment);
} catch (const Error&) {
    return nullptr;  // --help needs no proxy, and a job tries again.
}

int run_mpiexec(const std::vector<std::string>& arguments) {
    occupy_closed_streams();
    keep_freed_memory();
    explain_failed_allocations();
    const SignalSet ignored_signals = reset_signals();
    const Environment environment = Environment::of_this_process();
    std::unique_ptr<LaunchContext> context = start_early(environment);
    std::optional<StartupWatchdog> watchdog;
    const auto watch_time = [&](std::optional<Duration> limit) {
        watchdog.reset();
        if (limit) watchdog.emplace(*limit, time_limit_error(*limit));
    };
    Options options = parse_options(arguments, environment, watch_time);
    if (options.answer) {
        errno = write_all(STDOUT_FILENO, *options.answer);
        if (errno == EPIPE) return exit_status::of_signal(SIGPIPE);
        if (errno != 0) fail_errno("cannot write to stdout");
        return 0;
    }
    watch_time(options.time_limit);
    // The wait for a pool's slots does not count against the time limit.
    options = pool::with_job_slots(std::move(options), environment, [&] { watchdog.reset(); });
    if (!watchdog) watch_time(options.time_limit);
    if (!context) context = std::make_unique<LaunchContext>(environment);
    auto launcher = std::make_unique<Launcher>(*context, std::move(options), environment, ignored_signals);
    watchdog.reset();
    const int status = launcher->run();
    // The proxy has cleaned up, and the kernel frees the rest faster than destructors would.
    if (status == 0) std::_Exit(0);
    const bool was_interrupted = launcher->was_interrupted();
    launcher.reset();
    context.reset();
    // A shell ends its script at Ctrl-C only if the command died of the signal.
    if (was_interrupted && status == exit_status::of_signal(SIGINT)) take_default_action(SIGINT);
    return status;
}

}  // namespace
}  // namespace iolaus

int main(int argc, char** argv) {
    using namespace iolaus;
    try {
        return run_mpiexec({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        write_all(STDERR_FILENO, as_message(error.what()));
        const auto* ours = dynamic_cast<const Error*>(&error);
        return ours != nullptr ? ours->status() : exit_status::refused;
    }
}
