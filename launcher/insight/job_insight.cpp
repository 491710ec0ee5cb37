// mpiexec's part in --report, --stacks, --hang-timeout and the iolaus command.

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "launcher/insight/allocation_timer.hpp"
#include "launcher/insight/control_server.hpp"
#include "launcher/insight/crash_printer.hpp"
#include "launcher/insight/hang_monitor.hpp"
#include "launcher/insight/json.hpp"
#include "launcher/insight/pending_queries.hpp"
#include "launcher/insight/report_writer.hpp"
#include "launcher/insight/stacks_text.hpp"
#include "launcher/insight/why.hpp"
#include "launcher/job.hpp"
#include "launcher/services.hpp"
#include "launcher/wait/wait_mode.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus::insight {
namespace {

/// A batch system's own limit may follow soon after ours.
constexpr std::chrono::seconds timeout_at_time_limit(10);
constexpr std::size_t most_queries = 64;
constexpr std::uint32_t most_unapproved_ranks = 100'000;

std::string command_of(const Options& options) {
    std::vector<std::string> words;
    for (const BlockOptions& block : options.blocks) {
        if (!words.empty()) words.emplace_back(":");
        for (const std::string& argument : block.app.arguments) words.push_back(shell_quote(argument));
    }
    return join(words, " ");
}

/// A spawned job's ranks are shown only once it is approved. The first job's are shown even if it is refused,
/// unless there are so many that a mistyped -n would fill the memory with empty rows.
bool is_shown(const Job& job) {
    return job.was_approved() || (!job.plan().parent && job.plan().size() <= most_unapproved_ranks);
}

class JobInsight final : public LauncherService {
public:
    explicit JobInsight(LauncherCore& core)
        : core_(core),
          report_(core),
          queries_(core.loop()),
          hangs_(core, command_of(core.options()),
                 [this](const auto& deliver) { gather_stacks(timeout_at_time_limit, deliver); }),
          control_(core, [this](std::string_view request, const auto& respond) { serve(request, respond); }) {
        if (core.options().stacks)
            allocation_timer_.emplace(core, [this](std::chrono::seconds left) { allocation_is_ending(left); });
    }

    std::unique_ptr<JobPart> attach(Job& job) override {
        struct Part final : JobPart {
            Part(JobInsight& its_service, Job& its_job) : service(its_service), job(its_job) {}
            void review() override {
                service.control_.extend_to_new_hosts();
                const Options& options = service.core_.options();
                const StartWatching wanted{.crashes = options.stacks, .timeline = !options.report_html.empty()};
                if (wanted.crashes || wanted.timeline) job.send(InsightMessage(wanted));
                if (service.changed_wait_mode_)
                    job.send(WaitMessage(SetWaitMode{.mode = *service.changed_wait_mode_}));
            }
            void receive(const Envelope& envelope) override { service.hangs_.receive(job, envelope); }
            void ended() override {
                service.hangs_.job_ended(job);
                if (!service.core_.options().settings.sample_usage || !is_shown(job)) return;
                // An attempt that could not reach a host is planned again under the same id.
                if (!service.ended_plans_.empty() && service.ended_plans_.back().id == job.plan().id)
                    service.ended_plans_.pop_back();
                service.ended_plans_.push_back({.id = job.plan().id, .layout = job.plan().layout});
            }
            JobInsight& service;
            Job& job;
        };
        hangs_.add_job(job);
        if (core_.options().stacks) job.attach(std::make_unique<CrashPrinter>(core_, job.plan()));
        return std::make_unique<Part>(*this, job);
    }

    void time_is_up(const Callback& proceed) override {
        if (!core_.options().stacks) return proceed();
        gather_stacks(timeout_at_time_limit, [this, proceed](const std::string& text) {
            core_.write_stderr("mpiexec: stacks at the time limit:\n" + text);
            proceed();
        });
    }

    void host_lost(HostId host) override {
        queries_.host_lost(host);
        hangs_.host_lost(host);
    }

    void conclude(int status) override {
        const Options& options = core_.options();
        if (options.dry_run || !options.settings.sample_usage) return;
        std::vector<const JobPlan*> plans;
        for (const JobPlan& plan : ended_plans_) plans.push_back(&plan);
        std::sort(plans.begin(), plans.end(),
                  [](const JobPlan* one, const JobPlan* other) { return one->id < other->id; });
        report_.write(usage_from(plans, std::move(final_usage_)), status);
    }

    void receive(const Envelope& envelope) override {
        control_.receive(envelope);
        if (envelope.topic == Topic::wait) {
            const auto message = envelope.open<WaitMessage>();
            if (const auto* set = std::get_if<WaitModeSet>(&message))
                queries_.answered(set->request, envelope.from);
        } else if (envelope.topic == Topic::insight) {
            auto message = envelope.open<InsightMessage>();
            if (auto* usage = std::get_if<HostUsage>(&message)) take_usage(envelope.from, *usage);
            if (const auto* stacks = std::get_if<HostStacks>(&message)) take_stacks(envelope.from, *stacks);
            if (auto* profile = std::get_if<HostProfile>(&message)) take_profile(envelope.from, *profile);
            if (auto* timeline = std::get_if<HostTimeline>(&message))
                report_.timeline().add(std::move(*timeline), age());
        }
    }

private:
    using Respond = ControlServer::Respond;

    void serve(std::string_view request, const Respond& respond) {
        constexpr std::string_view wait = "wait ";
        if (queries_.size() >= most_queries) fail("it has too many questions to answer; try again");
        if (request == "usage") return gather_usage(respond);
        if (request == "stacks") return gather_stacks(stacks_timeout, respond);
        if (request == "why" || request == "why json") return gather_profiles(request != "why", respond);
        if (request.starts_with(wait))
            return set_wait_mode(wait_mode_named(request.substr(wait.size())), respond);
        fail("it does not understand the request");
    }

