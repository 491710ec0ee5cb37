#include "proxy/pmix/server_process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "base/process_stat.hpp"
#include "base/text.hpp"

namespace iolaus::pmix {
namespace {

constexpr std::size_t stderr_bytes_kept = 1024;
constexpr std::size_t most_unread_by_server = std::size_t{1} << 30;

/// The portable package's libpmix would look for its plugins and settings where it was built.
void relocate_bundled_library(Environment& variables) {
    if (access(installed_private_file("libpmix.so.2").c_str(), F_OK) != 0) return;
    for (const char* name : {"PMIX_PREFIX", "PMIX_PKGLIBDIR"}) variables.set(name, installed_private_file(""));
}

Environment server_environment(const std::optional<ServerLibrary>& library) {
    // These are meant for the ranks' own libpmix, or come from a launcher above us.
    Environment variables = Environment::of_this_process().filter(
        [](std::string_view name) { return !name.starts_with("PMIX_") && !name.starts_with("OMPI_"); });
    variables.set("PMIX_MCA_gds", "hash");  // the others need clients of the server's own version
    variables.set("PMIX_MCA_psec", "native");
    variables.set("HWLOC_PLUGINS_PATH", "");  // they cost milliseconds, and one looks for X displays
    if (!library) {
        relocate_bundled_library(variables);
        return variables;
    }
    variables.set("LD_PRELOAD", library->path);
    variables.set("LD_BIND_NOW",
                  "1");  // a function that it lacks must stop the server before any rank connects
    if (library->search_path) variables.set("LD_LIBRARY_PATH", *library->search_path);
    return variables;
}

SpawnSpec server_spec(const std::optional<ServerLibrary>& library, int channel_number) {
    const std::string program = installed_private_file("iolaus-pmix");
    if (access(program.c_str(), F_OK) != 0) {
        fail("{} is missing; build Iolaus where OpenPMIx 4.2 or later is installed", program);
    }
    return {.role = ChildRole::helper,
            .program = program,
            .arguments = {program, std::to_string(channel_number)},
            .environment = server_environment(library),
            .ignored_signals = passed_signals | signal_set(SIGPIPE)};
}

}  // namespace

ServerProcess::ServerProcess(ProxyCore& core, const std::optional<ServerLibrary>& library, Events events)
    : core_(core), events_(std::move(events)) {
    SpawnSpec spec = server_spec(library, core.children().channel_number());
    auto [channel, its_channel] = make_socket_pair();
    auto [errors, its_errors] = make_socket_pair();
    spec.channel = its_channel.get();
    spec.stdio = {-1, its_errors.get(), its_errors.get()};
    const auto take_input = [this](std::string_view bytes) {
        take_frames<FromServer>(input_ += bytes, events_.message);
    };
    channel_.emplace(core.loop(), std::move(channel), take_input, [this] { reap_now(); });
    channel_->on_drained = [this] { send_queued(); };
    stderr_.emplace(
        core.loop(), std::move(errors), [this](std::string_view text) { keep_stderr(text); }, [] {});
    pid_ = core.children().spawn(spec, [this](const ChildExit& exit) { report_end(exit.wait_status); });
}

ServerProcess::~ServerProcess() {
    if (pid_ == 0) return;
    core_.children().forget(pid_);
    kill(pid_, SIGKILL);
}

void ServerProcess::send_encoded(std::string_view message) {
    enqueue(frame(message), {});
}

void ServerProcess::send_fence_data(RequestId request, FenceData data) {
    std::string front = front_of_reply(request, size_of(data));
    if (data.size() == 1) return enqueue(front.append(data.front().bytes), {});  // This saves a write.
    enqueue(std::move(front), std::move(data));
}

void ServerProcess::enqueue(std::string front, FenceData rest) {
    if (queued_bytes_ > most_unread_by_server) {
        queued_.clear();
        queued_bytes_ = 0;
        channel_->close();
        return events_.ended("has stopped reading");
    }
    queued_bytes_ += front.size() + size_of(rest);
    queued_.push_back(SharedBytes::holding(std::move(front)));
    for (SharedBytes& piece : rest) queued_.push_back(std::move(piece));
    send_queued();
}

void ServerProcess::send_queued() {
    for (; !queued_.empty() && channel_->unsent() == 0; queued_.pop_front()) {
        channel_->send(queued_.front().bytes);
        queued_bytes_ -= queued_.front().bytes.size();
    }
}

void ServerProcess::keep_stderr(std::string_view text) {
    trace("PMIx server: {}", trim(text));
    stderr_tail_ += text;
    if (stderr_tail_.size() > stderr_bytes_kept) stderr_tail_.erase(0, stderr_tail_.size() - stderr_bytes_kept);
}

void ServerProcess::reap_if_exiting() {
    const auto stat = pid_ != 0 ? read_process_stat(pid_) : std::nullopt;
    if (stat && stat->is_exiting()) reap_now();
}

/// The channel closes only as the server exits. Its clients fail next, and must not be blamed first.
void ServerProcess::reap_now() {
    int wait_status = 0;
    if (pid_ == 0 || uninterrupted([&] { return waitpid(pid_, &wait_status, 0); }) < 0) return;
    core_.children().forget(pid_);
    report_end(wait_status);
}

void ServerProcess::report_end(int wait_status) {
    pid_ = 0;
    channel_->read_pending();
    stderr_->read_pending();
    std::string cause = describe_wait_status(wait_status);
    const std::string_view last_line = split(trim(stderr_tail_), '\n').back();
    if (WIFEXITED(wait_status) && !last_line.empty()) cause += fmt::format(": {}", last_line);
    const bool loader_failed = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == exit_status::not_found;
    events_.ended(loader_failed ? cause + "; install OpenPMIx 4.2 or later there" : cause);
}

}  // namespace iolaus::pmix
