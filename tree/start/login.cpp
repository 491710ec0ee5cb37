#include "tree/start/login.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "tree/start/cache_script.hpp"
#include "tree/start/commands.hpp"
#include "tree/start/marker.hpp"

namespace iolaus::start {
namespace {

constexpr int ssh_own_failure = 255;
/// More than any marker, with the version before it.
constexpr std::size_t longest_marker = 256;
constexpr std::size_t longest_refusal = 4096;
constexpr Duration longest_backoff = std::chrono::seconds(4);
/// How long to wait, after a helper's output ends, for its exit status, which explains more.
constexpr Duration wait_for_exit = std::chrono::seconds(1);
/// A forked proxy that finds its channel closed gives its ranks 3 s.
constexpr Duration forked_proxy_grace = std::chrono::seconds(5);

/// Between a half and one and a half times `delay`, so that refused logins do not all return together.
Duration spread_out(Duration delay) {
    return delay / 2 + Duration(Clock::now().time_since_epoch().count() % delay.count());
}

}  // namespace

Helper& fork_proxy(StarterState& state, HostId id) {
    auto [ours, theirs] = make_socket_pair();
    set_nonblocking(ours);
    Fd output = duplicate(ours.get());
    const std::string& named = state.settings.proxy_program;
    const std::string program = named.starts_with('/') ? named : installed_program("iolaus-proxy");
    Helper& helper = state.helpers.start(
        {.process = {.role = ChildRole::proxy,
                     .program = program,
                     .arguments = {program, "--channel", std::to_string(state.children.channel_number())},
                     .environment = state.environment,
                     .channel = theirs.get()},
         .grace = forked_proxy_grace});
    state.reports.connected(id, {.input = std::move(ours), .output = std::move(output)});
    return helper;
}

Login::Login(StarterState& state, HostId id, Host host, std::shared_ptr<TcpOffers> tcp, const Pipe* barrier)
    : state_(state),
      id_(id),
      host_(std::move(host)),
      tcp_(std::move(tcp)),
      retry_(state.loop, [this] { attempt(); }),
      failure_timer_(state.loop, [this] { attempt_failed(); }) {
    attempt(barrier);
}

Login::~Login() {
    withdraw_offer();
    state_.proxy_files.cancel(id_);
    if (helper_ != nullptr && channel_.input) helper_->dismiss();
}

void Login::attempt(const Pipe* barrier) {
    try {
        run_helper(barrier);
    } catch (const Error& error) {
        sender_.reset();
        give_up(error.what());
    }
}

void Login::run_helper(const Pipe* barrier) {
    Pipe down = make_pipe();
    Pipe up = make_pipe();
    set_nonblocking(down.write);
    set_nonblocking(up.read);
    if (const int error = write_all(down.write.get(), blank_answers)) {
        fail("cannot write to a pipe: {}", error_text(error));
    }
    if (sends_proxy_) {
        sender_.emplace(state_.loop, down.write.get(), state_.proxy_files.files(),
                        state_.settings.proxy_program);
    }
    SpawnSpec process{
        .arguments = login_command(state_.settings, host_, state_.host_timeout, state_.is_root(),
                                   state_.environment, sends_proxy_ ? cache_shell_command() : Words()),
        .environment = state_.environment,
        .stdio = {down.read.get(), up.write.get(), -1},
        .waits_until_running = false,
        .barrier = barrier};
    process.environment.set_default("SSH_ASKPASS_REQUIRE", "never");  // BatchMode does not reach a jump host
    const bool is_qrsh = state_.settings.kind == StarterKind::sge;
    helper_ = &state_.helpers.start(
        {.process = std::move(process), .grace = is_qrsh ? scheduler_grace : short_grace});
    helper_->on_exit = [this] { helper_exited(); };
    channel_ = {.input = std::move(up.read), .output = std::move(down.write)};
    unmatched_.clear();
    login_output_ = {};
    readable_.emplace(state_.loop, channel_.input.get(), Until::readable, [this] { read_output(); });
    readable_->start();
}

void Login::read_output() {
    std::array<char, 16384> block;
    const ssize_t count = read(channel_.input.get(), block.data(), block.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) {
        readable_.reset();
        // A proxy that has chosen TCP closes its stdout, and that may arrive first.
        if (!call_) failure_timer_.start(helper_->runs() ? wait_for_exit : Duration());
        return;
    }
    const std::string_view text(block.data(), static_cast<std::size_t>(count));
    unmatched_ += text;
    if (has_offered_tcp_) return read_refusal();
    login_output_.append(text);
    if (sender_ && sender_->answer_request(unmatched_)) {
        helper_->clear_stderr_tail();  // what the login printed so far explains no later failure
        login_output_ = {};
    }
    const std::size_t at = unmatched_.find(child_marker);
    if (at == std::string::npos) {
        if (unmatched_.size() > longest_marker) unmatched_.erase(0, unmatched_.size() - longest_marker);
        return;
    }
    const bool has_our_version = std::string_view(unmatched_).substr(0, at).ends_with(child_version);
    unmatched_.erase(0, at + child_marker.size());
    if (has_our_version || !may_send_proxy()) return answer_marker(has_our_version);
    end_attempt();
    send_proxy();
}

void Login::helper_exited() {
    const bool may_have_left_a_child = helper_->exit_code() == 0 && readable_;
    if (!may_have_left_a_child) failure_timer_.start({});  // the loop reads its last output first
}

void Login::answer_marker(bool has_our_version) {
    has_offered_tcp_ = tcp_ && has_our_version;
    const std::string offer =
        has_offered_tcp_ ? tcp_->offer(id_, [this](auto connection) { take_call(std::move(connection)); }) : "";
    if (write_all(channel_.output.get(), offer + parent_marker) != 0) return;  // its exit will say why
    if (!has_offered_tcp_) connect_over_stdio();
}

void Login::take_call(std::unique_ptr<LineConnection> connection) {
    call_ = std::move(connection);
    call_->listen([this](const std::optional<std::string>& line) {
        if (line == joined_answer) return connect(call_->into_channel());
        call_.reset();
        if (!readable_) failure_timer_.start(helper_->runs() ? wait_for_exit : Duration());
    });
}

void Login::read_refusal() {
    for (std::size_t end = 0; (end = unmatched_.find('\n')) != std::string::npos;) {
        const std::string line = unmatched_.substr(0, end);
        unmatched_.erase(0, end + 1);
        if (!line.starts_with(stay_answer)) continue;  // A process that an rc file left running may print too.
        warn_of_fallback(state_, fmt::format("{} {}", host_.name, line.substr(stay_answer.size())));
        return connect_over_stdio();
    }
    unmatched_.resize(std::min(unmatched_.size(), longest_refusal));
}

void Login::withdraw_offer() {
    if (std::exchange(has_offered_tcp_, false)) tcp_->withdraw(id_);
    call_.reset();
}

void Login::connect_over_stdio() {
    readable_.reset();
    channel_.already_read = std::exchange(unmatched_, {});
    connect(std::move(channel_));
}

void Login::connect(Channel channel) {
    withdraw_offer();
    tcp_.reset();
    readable_.reset();
    sender_.reset();
    failure_timer_.stop();
    helper_->on_exit = nullptr;
    helper_->clear_stderr_tail();
    channel_ = {};
    state_.reports.connected(id_, std::move(channel));
}

void Login::end_attempt() {
    withdraw_offer();
    failure_timer_.stop();
    readable_.reset();
    sender_.reset();
    channel_ = {};
    helper_->dismiss();
}

void Login::attempt_failed() {
    std::string reason = helper_->explain_end();
    if (const std::string printed = login_output_.last_lines();
        !printed.empty() && helper_->stderr_tail().empty()) {
        reason += ", having printed: " + printed;
    }
    end_attempt();
    // The waits so far add up to less than the next one, so the last attempt comes before the deadline.
    const bool has_time = backoff_ < std::min(longest_backoff, state_.host_timeout / 4);
    if (helper_->exit_code() == ssh_own_failure && was_turned_away(reason) && has_time) {
        trace("{} turned the login away; trying again", host_.name);
        retry_.start(spread_out(backoff_));
        backoff_ *= 2;
    } else if (may_send_proxy() && helper_->exit_code().value_or(ssh_own_failure) != ssh_own_failure) {
        send_proxy();  // shells differ in the status and the words that they have for a missing program
    } else {
        give_up(std::move(reason));
    }
}

/// With -hybrid-hosts the user has asked for each host's own proxy.
bool Login::may_send_proxy() const {
    const StarterSettings& settings = state_.settings;
    const bool uses_ssh = settings.kind != StarterKind::rsh && settings.kind != StarterKind::sge;
    return uses_ssh && !sends_proxy_ && settings.proxy_program.starts_with('/');
}

void Login::send_proxy() {
    trace("{} did not start a proxy of this version; sending ours", host_.name);
    sends_proxy_ = true;
    state_.proxy_files.when_read(id_, [this] {
        const std::string& problem = state_.proxy_files.files().problem;
        if (problem.empty()) return retry_.start({});
        give_up("it lacks this version of Iolaus, which cannot be sent: " + problem);
    });
}

void Login::give_up(std::string reason) {
    tcp_.reset();
    if (state_.is_root()) {
        state_.reports.failed(id_, std::move(reason));
    } else {
        state_.reports.refer_to_root(id_, std::move(reason));
    }
}

}  // namespace iolaus::start
