// Starting proxies as tasks of a PBS job, so that PBS accounts for them and ends them with the job.
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "tree/start/batch_starters.hpp"
#include "tree/start/pbs_site.hpp"

namespace iolaus::start {
namespace {

constexpr int tmrsh_own_failure = 255;

std::string tmrsh_program(const StarterState& state) {
    if (!state.settings.program.empty()) return state.settings.program;
    const std::string path = pbs_setting(state.environment, "PBS_EXEC").value_or("/opt/pbs") + "/bin/pbs_tmrsh";
    return access(path.c_str(), X_OK) == 0 ? path : "pbs_tmrsh";
}

/// The attempts to start the hosts of one ConnectBackServer. The helpers' callbacks share it.
class PbsStart : public std::enable_shared_from_this<PbsStart> {
public:
    PbsStart(StarterState& state, ConnectBackServer& server, PbsFallback fall_back)
        : state_(state), server_(server), fall_back_(std::move(fall_back)) {}

    void begin() {
        for (const auto& [id, host] : server_.hosts()) {
            const auto line = nodes_.find(host.name);
            if (!line) return fall_back_to_ssh(host.name + " is not a node of the job");
            lines_[id] = *line;
        }
        try {
            if (state_.settings.program.empty()) return use_tm();
        } catch (const Error& error) {
            note_tm_failure(error.what());
        }
        use_tmrsh();
    }

private:
    void use_tm() {
        Words words = {installed_private_file("iolaus-tm"), std::to_string(nodes_.size())};
        for (const auto& [id, line] : lines_) words.push_back(fmt::format("{}:{}", id, line));
        words.emplace_back("--");
        append(words, server_.proxy_command());
        Helper& tm = state_.helpers.start(
            {.process = {.arguments = words, .environment = server_.environment()}, .spares_group = true});
        tm.on_line = [self = shared_from_this()](std::string_view line) { self->on_tm_line(line); };
        tm.on_exit = [self = shared_from_this(), &tm] { self->tm_exited(tm); };
    }

    void on_tm_line(std::string_view line) {
        const auto [id, reason] = split_first_word(line);
        if (const auto host = parse_number<HostId>(id)) server_.fail_host(*host, std::string(reason));
    }

    void tm_exited(Helper& tm) {
        if (tm.exit_code() != tm_unavailable) return server_.fail_all(tm.explain_end());
        note_tm_failure(tm.explain_end());
        use_tmrsh();
    }

    void note_tm_failure(const std::string& reason) {
        trace("cannot use TM: {}", reason);
        tm_failed_ = true;
    }

    void use_tmrsh() {
        try {
            const std::string program = tmrsh_program(state_);
            for (const auto& [id, line] : lines_) run_tmrsh(program, id, nodes_.name(line));
        } catch (const Error& error) {
            tmrsh_failed(error.what());
        }
    }

    /// pbs_tmrsh takes only the node file's own spelling of a name, and uses no shell.
    void run_tmrsh(const std::string& program, HostId id, const std::string& node) {
        Words words = {program, node};
        append(words, self_contained_command(server_, id));
        Helper& tmrsh =
            state_.helpers.start({.process = {.arguments = words, .environment = state_.environment}});
        tmrsh.on_exit = [self = shared_from_this(), id, &tmrsh] { self->tmrsh_exited(id, tmrsh); };
        server_.set_helper(id, tmrsh);
    }

    void tmrsh_exited(HostId id, Helper& tmrsh) {
        // Either it cannot reach PBS, or the proxy cannot read the secret for want of a shared directory.
        const bool is_useless =
            tmrsh.exit_code() == tmrsh_own_failure || tmrsh.exit_code() == exit_status::refused;
        if (is_useless && !server_.any_connected()) return tmrsh_failed(tmrsh.explain_end());
        server_.fail_host(id, tmrsh.explain_end());
    }

    void tmrsh_failed(const std::string& reason) {
        trace("cannot use pbs_tmrsh: {}", reason);
        fall_back_to_ssh(tm_failed_ ? "neither PBS's TM library nor pbs_tmrsh works (-v says why)"
                                    : "pbs_tmrsh does not work (-v says why)");
    }

    void fall_back_to_ssh(const std::string& reason) {
        server_.cancel();
        fall_back_(reason);
    }

    StarterState& state_;
    ConnectBackServer& server_;
    PbsFallback fall_back_;
    PbsNodes nodes_ = PbsNodes::of_this_job(state_.environment);
    std::map<HostId, std::size_t> lines_;
    bool tm_failed_ = false;
};

}  // namespace

void start_by_pbs(StarterState& state, ConnectBackServer& server, const PbsFallback& fall_back) {
    std::make_shared<PbsStart>(state, server, fall_back)->begin();
}

}  // namespace iolaus::start
