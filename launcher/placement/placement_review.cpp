// Turns the hosts' placement reports into one warning or refusal, and into the listings that were asked for.
#include <unistd.h>

#include <cstdlib>

#include "iofwd/terminal.hpp"
#include "launcher/job.hpp"
#include "launcher/placement/listings.hpp"
#include "launcher/services.hpp"

namespace iolaus {
namespace {

placement::ChartStyle chart_style_for(int fd) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value != nullptr ? value : "");
    };
    placement::ChartStyle style;
    if (isatty(fd) == 0) return style;
    if (const WindowSize size = window_size(fd); size.columns > 0) style.columns = size.columns;
    style.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
    return style;
}

class JobReview final : public JobPart {
public:
    JobReview(LauncherCore& core, const JobPlan& plan) : core_(core), plan_(plan) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::placement) return;
        const auto report = std::get<PlacementReport>(envelope.open<PlacementMessage>());
        if (!summary_) summary_.emplace();
        summary_->add(envelope.from, report);
        if (!report.bindings.empty()) print_bindings(envelope.from, report);
    }

    void review() override {
        if (!summary_) return;
        const placement::JobSummary summary = *std::exchange(summary_, std::nullopt);
        if (plan_.placement.show_map) print_map(summary, plan_.layout);
        const bool refuses = plan_.placement.oversubscribe == Oversubscribe::refuse;
        if (const auto message = summary.oversubscription(core_.hosts(), refuses)) {
            if (refuses) throw Error(*message);
            core_.say(*message);
        }
        for (const std::string& notice : summary.notices(core_.hosts())) core_.say(notice);
    }

private:
    /// These lines are printed at once, since a million ranks' lines would be too many to keep.
    void print_bindings(HostId host, const PlacementReport& report) {
        const PlacementRequest& request = plan_.placement;
        if (request.print_masks) core_.write_stdout(placement::list_masks(report));
        if (request.report_bindings)
            core_.write_stderr(placement::list_bindings(report, plan_, core_.hosts().at(host).name));
    }

    /// In a real run, stdout belongs to the ranks.
    void print_map(const placement::JobSummary& summary, const RankLayout& layout) {
        const bool is_dry_run = core_.options().dry_run;
        const placement::ChartStyle style = chart_style_for(is_dry_run ? STDOUT_FILENO : STDERR_FILENO);
        const std::string map = placement::draw_job_map(summary, layout, core_.hosts(), style);
        is_dry_run ? core_.write_stdout(map) : core_.write_stderr(map);
    }

    LauncherCore& core_;
    const JobPlan& plan_;
    std::optional<placement::JobSummary> summary_;  ///< none until a host has something to report
};

class PlacementReview final : public LauncherService {
public:
    explicit PlacementReview(LauncherCore& core) : core_(core) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        return std::make_unique<JobReview>(core_, job.plan());
    }

private:
    LauncherCore& core_;
};

}  // namespace

std::unique_ptr<LauncherService> make_placement_review(LauncherCore& core) {
    return std::make_unique<PlacementReview>(core);
}

}  // namespace iolaus
