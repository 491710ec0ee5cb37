// iolaus-proxy. On the launch host mpiexec is its guardian; elsewhere it forks one.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/heap.hpp"
#include "base/text.hpp"
#include "iofwd/terminal.hpp"
#include "proxy/proxy.hpp"

namespace iolaus {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::string_view usage =
    "iolaus-proxy runs the ranks of one host. mpiexec starts it; see iolaus-proxy(1).\n";

/// The number after `option`, or -1.
int descriptor_after(const Arguments& arguments, std::string_view option) {
    for (std::size_t at = 0; at + 1 < arguments.size(); ++at) {
        if (arguments[at] == option) return parse_number<int>(arguments[at + 1]).value_or(-1);
    }
    return -1;
}

[[noreturn]] void serve(ParentConnection connection, GuardianLink guardian) {
    EventLoop loop;
    Children children(loop);
    Proxy proxy(loop, children, std::move(connection), std::move(guardian));
    int status = 0;
    try {
        loop.run();
    } catch (const std::exception& error) {
        if (!proxy.give_up(error)) throw;
        status = exit_status::refused;
    }
    proxy.clean_up();
    std::_Exit(status);  // the kernel frees the rest faster than destructors would
}

[[noreturn]] void serve_as_root(int socket) {
    ParentConnection connection{.parent = {.input = duplicate(socket), .output = duplicate(socket)}};
    close(socket);
    set_nonblocking(connection.parent.input);
    detach_from_terminal();
    set_helper_mark(0, false);  // under another mpiexec, we are part of its job
    serve(std::move(connection), {});
}

int guard(pid_t proxy, const Arguments& arguments, const std::string& scratch_token,
          const GuardianTimes& times) {
    // The parent must see end of file when the proxy dies.
    give_up_stdin_and_stdout();
    if (const int channel = descriptor_after(arguments, "--channel"); channel >= 0) close(channel);

    const ScratchDirectory scratch(scratch_token);
    return run_guardian(proxy, times);
}

int serve_under_guardian(const Arguments& arguments) {
    remove_files_of_dead_jobs();
    become_subreaper();
    block_signals(signal_set(SIGCHLD));
    // The proxy learns the times after the fork.
    void* const shared =
        mmap(nullptr, sizeof(GuardianTimes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) fail_errno("cannot map memory");
    GuardianTimes& times = *new (shared) GuardianTimes;
    const std::string scratch_token = random_token(8);

    Pipe lifeline = make_pipe();
    const pid_t guardian = getpid();
    const pid_t proxy = fork();
    if (proxy < 0) fail_errno("cannot start a process");
    if (proxy > 0) {
        lifeline.read.reset();
        return guard(proxy, arguments, scratch_token, times);
    }
    lifeline.write.reset();
    serve(join_parent(arguments), {guardian, scratch_token, &times, std::move(lifeline.read)});
}

int run_proxy(const Arguments& arguments) {
    if (arguments.empty()) fail("this program is for mpiexec to start; see iolaus-proxy(1)");
    if (arguments[0] == "--help") return write_all(STDOUT_FILENO, usage) == 0 ? 0 : exit_status::refused;
    if (arguments[0] == "--version") {
        return write_all(STDOUT_FILENO, "iolaus-proxy " IOLAUS_VERSION "\n") == 0 ? 0 : exit_status::refused;
    }
    keep_freed_memory();
    explain_failed_allocations();
    reset_signals();
    block_signals(passed_signals);
    const int socket = descriptor_after(arguments, "--root");
    if (socket < 0) return serve_under_guardian(arguments);
    serve_as_root(socket);
}

}  // namespace
}  // namespace iolaus

int main(int argc, char** argv) {
    try {
        return iolaus::run_proxy({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        iolaus::write_all(STDERR_FILENO, fmt::format("iolaus-proxy: {}\n", error.what()));
        return iolaus::exit_status::refused;
    }
}
