#include "launcher/insight/report_writer.hpp"

#include <unistd.h>

#include "launcher/insight/json.hpp"
#include "launcher/insight/report.hpp"
#include "launcher/insight/report_page.hpp"

namespace iolaus::insight {

ReportWriter::ReportWriter(LauncherCore& core) : core_(core) {
    const Options& options = core.options();
    if (!options.report_json.empty()) json_file_.emplace(options.report_json);
    if (!options.report_html.empty()) html_file_.emplace(options.report_html);
    if (html_file_ && options.report_html == options.report_json)
        fail("--report-json and --report-html both name {}; give each a file of its own", options.report_html);
}

void ReportWriter::write(const JobUsage& usage, int status) {
    const std::vector<Finding> findings = find_problems(usage);
    if (core_.options().report)
        core_.write_stderr(report_text(usage, findings, status, bars_for(STDERR_FILENO)));
    if (!json_file_ && !html_file_) return;

    const JobOrigin origin = JobOrigin::of_this_process(usage.wall);
    const auto write_page = [&] {
        if (html_file_) html_file_->write(report_page(usage, findings, status, origin, timeline_));
    };
    try {
        if (json_file_) json_file_->write(report_json(usage, findings, status, origin));
    } catch (const Error&) {
        write_page();
        throw;
    }
    write_page();
}

}  // namespace iolaus::insight
