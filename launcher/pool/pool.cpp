#include "launcher/pool/pool.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "launcher/pool/lease_client.hpp"
#include "launcher/pool/search_path.hpp"
#include "launcher/pool/status_service.hpp"
#include "launcher/stdio_config.hpp"
#include "tree/pool/socket.hpp"

namespace iolaus::pool {

class Pool::Service final : public LauncherService {
public:
    explicit Service(Pool& pool) : pool_(pool) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::pool) return;
        auto message = envelope.open<PoolMessage>();
        if (auto* opened = std::get_if<HostOpened>(&message))
            return pool_.add_host(envelope.from, std::move(*opened));
        pool_.clients_.receive(envelope.from, message);
    }

private:
    Pool& pool_;
};

Pool::Pool(Options options, Environment environment, SignalSet ignored_signals, std::string title,
           PoolOwner& owner, bool groups_output)
    : environment_(std::move(environment)),
      options_(with_pool_slots(std::move(options), environment_, title)),
      hosts_(find_pool_hosts(options_, environment_)),
      owner_(owner),
      token_(random_token(12)),
      search_path_(path_with_our_mpiexec(environment_)),
      context_(environment_),
      manager_(context_, options_, *this),
      leases_(loop()),
      clients_(manager_, leases_, hosts_),
      awaited_hosts_(RangeSet::counting(0, static_cast<std::uint32_t>(hosts_.hosts.size()))),
      slow_start_(loop(), [this] { name_slow_hosts(); }),
      restart_(loop(), [this] { manager_.restart_cut_off_hosts(); }) {
    manager_.printer().program = "iolaus";
    manager_.add_service(std::make_unique<StatusService>(manager_, leases_, std::move(title)));
    manager_.add_service(std::make_unique<Service>(*this));
    if (hosts_.settings.starter.pool) manager_.add_service(watch_lease(manager_));
    StdioConfig stdio_config = inspect_stdio(hosts_.plan, ignored_signals);
    stdio_config.groups_output = groups_output;
    manager_.set_up(hosts_.settings, stdio_config, hosts_.hosts.front());
    if (options_.settings.verbose)
        start_tracing("iolaus", [this](std::string_view line) { manager_.write_stderr(std::string(line)); });
    trace_files_read(options_);
    for (const std::string& warning : options_.warnings) manager_.say("warning: " + warning);
    for (const std::string& warning : hosts_.warnings) manager_.say("warning: " + warning);
    manager_.add_hosts(hosts_.hosts);
    slow_start_.start(std::min<Duration>(std::chrono::seconds(5), options_.settings.host_timeout / 2));
}

Pool::~Pool() {
    stop_tracing();
}

void Pool::run() {
    for (int failures = 0;; ++failures) {
        try {
            return loop().run();
        } catch (const std::exception& error) {
            if (failures > 2) throw;
            tree_failed(Error(error.what()));
        }
    }
}

Environment Pool::variables(LeaseId holder) const {
    Environment variables = {{pool_variable, holder == 0 ? token_ : fmt::format("{}:{}", token_, holder)},
                             {"PATH", search_path_}};
    // The pool has taken its hosts from this file. An mpiexec would take it for a request for its first hosts.
    if (environment_.has("HYDRA_HOST_FILE")) variables.set("HYDRA_HOST_FILE", "");
    return variables;
}

void Pool::close(bool may_save, bool ends_leftovers) {
    slow_start_.stop();
    restart_.stop();
    leases_.close();
    const char* reason =
        "the pool has ended; a script must `wait` for the jobs that it starts in the background";
    if (may_save) reason = "the pool was asked to stop";
    if (has_failed_) reason = "the pool has failed";
    clients_.evict_all({reason, may_save}, [this, ends_leftovers] { manager_.shut_down(ends_leftovers); });
}

void Pool::host_joined(HostId host) {
    manager_.send(host, PoolMessage(OpenHost{token_, environment_}));
}

void Pool::add_host(HostId host, HostOpened opened) {
    if (!opened.problem.empty())
        return tree_failed(Error(fmt::format("cannot use {}: {}", hosts_.hosts.at(host).name, opened.problem)));
    const std::uint32_t slots = hosts_.slots.at(host).value_or(opened.usable_cpus);
    if (slots > opened.cpus.size()) oversubscribed_.add(host);
    if (slots > 0) leases_.add_host(host, slots, std::move(opened));
    if (!awaited_hosts_.contains(host)) return;
    awaited_hosts_.remove({host});
    if (!awaited_hosts_.empty()) return;
    slow_start_.stop();
    check_oversubscription();
    if (!leases_.is_closed()) owner_.pool_ready();
}

void Pool::check_oversubscription() {
    const Oversubscribe policy = options_.placement.oversubscribe;
    if (oversubscribed_.empty() || policy == Oversubscribe::allow) return;
    const std::string text = fmt::format(
        "{} oversubscribed: the pool has more slots than CPUs there, so its jobs share them\n"
        "give fewer slots, or none for one on each CPU; --oversubscribe accepts it",
        name_hosts(oversubscribed_, hosts_.hosts));
    policy == Oversubscribe::refuse ? tree_failed(Error(text)) : manager_.say("warning: " + text);
}

void Pool::name_slow_hosts() {
    manager_.say(fmt::format("still waiting for {} to start", name_hosts(awaited_hosts_, hosts_.hosts)));
    slow_start_.start(std::chrono::seconds(15));
}

void Pool::hosts_lost(const RangeSet& hosts, const Error& cause) {
    manager_.send(all_hosts, PoolMessage(HostsGone{hosts}));
    clients_.hosts_lost(hosts, cause);
    for (const HostId host : hosts.members())
        leases_.remove_host(host, manager_.cut_off_hosts().contains(host));
    if (!awaited_hosts_.empty() || hosts.contains(root_host)) return tree_failed(cause);
    if (leases_.all_slots() == 0) return tree_failed(Error(fmt::format("{}\nno host is left", cause.what())));

    manager_.printer().say(fmt::format("{}; the pool goes on without it", cause.what()));
    // A host below the lost one gets a new proxy once its old one must have ended its ranks.
    if (!manager_.cut_off_hosts().empty() && !leases_.is_closed())
        restart_.start(manager_.time_to_fence_lost_host());
    owner_.hosts_lost(hosts);
}

void Pool::tree_failed(const Error& error) {
    if (std::exchange(has_failed_, true)) return;
    manager_.printer().say_verdict(error.what());
    close(/*may_save=*/false, /*ends_leftovers=*/true);
    owner_.pool_failed(error);
}

void Pool::tree_gone() {
    manager_.printer().print_directly();
    owner_.pool_gone();
}

}  // namespace iolaus::pool
