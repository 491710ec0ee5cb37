// mpiexec's part in PMIx. It tells each PMIx server about every job and host, which proxies do not know.
#include <unordered_set>
#include <utility>

#include "launcher/job.hpp"
#include "launcher/services.hpp"
#include "tree/pmix_messages.hpp"

namespace iolaus {
namespace {

JobPlan without_variables(JobPlan plan) {
    plan.inherited = {};
    for (AppPlan& app : plan.apps) app.variables = {};
    return plan;
}

/// The hosts that run a PMIx server.
struct Subscribers {
    RangeSet hosts;
    std::size_t known_host_names = 0;  ///< all of them have been told at least this many
};

JobDirectory directory_from(const LauncherCore& core, std::size_t first_host) {
    JobDirectory directory{.first_host = static_cast<HostId>(first_host)};
    for (std::size_t host = first_host; host < core.hosts().size(); ++host)
        directory.host_names.push_back(core.hosts()[host].name);
    return directory;
}

/// Tells the servers what becomes of one job.
class JobAnnouncer final : public JobPart {
public:
    JobAnnouncer(LauncherCore& core, const JobPlan& plan, Subscribers& subscribers)
        : core_(core), plan_(plan), subscribers_(subscribers) {}

    bool is_announced() const { return is_announced_; }
    const RangeSet& failed_ranks() const { return failed_ranks_; }

    void review() override {
        is_announced_ = !plan_.settings.is_plain_command;
        if (!is_announced_ || subscribers_.hosts.empty()) return;
        JobDirectory directory =
            directory_from(core_, std::exchange(subscribers_.known_host_names, core_.hosts().size()));
        directory.plans.push_back(without_variables(plan_));
        tell(std::move(directory));
    }

    void rank_failed(RankId rank) override {
        failed_ranks_.add(rank);
        if (is_announced_) tell(RankFailed{plan_.id, rank});
    }

    void ended() override {
        if (std::exchange(is_announced_, false)) tell(JobEnded{plan_.id});
    }

private:
    void tell(const PmixMessage& message) { core_.send_to_each(subscribers_.hosts, std::nullopt, message); }

    LauncherCore& core_;
    const JobPlan& plan_;
    Subscribers& subscribers_;
    bool is_announced_ = false;
    RangeSet failed_ranks_;
};

class PmixDirectory final : public LauncherService {
public:
    explicit PmixDirectory(LauncherCore& core) : core_(core) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        return std::make_unique<JobAnnouncer>(core_, job.plan(), subscribers_);
    }

    void host_lost(HostId host) override {
        subscribers_.hosts.remove({host});
        hosts_with_names_.remove({host});
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::pmix) return;
        const auto message = envelope.open<PmixMessage>();
        if (const auto* request = std::get_if<Subscribe>(&message)) subscribe(envelope.from, request->number);
        if (std::holds_alternative<Unsubscribe>(message)) subscribers_.hosts.remove({envelope.from});
        if (const auto* help = std::get_if<HelpText>(&message)) show_once(*help);
    }

private:
    static constexpr std::size_t most_subjects = 4096;  // Open MPI has about a thousand

    void subscribe(HostId host, std::uint64_t number) {
        if (subscribers_.hosts.empty()) subscribers_.known_host_names = core_.hosts().size();
        subscribers_.hosts.add(host);
        if (names_sent_ == 0) send_names_to_peers_of(host);
        JobDirectory directory = directory_from(core_, hosts_with_names_.contains(host) ? names_sent_ : 0);
        directory.subscription = number;
        std::vector<RankFailed> failures;
        for (const auto& [id, job] : core_.jobs()) {
            const JobAnnouncer& announcer = *job->part<JobAnnouncer>();
            if (!announcer.is_announced()) continue;
            directory.plans.push_back(without_variables(job->plan()));
            for (const RankId rank : announcer.failed_ranks().members()) failures.push_back({id, rank});
        }
        core_.send(host, PmixMessage(std::move(directory)));
        for (const RankFailed& failure : failures) core_.send(host, PmixMessage(failure));
    }

    void send_names_to_peers_of(HostId host) {
        for (const auto& [id, job] : core_.jobs()) {
            const JobPlan& plan = job->plan();
            // The hosts of other jobs may not be listening for PMIx messages.
            if (plan.singleton_port || !job->part<JobAnnouncer>()->is_announced()) continue;
            if (!plan.layout.hosts().contains(host)) continue;
            hosts_with_names_ = plan.layout.hosts();
            names_sent_ = core_.hosts().size();
            return core_.send_to_each(hosts_with_names_, std::nullopt,
                                      PmixMessage(HostNames{directory_from(core_, 0).host_names}));
        }
    }

    void show_once(const HelpText& help) {
        if (shown_.size() == most_subjects) shown_.clear();
        if (shown_.insert(help.subject).second) core_.write_stderr(help.text);
    }

    LauncherCore& core_;
    Subscribers subscribers_;
    RangeSet hosts_with_names_;  ///< those that were sent HostNames
    std::size_t names_sent_ = 0;
    std::unordered_set<std::string> shown_;
};

}  // namespace

std::unique_ptr<LauncherService> make_pmix_directory(LauncherCore& core) {
    return std::make_unique<PmixDirectory>(core);
}

}  // namespace iolaus
