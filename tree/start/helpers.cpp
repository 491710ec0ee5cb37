#include "tree/start/helpers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

constexpr std::size_t tail_bytes = 2048;
constexpr std::size_t tail_lines = 3;
/// A process that is stuck in the kernel does not die even of SIGKILL.
constexpr Duration wait_after_kill = std::chrono::seconds(1);

}  // namespace

void Tail::append(std::string_view text) {
    text_ += text;
    if (text_.size() > tail_bytes) text_.erase(0, text_.size() - tail_bytes);
}

std::string Tail::last_lines() const {
    std::vector<std::string> lines;
    for (const std::string_view raw : split(text_, '\n')) {
        std::string line(trim(raw));
        std::erase_if(line, [](unsigned char letter) { return letter < ' ' && letter != '\t'; });
        if (line.ends_with('.')) line.pop_back();
        if (line.empty() || (!lines.empty() && line == lines.back())) continue;
        if (lines.size() == tail_lines) lines.erase(lines.begin());
        lines.push_back(std::move(line));
    }
    return join(lines, "; ");
}

Helper::Helper(EventLoop& loop, Children& children, HelperSpec spec, Callback after_exit)
    : children_(children),
      name_(spec.process.arguments.front()),
      role_(spec.process.role),
      grace_(spec.grace),
      spares_group_(spec.spares_group),
      after_exit_(std::move(after_exit)),
      readable_(loop, stderr_.read.get(), Until::readable, [this] { read_stderr(); }) {
    SpawnSpec& process = spec.process;
    if (process.program.empty()) {
        process.program = find_program(name_, process.environment.get("PATH").value_or("/usr/bin:/bin"));
    }
    // A scheduler signals all of the script's descendants, and the ranks need their link to save their work.
    if (role_ == ChildRole::helper) process.ignored_signals = passed_signals;
    process.stdio[STDERR_FILENO] = stderr_.write.get();
    set_nonblocking(stderr_.read);
    readable_.start();
    trace("running {}", join(process.arguments, " "));
    pid_ = children.spawn(process, [this](const ChildExit& exit) { exited(exit.wait_status); });
    stderr_.write.reset();
}

Helper::~Helper() {
    if (!runs()) return;
    dismiss();
    children_.forget(pid_);
}

std::optional<int> Helper::exit_code() const {
    if (!wait_status_ || !WIFEXITED(*wait_status_)) return std::nullopt;
    return WEXITSTATUS(*wait_status_);
}

std::string Helper::stderr_tail() {
    drain_stderr();
    return tail_.last_lines();
}

void Helper::clear_stderr_tail() {
    drain_stderr();
    tail_ = {};
}

std::string Helper::explain_end() {
    if (std::string words = stderr_tail(); !words.empty()) return words;
    return fmt::format("{} {}", name_, runs() ? "closed its output" : describe_wait_status(*wait_status_));
}

void Helper::dismiss() {
    on_exit = nullptr;
    on_line = nullptr;
    if (role_ == ChildRole::helper) {
        kill();
    } else if (runs()) {
        ::kill(-pid_, SIGCONT);
    }
}

void Helper::kill() {
    // A wrapper script's ssh is in the group; a master that is meant to persist has left it.
    if (runs() && (spares_group_ || ::kill(-pid_, SIGKILL) != 0)) ::kill(pid_, SIGKILL);
}

bool Helper::read_stderr() {
    std::array<char, 16384> block;
    const ssize_t count = read(stderr_.read.get(), block.data(), block.size());
    if (count > 0) {
        const std::string_view text(block.data(), static_cast<std::size_t>(count));
        tail_.append(text);
        if (on_line || tracing()) pass_lines(text);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        readable_.stop();
        stderr_.read.reset();
    }
    return count > 0;
}

void Helper::drain_stderr() {
    constexpr int most_reads = 8;  // more than a pipe holds, yet no writer can keep us here
    for (int reads = 0; reads < most_reads && stderr_.read && read_stderr(); ++reads) {
    }
}

void Helper::pass_lines(std::string_view text) {
    const std::string pending = std::exchange(unfinished_line_, {}).append(text);
    std::vector<std::string_view> lines = split(pending, '\n');
    unfinished_line_ = lines.back().substr(0, tail_bytes);
    lines.pop_back();
    for (const std::string_view line : lines) {
        trace("{} says: {}", name_, line);
        if (const auto tell = on_line) tell(line);
    }
}

void Helper::exited(int wait_status) {
    wait_status_ = wait_status;
    drain_stderr();  // not to end of file, which a process that it left behind can put off for ever
    readable_.stop();
    stderr_.read.reset();
    if (const Callback tell = std::exchange(on_exit, nullptr)) tell();
    after_exit_();
}

Helpers::Helpers(EventLoop& loop, Children& children)
    : loop_(loop), children_(children), timeout_(loop, [this] { give_up_waiting(); }) {}

Helper& Helpers::start(HelperSpec spec) {
    Helper& helper = helpers_.emplace_back(loop_, children_, std::move(spec), [this] {
        --running_;
        check_finished();
    });
    ++running_;
    return helper;
}

void Helpers::finish(Callback done) {
    done_ = std::move(done);
    Duration grace{};
    for (const Helper& helper : helpers_) {
        if (helper.runs()) grace = std::max(grace, helper.grace());
    }
    timeout_.start(grace);
}

void Helpers::check_finished() {
    if (done_ && running_ == 0) timeout_.start({});
}

void Helpers::give_up_waiting() {
    if (running_ == 0 || killed_) {
        std::exchange(done_, nullptr)();
        return;
    }
    killed_ = true;
    for (Helper& helper : helpers_) helper.kill();
    timeout_.start(wait_after_kill);
}

}  // namespace iolaus::start
