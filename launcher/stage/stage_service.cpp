// --stage, --stage-in and --stage-out. Hosts keep their files for the whole launch, through spawns and
// restarts.
#include "launcher/services.hpp"
#include "launcher/stage/stage_in.hpp"
#include "launcher/stage/stage_out.hpp"

namespace iolaus::stage {
namespace {

class StagedJob final : public JobPart {
public:
    StagedJob(Job& job, StageIn& in, StageOut* out) : job_(job), in_(in), out_(out) { in_.add(job); }

    bool holds_checks() const override { return in_.is_pending(job_); }

    void review() override {
        if (out_ == nullptr) return;
        for (const HostId host : job_.hosts().members()) out_->expect(host, in_.directories().at(host));
    }

    void ended() override { in_.remove(job_); }

private:
    Job& job_;
    StageIn& in_;
    StageOut* out_;
};

class LauncherStageService final : public LauncherService {
public:
    explicit LauncherStageService(LauncherCore& core)
        : has_results_(!core.options().stage.results.empty() && !core.options().dry_run),
          progress_(core),
          in_(core, progress_),
          out_(core, progress_) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        if (!job.plan().parent) out_.begin_attempt();
        return std::make_unique<StagedJob>(job, in_, has_results_ ? &out_ : nullptr);
    }

    void host_joined(HostId /*host*/) override { in_.host_joined(); }

    void host_lost(HostId host) override {
        in_.host_lost(host);
        out_.host_lost(host);
    }

    void interrupted_again() override { out_.abandon("mpiexec was interrupted"); }

    void conclude(int /*status*/) override {
        try {
            out_.conclude();
        } catch (const Error& error) {
            throw OverridingError(error.what());
        }
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic == Topic::file_data) return out_.receive(envelope.from, envelope);
        if (envelope.topic != Topic::stage) return;
        const auto report = envelope.open<Report>();
        in_.receive(envelope.from, report);
        out_.receive(envelope.from, report);
    }

private:
    bool has_results_;
    ProgressLine progress_;
    StageIn in_;
    StageOut out_;
};

class NoStaging final : public LauncherService {};

}  // namespace
}  // namespace iolaus::stage

namespace iolaus {

std::unique_ptr<LauncherService> make_stage_launcher(LauncherCore& core) {
    const StageRequest& request = core.options().stage;
    if (!request.programs && request.inputs.empty() && request.results.empty())
        return std::make_unique<stage::NoStaging>();
    return std::make_unique<stage::LauncherStageService>(core);
}

}  // namespace iolaus
