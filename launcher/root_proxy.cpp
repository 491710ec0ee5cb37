#include "launcher/root_proxy.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tree/router.hpp"

namespace iolaus {

RootProxy::RootProxy(EventLoop& loop, Children& children, const Environment& environment, Events events)
    : events_(std::move(events)),
      scratch_(random_token(8)),
      guardian_(loop, children, times_),
      link_(
          loop, [this](Lane /*lane*/, std::string message) { receive(unpack_envelope(std::move(message))); },
          [this](const std::string& problem) {
              if (!problem.empty()) problem_ = "cannot be used: " + problem;
          }) {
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
        throw Error(error.what());  // 126 and 127 would speak of the user's program
    }
    guardian_.guard(unused_pid_, [this](int wait_status) {
        link_.read_pending();
        link_.close();
        if (!problem_.empty()) return events_.gone(problem_);
        events_.gone(said_goodbye_ && wait_status == 0 ? "" : describe_wait_status(wait_status));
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
    unused_pid_ = 0;
    times_ = {setup.settings.kill_after.value_or(default_kill_after), setup.settings.host_timeout};
    setup.scratch_token = scratch_.token();
    send(for_next_hop(LinkMessage(std::move(setup)), true));
}

void RootProxy::send(Envelope envelope) {
    if (is_listening()) write_envelope(link_.writer(), std::move(envelope));
}

void RootProxy::wake() {
    guardian_.signal_proxy(SIGCONT);
}

void RootProxy::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::link) return events_.receive(envelope);
    // Only Goodbye comes this way. Text of ours that is still on its way is printed before the proxy exits.
    said_goodbye_ = true;
    const std::string problem = std::get<Goodbye>(envelope.open<LinkMessage>()).problem;
    if (!problem.empty()) problem_ = "cannot go on: " + problem;
    link_.on_flushed = [this] { link_.close(); };
    link_.flush();
}

}  // namespace iolaus