    template <typename Messages>
    void ask_hosts(const Messages& request) {
        if (!core_.live_hosts().empty()) core_.send(all_hosts, request);
    }

    void gather_usage(const Respond& respond) {
        const auto done = [this, respond](Answers& answers) {
            respond(usage_from(running_plans(), std::move(answers.usage)));
        };
        ask_hosts(InsightMessage(AskUsage{queries_.open(core_.live_hosts(), usage_timeout, done)}));
    }

    void take_usage(HostId host, HostUsage& usage) {
        if (usage.request == final_usage) {
            // A host sends the figures of each job as it ends, and its own each time.
            std::vector<RankUsage> ranks = std::move(final_usage_[host].ranks);
            ranks.insert(ranks.end(), usage.ranks.begin(), usage.ranks.end());
            usage.ranks = std::move(ranks);
            final_usage_[host] = std::move(usage);
        } else {
            queries_.answered(usage.request, host,
                              [&](Answers& answers) { answers.usage[host] = std::move(usage); });
        }
    }

    std::vector<const JobPlan*> running_plans() const {
        std::vector<const JobPlan*> shown;
        for (const auto& [id, job] : core_.jobs()) {
            if (is_shown(*job)) shown.push_back(&job->plan());
        }
        return shown;
    }

    OptionsInUse options_in_use() const {
        const Options& options = core_.options();
        return {.sleeps = changed_wait_mode_.value_or(options.settings.wait) == WaitMode::sleep,
                .binds_automatically = options.placement.bind_to == "auto",
                .has_output_directory = !options.settings.output.directory.empty()};
    }

    double age() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

    JobUsage usage_from(const std::vector<const JobPlan*>& plans, std::map<HostId, HostUsage> answers) const {
        JobUsage usage{.pid = getpid(),
                       .command = command_of(core_.options()),
                       .wall = age(),
                       .launcher = OwnUsage::of_this_process(),
                       .options = options_in_use(),
                       .hangs = hangs_.explanations()};
        for (const Host& host : core_.hosts()) usage.host_names.push_back(host.name);
        usage.gather(plans, std::move(answers));
        return usage;
    }

    void gather_stacks(Duration timeout, const std::function<void(const std::string&)>& deliver) {
        const auto done = [this, deliver](Answers& answers) {
            deliver(stacks_text(std::move(answers.stacks), running_plans(), core_.hosts()));
        };
        ask_hosts(InsightMessage(AskStacks{queries_.open(core_.live_hosts(), timeout, done)}));
    }

    void take_stacks(HostId host, const HostStacks& stacks) {
        queries_.answered(stacks.request, host, [&](Answers& answers) {
            for (const auto& [stack, ranks] : stacks.groups) answers.stacks[stack].add(ranks);
        });
    }

    void allocation_is_ending(std::chrono::seconds left) {
        gather_stacks(stacks_timeout, [this, left](const std::string& text) {
            if (text.empty()) return;
            core_.write_stderr(
                fmt::format("mpiexec: stacks {} s before the allocation ends:\n{}", left.count(), text));
        });
    }

    void gather_profiles(bool as_json, const Respond& respond) {
        const auto done = [this, as_json, respond](Answers& answers) {
            JobUsage usage = usage_from(running_plans(), take_profiled_usage(answers.profiles));
            if (usage.ranks.empty()) return respond(Refusal{"its ranks ended while they were watched"});
            const std::vector<Finding> findings = diagnose_watch(usage, answers.profiles, core_.hosts());
            if (as_json) return respond(why_json(usage, findings));
            const std::string text = why_text(usage, findings);
            if (usage.hangs.empty()) return respond(text);
            gather_stacks(stacks_timeout,
                          [text, respond](const std::string& stacks) { respond(text + "\n" + stacks); });
        };
        ask_hosts(InsightMessage(AskProfile{queries_.open(core_.live_hosts(), profile_timeout, done)}));
    }

    void take_profile(HostId host, HostProfile& profile) {
        queries_.answered(profile.request, host,
                          [&](Answers& answers) { answers.profiles[host] = std::move(profile); });
    }

    void set_wait_mode(WaitMode mode, const Respond& respond) {
        if (!preloads_library(core_.options().settings, core_.options().settings)) {
            fail(
                "its ranks cannot change how they wait: it was not started with --wait=yield or --wait=sleep, "
                "nor with --report or --hang-timeout");
        }
        changed_wait_mode_ = mode;
        const auto done = [this, respond](Answers& answers) {
            if (answers.awaited.empty()) return respond(std::string());
            respond(Refusal{name_hosts(answers.awaited, core_.hosts()) + " did not confirm the new mode"});
        };
        const std::uint32_t request = queries_.open(core_.live_hosts(), wait_mode_timeout, done);
        ask_hosts(WaitMessage(SetWaitMode{.mode = mode, .request = request}));
    }

    LauncherCore& core_;
    Clock::time_point began_ = Clock::now();
    std::vector<JobPlan> ended_plans_;  ///< only for a report, and only what it needs of them
    std::map<HostId, HostUsage> final_usage_;
    std::optional<WaitMode> changed_wait_mode_;
    std::optional<AllocationTimer> allocation_timer_;
    ReportWriter report_;
    PendingQueries queries_;
    HangMonitor hangs_;
    ControlServer control_;
};

}  // namespace
}  // namespace iolaus::insight

namespace iolaus {

std::unique_ptr<LauncherService> make_job_insight(LauncherCore& core) {
    return std::make_unique<insight::JobInsight>(core);
}

}  // namespace iolaus
