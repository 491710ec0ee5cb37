// Turns the hosts' placement reports into one warning or refusal, and into the listings that were asked for.
#include <unistd.h>

#include <cstdlib>

#include "iofwd/terminal.hpp"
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

class PlacementReview final : public LauncherService {
public:
    explicit PlacementReview(LauncherCore& core) : core_(core) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::placement) return;
        const auto report = std::get<PlacementReport>(envelope.open<PlacementMessage>());
        summaries_[report.job].add(envelope.from, report);
        if (!report.bindings.empty()) print_bindings(envelope.from, report);
    }

    void review(const JobPlan& plan) override {
        const auto entry = summaries_.extract(plan.id);
        if (!entry) return;
        const placement::JobSummary& summary = entry.mapped();
        if (plan.placement.show_map) print_map(summary, plan.layout);
        const bool refuses = plan.placement.oversubscribe == Oversubscribe::refuse;
        if (const auto message = summary.oversubscription(core_.hosts(), refuses)) {
            if (refuses) throw Error(*message);
            core_.say(*message);
        }
        for (const std::string& notice : summary.notices(core_.hosts())) core_.say(notice);
    }

private:
    /// A line for each rank is not kept until the review: there may be a million.
    void print_bindings(HostId host, const PlacementReport& report) {
        const PlacementRequest& request = core_.options().placement;
        if (request.print_masks) core_.write_stdout(placement::list_masks(report));
        if (request.report_bindings)
            core_.write_stderr(placement::list_bindings(report, core_.hosts().at(host).name));
    }

    /// In a real run, stdout belongs to the ranks.
    void print_map(const placement::JobSummary& summary, const RankLayout& layout) {
        const bool is_answer = core_.options().dry_run;
        const placement::ChartStyle style = chart_style_for(is_answer ? STDOUT_FILENO : STDERR_FILENO);
        const std::string map = placement::draw_job_map(summary, layout, core_.hosts(), style);
        is_answer ? core_.write_stdout(map) : core_.write_stderr(map);
    }

    LauncherCore& core_;
    std::map<JobId, placement::JobSummary> summaries_;
};

}  // namespace

std::unique_ptr<LauncherService> make_placement_review(LauncherCore& core) {
    return std::make_unique<PlacementReview>(core);
}

}  // namespace iolaus
