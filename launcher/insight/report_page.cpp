#include "launcher/insight/report_page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "launcher/insight/html_text.hpp"
#include "launcher/insight/report.hpp"
#include "launcher/insight/timeline_svg.hpp"

namespace iolaus::insight {
namespace {

// These keep the page under 2 MB whatever the job, even if every character needs escaping.
constexpr std::size_t most_page_findings = 40;
constexpr std::size_t longest_page_block = 30'000;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 960px; margin: 24px auto; padding: 0 16px; }
h1 { font: bold 18px ui-monospace, monospace; margin: 0; max-height: 5em; overflow: auto; }
h1, li { overflow-wrap: anywhere; }
h2 { font-size: 17px; margin: 22px 0 8px; }
p { margin: 6px 0; }
ul { list-style: none; margin: 0; padding: 0; }
li { border-left: 4px solid #c8401a; background: #8881; margin: 6px 0; padding: 6px 10px; }
pre { font-size: 12px; overflow-x: auto; }
svg { width: 100%; font-size: 12px; fill: currentColor; shape-rendering: crispEdges; }
.legend span { margin-right: 12px; white-space: nowrap; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; }
.note { opacity: 0.7; font-size: 13px; }
</style>
)";

std::string summary_html(const JobUsage& usage, int status, const JobOrigin& origin) {
    std::string text = fmt::format("{}, {}, status {}. Started at {} by {}", usage.describe_size(),
                                   show_seconds(usage.wall), status, origin.start_time, origin.user);
    if (!origin.batch_job.empty()) text += ", in batch job " + origin.batch_job;
    return "<p>" + html_text(text) + ".</p>\n";
}

std::string findings_html(const JobUsage& usage, const std::vector<Finding>& findings) {
    if (findings.empty()) return "<p>No findings.</p>\n";
    std::string html = "<ul>\n";
    for (const Finding& finding : std::span(findings).first(std::min(findings.size(), most_page_findings))) {
        std::string kind(finding.kind);
        std::replace(kind.begin(), kind.end(), '_', ' ');
        html += fmt::format("<li><b>{}:</b> {}</li>\n", kind, html_text(finding.message));
    }
    html += "</ul>\n";
    if (findings.size() > most_page_findings)
        html += fmt::format("<p>And {} more, which --report-json lists.</p>\n",
                            findings.size() - most_page_findings);
    std::vector<std::string> positions;
    for (const HangExplanation& hang : usage.hangs)
        positions.insert(positions.end(), hang.positions.begin(), hang.positions.end());
    if (!positions.empty()) html += "<pre>" + html_text(join(positions, "\n"), longest_page_block) + "</pre>\n";
    return html;
}

}  // namespace

std::string report_page(const JobUsage& usage, const std::vector<Finding>& findings, int status,
                        const JobOrigin& origin, const JobTimeline& timeline) {
    std::string page(page_head);
    page += "<title>Iolaus report: " + html_text(usage.command, 80) + "</title>\n";
    page += "<h1>" + html_text(usage.command) + "</h1>\n" + summary_html(usage, status, origin);
    page += "<h2>Findings</h2>\n" + findings_html(usage, findings);
    page += "<h2>Timeline</h2>\n" + timeline_figure(usage, findings, timeline);
    page +=
        "<h2>Figures</h2>\n<pre>" + html_text(figures_text(usage, Bars::none), longest_page_block) + "</pre>\n";
    return page + "</html>\n";
}

}  // namespace iolaus::insight
