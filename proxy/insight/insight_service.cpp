// Answers mpiexec's questions about this host's ranks. A job that asks none pays for one thing:
// a look at the count of out-of-memory kills before it starts.
#include "base/affinity.hpp"
#include "base/worker.hpp"
#include "proxy/host_job.hpp"
#include "proxy/insight/cgroup_events.hpp"
#include "proxy/insight/job_mpi_watch.hpp"
#include "proxy/insight/stack_snapshot.hpp"
#include "proxy/insight/usage_sampler.hpp"
#include "proxy/services.hpp"

namespace iolaus::insight {
namespace {

constexpr std::string_view killed_for_memory = "out of memory";

class InsightService final : public ProxyService {
public:
    explicit InsightService(ProxyCore& core)
        : core_(core), awaiting_start_(core.loop(), [this] { start_counting(); }), tracer_(core.loop()) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        // The files are read on the loop's next turn, while the worker thread checks the job.
        awaiting_start_.start(Duration::zero());
        return std::make_unique<Part>(*this, job);
    }

    void before_reaping(pid_t pid) override {
        if (sampler_ || core_.settings().sample_usage) sampler().before_reaping(pid);
    }

    void finish() override {
        if (core_.settings().sample_usage) send_usage(final_usage, {});
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::insight) return;
        const auto message = envelope.open<InsightMessage>();
        if (const auto* ask = std::get_if<AskUsage>(&message)) send_usage(ask->request, all_jobs());
        if (const auto* ask = std::get_if<AskStacks>(&message)) gather_stacks(ask->request);
    }

private:
    class Part final : public HostJobPart {
    public:
        Part(InsightService& service, HostJob& job)
            : service_(service), job_(job), mpi_(service.core_.loop(), job) {}

        JobMpiWatch& mpi() { return mpi_; }

        void setup_rank(LocalRank& /*rank*/, RankLaunch& /*launch*/) override { service_.start_counting(); }
        void started() override {
            if (service_.core_.settings().sample_usage) service_.sampler().sample_continually();
            mpi_.start([this]() -> UsageSampler& { return service_.sampler(); });
        }
        void initialised(LocalRank& /*rank*/) override { mpi_.sample_quickly(); }
        void exited(LocalRank& rank) override {
            mpi_.exited(rank);
            if (service_.memory_kills_ && service_.memory_kills_->claim(rank.exit->wait_status))
                rank.cause_of_death = killed_for_memory;
        }
        void reaped() override { mpi_.reaped(); }
        void receive(const Envelope& envelope) override { mpi_.receive(envelope); }
        void ended() override {
            if (service_.core_.settings().sample_usage) service_.send_usage(final_usage, {&job_});
            if (service_.sampler_) service_.sampler_->forget(job_);
        }

    private:
        InsightService& service_;
        HostJob& job_;
        JobMpiWatch mpi_;
    };

    void start_counting() {
        if (!memory_kills_) memory_kills_.emplace(Cgroups::of_this_process());
        if (core_.settings().sample_usage && !throttle_) throttle_.emplace(Cgroups::of_this_process());
    }

    UsageSampler& sampler() { return sampler_ ? *sampler_ : sampler_.emplace(core_); }

    std::vector<const HostJob*> all_jobs() const {
        std::vector<const HostJob*> jobs;
        for (const auto& [id, job] : core_.jobs()) jobs.push_back(job.get());
        return jobs;
    }

    void send_usage(std::uint32_t request, const std::vector<const HostJob*>& jobs) {
        sampler().sample_all();
        HostUsage usage{.request = request, .cpus = affinity_of(0)};
        for (const HostJob* job : jobs) {
            JobMpiWatch& mpi = job->part<Part>()->mpi();
            mpi.sample_quickly();
            for (const LocalRank& rank : job->ranks) {
                usage.ranks.push_back(sampler().usage_of(rank));
                mpi.fill(rank, usage.ranks.back());
                usage.ranks.back().out_of_memory = rank.cause_of_death == killed_for_memory;
            }
        }
        if (throttle_) usage.throttling = throttle_->so_far();
        if (memory_kills_) {
            usage.memory_limit = memory_kills_->limit();
            usage.other_memory_kills = memory_kills_->unclaimed();
        }
        usage.proxy = OwnUsage::of_this_process();
        core_.send(the_launcher, InsightMessage(std::move(usage)));
    }

    /// Requests that arrive during a snapshot share it.
    void gather_stacks(std::uint32_t request) {
        constexpr std::size_t most_waiting = 64;  // mpiexec gives up on the others by itself
        if (stack_requests_.size() < most_waiting) stack_requests_.push_back(request);
        if (stack_requests_.size() > 1) return;
        const auto groups = std::make_shared<StackGroups>();
        std::vector<TracedRank> running;
        for (const auto& [id, job] : core_.jobs()) {
            for (const LocalRank& rank : job->ranks) {
                if (rank.running()) {
                    running.push_back({.job = id, .rank = rank.id, .pid = rank.pid});
                } else {
                    const std::string fate =
                        rank.exit ? describe_wait_status(rank.exit->wait_status) : "has not started";
                    (*groups)[{.job = id, .frames = {"(" + fate + ")"}}].add(rank.id);
                }
            }
        }
        if (running.empty()) return send_stacks(*groups);
        try {
            tracer_.run([groups, running] { groups->merge(snapshot_stacks(running)); },
                        [this, groups] { send_stacks(*groups); });
        } catch (const Error& error) {  // no thread to be had, which must not end the job
            add_failure(*groups, running, error.what());
            send_stacks(*groups);
        }
    }

    void send_stacks(const StackGroups& groups) {
        for (const std::uint32_t request : std::exchange(stack_requests_, {})) {
            core_.send(the_launcher, InsightMessage(HostStacks{.request = request, .groups = groups}));
        }
    }

    ProxyCore& core_;
    std::optional<MemoryKills> memory_kills_;
    std::optional<CpuThrottle> throttle_;
    std::optional<UsageSampler> sampler_;
    std::vector<std::uint32_t> stack_requests_;
    Timer awaiting_start_;
    Worker tracer_;
};

}  // namespace
}  // namespace iolaus::insight

namespace iolaus {

std::unique_ptr<ProxyService> make_insight_service(ProxyCore& core) {
    return std::make_unique<insight::InsightService>(core);
}

}  // namespace iolaus
