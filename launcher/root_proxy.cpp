#include "launcher/root_proxy.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/process_stat.hpp"
#include "base/text.hpp"
#include "tree/router.hpp"

namespace iolaus {
namespace {

constexpr Duration progress_interval = std::chrono::seconds(1);
/// How long the proxy may take to notice that the launch is ending.
constexpr Duration first_answer_timeout = std::chrono::seconds(4);

}  // namespace

RootProxy::RootProxy(EventLoop& loop, Children& children, const Environment& environment)
    : scratch_(random_token(8)),
      guardian_(loop, children, times_),
      link_(
          loop, [this](Lane /*lane*/, std::string message) { receive(unpack_envelope(std::move(message))); },
          [this](const std::string& problem) {
              if (!problem.empty()) problem_ = "cannot be used: " + problem;
          }),
      progress_timer_(loop, [this] { check_progress(); }) {
    guardian_.spare_present_children();
    auto [ours, theirs] = make_socket_pair();
    const std::string program = installed_program("iolaus-proxy");
    const SpawnSpec spec{.role = ChildRole::proxy,
                         .program = program,
                         .arguments = {program, "--root", std::to_string(children.channel_number())},
                         .environment = environment,
                         .stdio = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                         .channel = theirs.get()};
    try {
        unused_pid_ = children.spawn(spec, nullptr);
    } catch (const Error& error) {
        throw Error(error.what());  // statuses 126 and 127 are reserved for the user's program
    }
    guardian_.guard(unused_pid_, [this](int wait_status) {
        progress_timer_.stop();
        link_.read_pending();
        link_.close();
        if (!problem_.empty()) return on_gone(problem_);
        on_gone(said_goodbye_ && wait_status == 0 ? "" : describe_wait_status(wait_status));
    });
    set_nonblocking(ours);
    Fd input = duplicate(ours.get());
    link_.connect({std::move(input), std::move(ours)});
}

RootProxy::~RootProxy() {
    if (unused_pid_ != 0 && kill(unused_pid_, SIGKILL) == 0)
        uninterrupted([this] { return waitpid(unused_pid_, nullptr, 0); });
}

void RootProxy::set_up(Setup setup) {
    remove_files_of_dead_jobs();  // while the proxy loads
    unused_pid_ = 0;
    times_ = {setup.settings.guardian_kill_after.value_or(default_kill_after), setup.settings.host_timeout};
    setup.scratch_token = scratch_.token();
    send(for_next_hop(LinkMessage(std::move(setup)), true));
}

void RootProxy::send(Envelope envelope) {
    if (is_listening()) write_envelope(link_.writer(), std::move(envelope));
}

void RootProxy::expect_progress() {
    guardian_.signal_proxy(SIGCONT);  // somebody may have stopped it
    if (progress_timer_.active() || !is_listening()) return;
    silence_limit_ = first_answer_timeout;
    check_progress();
}

void RootProxy::check_progress() {
    // A runnable proxy is not stuck, only short of CPU time, so it gets longer.
    const auto stat = read_process_stat(guardian_.proxy_pid());
    if (silence_ >=
        (stat && stat->state == 'R' ? std::max(times_.host_timeout, silence_limit_) : silence_limit_)) {
        was_stuck_ = true;
        problem_ = "stopped answering, perhaps on a file system that hangs, and was killed";
        return guardian_.kill_proxy();
    }
    if (!is_listening()) return;  // it is only writing the last output, for which it has a limit of its own
    if (silence_ == Duration::zero()) send(for_next_hop(LinkMessage(Heartbeat{}), true));
    silence_ += progress_interval;
    progress_timer_.start(progress_interval);
}

void RootProxy::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::link) return on_message(envelope);
    const auto message = envelope.open<LinkMessage>();
    silence_ = {};
    // The ranks have their signal now. They may be saving their work, so a later pause is given more time.
    silence_limit_ = std::max(times_.host_timeout, first_answer_timeout);
    if (std::holds_alternative<Heartbeat>(message)) return;

    // Text of ours that is still on its way is printed before the proxy exits.
    said_goodbye_ = true;
    const std::string& problem = std::get<Goodbye>(message).problem;
    if (!problem.empty()) problem_ = "cannot go on: " + problem;
    link_.on_flushed = [this] { link_.close(); };
    link_.flush();
}

}  // namespace iolaus
