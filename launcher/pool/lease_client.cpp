#include "launcher/pool/lease_client.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>

#include "base/affinity.hpp"
#include "base/child_start.hpp"
#include "base/text.hpp"
#include "launcher/job.hpp"
#include "launcher/pool/first_host_warning.hpp"
#include "launcher/pool/job_request.hpp"
#include "launcher/services.hpp"
#include "tree/pool/socket.hpp"

namespace iolaus::pool {
namespace {

/// A scheduler may send these to every process, and they must not end an mpiexec that has no ranks yet.
class IgnoredWhileWaiting {
public:
    IgnoredWhileWaiting() {
        for (auto& [number, before] : actions_) before = std::signal(number, SIG_IGN);
    }
    ~IgnoredWhileWaiting() {
        for (const auto& [number, before] : actions_) static_cast<void>(std::signal(number, before));
    }
    IgnoredWhileWaiting(const IgnoredWhileWaiting&) = delete;
    IgnoredWhileWaiting& operator=(const IgnoredWhileWaiting&) = delete;

private:
    std::array<std::pair<int, sighandler_t>, 3> actions_ = {{{SIGUSR1, {}}, {SIGUSR2, {}}, {SIGALRM, {}}}};
};

/// It fails where our cgroup is narrower than the pool's, as in a job step of the user's own.
bool move_to_cpus(const RangeSet& cpus) {
    const child_start::BitMask mask = child_start::to_mask(cpus);
    return sched_setaffinity(0, mask.size() * sizeof mask[0],
                             reinterpret_cast<const cpu_set_t*>(mask.data())) == 0 &&
           affinity_of(0) == cpus;
}

std::string job_title(const Options& options) {
    constexpr std::size_t longest = 200;
    std::vector<std::string> words;
    for (const std::string& word : options.blocks.front().app.arguments) words.push_back(shell_quote(word));
    const std::string text = join(words, " ");
    return text.size() > longest || options.blocks.size() > 1 ? text.substr(0, longest) + " ..." : text;
}

class PoolConnection {
public:
    explicit PoolConnection(const Environment& environment) {
        const std::string value = environment.get(pool_variable).value_or("");
        const auto parts = split(value, ':');
        token_ = parts.front();
        if (parts.size() > 1) parent_ = parse_number<LeaseId>(parts[1]).value_or(0);
        socket_ = connect_to_pool(token_);
    }

    HostsListed list_hosts() { return ask<HostsListed>(ListHosts{}); }

    /// Leaves the connection open, in the options.
    Options acquire(const JobRequest& job, Oversubscribe policy, std::string title) {
        auto granted = ask<Granted>(
            AskSlots{job.resources(), parent_, policy != Oversubscribe::refuse, getpid(), std::move(title)});
        PoolLease lease{.token = token_, .id = granted.lease, .starter = granted.starter};
        for (GrantedHost& host : granted.hosts) {
            host.is_local = host.is_local && move_to_cpus(host.cpus);
            if (host.gpu_lists.begin() != host.gpu_lists.end()) lease.gpu_lists[host.name] = host.gpu_lists;
        }
        if (fcntl(socket_.get(), F_SETFD, 0) != 0) fail_errno("cannot pass on the connection to the pool");
        lease.connection = socket_.release();

        Options options = job.options_for(granted);
        const std::string as_parent = fmt::format("{}:{}", token_, lease.id);
        options.global_variables.set_default(pool_variable, as_parent);
        for (BlockOptions& block : options.blocks) block.app.variables.set_default(pool_variable, as_parent);
        options.settings.starter.pool = std::move(lease);
        return options;
    }

private:
    template <typename Expected>
    Expected ask(const Request& request) {
        const IgnoredWhileWaiting ignored;
        write_all(socket_.get(), frame(request));  // If that fails, the reply or its absence says why.
        const std::optional<Reply> reply = await_reply(socket_);
        if (!reply) fail("the pool ended before this job had slots");
        if (const auto* refused = std::get_if<Refused>(&*reply)) throw Error(refused->reason);
        if (!std::holds_alternative<Expected>(*reply)) wire::malformed();
        return std::get<Expected>(*reply);
    }

    std::string token_;
    LeaseId parent_ = 0;
    Fd socket_;
};

class LeaseWatch final : public LauncherService {
public:
    explicit LeaseWatch(LauncherCore& core)
        : core_(core),
          socket_(core.options().settings.starter.pool.value().connection),
          readable_(core.loop(), socket_.get(), Until::readable, [this] { read(); }) {
        if (fcntl(socket_.get(), F_SETFD, FD_CLOEXEC) != 0) fail_errno("cannot use the connection to the pool");
        readable_.start();
    }

private:
    void read() {
        const bool is_open = read_more(socket_, input_);
        while (const auto reply = take_reply(input_)) {
            if (const auto* evicted = std::get_if<Evicted>(&*reply)) leave(*evicted);
        }
        if (is_open) return;
        readable_.stop();
        leave({"the pool was killed, or has lost this host"});
    }

    void leave(const Evicted& evicted) {
        if (!evicted.may_save) return core_.fail(Error(evicted.reason));
        const auto is_ending = [](const auto& job) { return job.second->ending() != Ending::none; };
        if (std::none_of(core_.jobs().begin(), core_.jobs().end(), is_ending)) kill(getpid(), SIGTERM);
    }

    LauncherCore& core_;
    Fd socket_;
    std::string input_;
    Watch readable_;
};

}  // namespace

bool is_in_pool(const Environment& environment) {
    return !environment.get(pool_variable).value_or("").empty();
}

Options with_job_slots(Options options, const Environment& environment, const Callback& before_waiting) {
    // A singleton's only rank runs already, on whatever its caller has.
    if (!is_in_pool(environment) || options.singleton_port) return options;
    PoolConnection pool(environment);
    const Oversubscribe policy = options.placement.oversubscribe;
    std::string title = job_title(options);
    const JobRequest job =
        JobRequest::of_job(std::move(options), environment, [&] { return pool.list_hosts(); });
    before_waiting();
    return pool.acquire(job, policy, std::move(title));
}

Options with_pool_slots(Options options, const Environment& environment, const std::string& title) {
    if (!is_in_pool(environment)) return options;
    PoolConnection outer(environment);
    const Oversubscribe policy = options.placement.oversubscribe;
    return outer.acquire(JobRequest::of_pool(std::move(options), environment, outer.list_hosts()), policy,
                         title);
}

std::unique_ptr<LauncherService> watch_lease(LauncherCore& core) {
    return std::make_unique<LeaseWatch>(core);
}

}  // namespace iolaus::pool

namespace iolaus {

std::unique_ptr<LauncherService> make_pool_client(LauncherCore& core) {
    return core.options().settings.starter.pool ? pool::watch_lease(core) : pool::make_first_host_warning(core);
}

}  // namespace iolaus
