// Answers mpiexec's queries about this host's ranks. Without queries, its only cost to a job is reading the
// count of out-of-memory kills before the job starts.
#include "base/affinity.hpp"
#include "base/worker.hpp"
#include "proxy/host_job.hpp"
#include "proxy/insight/cgroup_events.hpp"
#include "proxy/insight/crash_watch.hpp"
#include "proxy/insight/host_profiler.hpp"
#include "proxy/insight/job_mpi_watch.hpp"
#include "proxy/insight/stack_requests.hpp"
#include "proxy/insight/timeline_recorder.hpp"
#include "proxy/insight/usage_sampler.hpp"
#include "proxy/services.hpp"

namespace iolaus::insight {
namespace {

constexpr std::string_view killed_for_memory = "out of memory";

class InsightService final : public ProxyService {
public:
    explicit InsightService(ProxyCore& core)
        : core_(core), during_checks_(core.loop(), [this] { start_counting(); }), tracer_(core.loop()) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        during_checks_.start(Duration::zero());  // The loop is idle while the worker thread checks the job.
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
        // A rank may run, and be asked about, before the worker thread has finished starting the others.
        for (const auto& [id, job] : core_.jobs()) job->note_started_ranks();
        const auto message = envelope.open<InsightMessage>();
        if (const auto* ask = std::get_if<AskUsage>(&message)) send_usage(ask->request, all_jobs());
        if (const auto* ask = std::get_if<AskStacks>(&message)) stack_requests_.ask(ask->request);
        if (const auto* ask = std::get_if<AskProfile>(&message)) profiler().ask(ask->request);
    }

private:
    class Part final : public HostJobPart {
    public:
        Part(InsightService& service, HostJob& job)
            : service_(service), job_(job), mpi_(service.core_.loop(), job) {}

        JobMpiWatch& mpi() { return mpi_; }

        void setup_rank(LocalRank& /*rank*/, RankLaunch& launch) override {
            service_.start_counting();
            if (crashes_) crashes_->setup_rank(launch);
        }
        void started() override {
            if (service_.core_.settings().sample_usage) service_.sampler().sample_continually();
            mpi_.start([this]() -> UsageSampler& { return service_.sampler(); });
        }
        void initialised(LocalRank& /*rank*/) override { mpi_.sample_quickly(); }
        void exited(LocalRank& rank) override {
            mpi_.exited(rank);
            if (crashes_) crashes_->exited(rank);
            if (service_.memory_kills_ && service_.memory_kills_->claim(rank.exit->wait_status))
                rank.cause_of_death = killed_for_memory;
        }
        void reaped() override { mpi_.reaped(); }
        void receive(const Envelope& envelope) override {
            mpi_.receive(envelope);
            if (envelope.topic != Topic::insight) return;
            const auto message = envelope.open<InsightMessage>();
            if (const auto* wanted = std::get_if<StartWatching>(&message)) start_watching(*wanted);
        }
        void ended() override {
            if (timeline_) service_.core_.send(the_launcher, InsightMessage(timeline_->finish()));
            if (service_.core_.settings().sample_usage) service_.send_usage(final_usage, {&job_});
            if (service_.sampler_) service_.sampler_->forget(job_);
        }

    private:
        void start_watching(const StartWatching& wanted) {
            if (wanted.crashes) crashes_.emplace(service_.core_, job_, service_.tracer_);
            if (!wanted.timeline) return;
            timeline_.emplace(service_.core_.loop(), job_, [this] {
                service_.sampler().sample_all();
                return service_.ranks_usage(job_);
            });
        }

        InsightService& service_;
        HostJob& job_;
        JobMpiWatch mpi_;
        std::optional<CrashWatch> crashes_;
        std::optional<TimelineRecorder> timeline_;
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

    HostProfiler& profiler() {
        if (profiler_) return *profiler_;
        const auto send = [this](const HostProfile& profile) {
            core_.send(the_launcher, InsightMessage(profile));
        };
        return profiler_.emplace(
            core_.loop(), tracer_,
            HostProfiler::Callbacks{.measure = [this] { return measure(all_jobs()); }, .send = send});
    }

    /// As of the last sample.
    std::vector<RankUsage> ranks_usage(const HostJob& job) {
        std::vector<RankUsage> ranks;
        for (const LocalRank& rank : job.ranks) {
            ranks.push_back(sampler().usage_of(rank));
            job.part<Part>()->mpi().fill(rank, ranks.back());
            ranks.back().out_of_memory = rank.cause_of_death == killed_for_memory;
        }
        return ranks;
    }

    HostUsage measure(const std::vector<const HostJob*>& jobs) {
        sampler().sample_all();
        HostUsage usage{.cpus = affinity_of(0)};
        for (const HostJob* job : jobs) {
            job->part<Part>()->mpi().sample_quickly();
            for (RankUsage& rank : ranks_usage(*job)) usage.ranks.push_back(std::move(rank));
        }
        if (throttle_) usage.throttling = throttle_->so_far();
        if (memory_kills_) {
            usage.memory_limit = memory_kills_->limit();
            usage.other_memory_kills = memory_kills_->unclaimed();
        }
        usage.proxy = OwnUsage::of_this_process();
        return usage;
    }

    void send_usage(std::uint32_t request, const std::vector<const HostJob*>& jobs) {
        HostUsage usage = measure(jobs);
        usage.request = request;
        core_.send(the_launcher, InsightMessage(std::move(usage)));
    }

    ProxyCore& core_;
    std::optional<MemoryKills> memory_kills_;
    std::optional<CpuThrottle> throttle_;
    std::optional<UsageSampler> sampler_;
    Timer during_checks_;
    Worker tracer_;
    StackRequests stack_requests_{core_, tracer_};
    std::optional<HostProfiler> profiler_;
};

}  // namespace
}  // namespace iolaus::insight

namespace iolaus {

std::unique_ptr<ProxyService> make_insight_service(ProxyCore& core) {
    return std::make_unique<insight::InsightService>(core);
}

}  // namespace iolaus
