// Our own programs. Their main functions fork and call _Exit, so these stand in for those and for nothing else.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "launcher/launcher.hpp"
#include "proxy/proxy.hpp"
#include "tests/simulation/programs/programs.hpp"
#include "tree/pmix_messages.hpp"

namespace iolaus {

/// CMakeLists.txt puts this in the place of every service of the proxy but PMI and PMIx.
std::unique_ptr<ProxyService> make_idle_service(ProxyCore& /*core*/) {
    struct IdleService final : ProxyService {
        std::unique_ptr<HostJobPart> attach(HostJob& /*job*/) override { return nullptr; }
    };
    return std::make_unique<IdleService>();
}

/// Of the PMIx service, this does only what costs mpiexec something: it subscribes to the list of jobs.
std::unique_ptr<ProxyService> make_pmix_subscriber(ProxyCore& core) {
    struct Part final : HostJobPart {
        explicit Part(ProxyCore& its_core) : core(its_core) {}
        void started() override { core.send(the_launcher, PmixMessage(Subscribe{1})); }
        ProxyCore& core;
    };
    struct Subscriber final : ProxyService {
        explicit Subscriber(ProxyCore& its_core) : core(its_core) {}
        std::unique_ptr<HostJobPart> attach(HostJob& /*job*/) override {
            return simulation::kernel().starts_pmix_servers ? std::make_unique<Part>(core) : nullptr;
        }
        ProxyCore& core;
    };
    return std::make_unique<Subscriber>(core);
}

namespace simulation {
namespace {

using Arguments = std::vector<std::string>;

int report_errors(std::string_view program, const std::function<int()>& main) {
    std::string message;
    try {
        return main();
    } catch (const std::exception& error) {
        message = fmt::format("{}: {}\n", program, error.what());
    }
    write_all(STDERR_FILENO, message);
    return exit_status::refused;
}

int serve(ParentConnection connection, GuardianLink guardian) {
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
    current_process()->exit(W_EXITCODE(status, 0));
    Thread::current()->wait();
    return status;
}

pid_t fork_process(std::function<int()> main) {
    Process& parent = *current_process();
    if (parent.node.lacks_processes) fail("cannot start a process: {}", error_text(EAGAIN));
    Process& child = kernel().create_process(parent.node, &parent);
    child.files = parent.files;
    child.blocked = parent.blocked;
    child.run(Environment::of_this_process(), std::move(main));
    return child.pid;
}

int serve_under_guardian(const Arguments& arguments) {
    become_subreaper();
    block_signals(signal_set(SIGCHLD));
    const auto times = std::make_shared<GuardianTimes>();
    Pipe lifeline = make_pipe();
    const pid_t proxy =
        fork_process([=, guardian = getpid(), ends = std::pair(lifeline.read.get(), lifeline.write.get())] {
            close(ends.second);
            return report_errors("iolaus-proxy", [&] {
                return serve(join_parent(arguments), {guardian, "token", times.get(), Fd(ends.first)});
            });
        });
    current_process()->name = "guardian";
    lifeline.read.reset();
    give_up_stdin_and_stdout();
    if (arguments[0] == "--channel") close(parse_number<int>(arguments[1]).value());
    return run_guardian(proxy, *times);
}

int run_proxy(const Arguments& arguments) {
    reset_signals();
    block_signals(passed_signals);
    spend(kernel().costs.proxy);
    Thread::current()->yield();
    if (arguments.at(0) != "--root") return serve_under_guardian(arguments);
    Fd socket(parse_number<int>(arguments.at(1)).value());
    Fd output = duplicate(socket.get());
    set_helper_mark(0, false);
    return serve({.parent = {std::move(socket), std::move(output)}}, {});
}

class Sentinel final : public Model {
public:
    explicit Sentinel(Process& process) : Model(process) {
        process.caught = passed_signals;
        process.file(STDIN_FILENO)->add_waiter(*this);
    }

private:
    void handle(int number) override {
        process_.file(STDIN_FILENO)->write(std::string(1, static_cast<char>(number)));
    }
    void step() override {
        if (process_.file(STDIN_FILENO)->is_readable()) process_.exit(0);
    }
};

}  // namespace

void install_iolaus(Kernel& kernel) {
    kernel.programs["iolaus-proxy"] = [](Process& process, const SpawnSpec& spec) {
        const Arguments arguments(spec.arguments.begin() + 1, spec.arguments.end());
        process.run(spec.environment, [arguments] {
            return report_errors("iolaus-proxy", [&] { return run_proxy(arguments); });
        });
    };
    kernel.programs["signal-sentinel"] = [](Process& process, const SpawnSpec& /*spec*/) {
        process.become<Sentinel>();
    };
}

int run_mpiexec(const Arguments& arguments) {
    return report_errors("mpiexec", [&] {
        const SignalSet ignored_signals = reset_signals();
        const Environment environment = Environment::of_this_process();
        LaunchContext context(environment);
        return Launcher(context, parse_options(arguments, environment), environment, ignored_signals).run();
    });
}

}  // namespace simulation
}  // namespace iolaus
