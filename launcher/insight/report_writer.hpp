// Puts the report where --report, --report-json and --report-html ask for it.
#pragma once

#include "launcher/insight/job_timeline.hpp"
#include "launcher/insight/job_usage.hpp"
#include "launcher/insight/report_file.hpp"
#include "launcher/service.hpp"

namespace iolaus::insight {

class ReportWriter {
public:
    /// Throws Error if a file cannot be written, so that a long job does not end without its report.
    explicit ReportWriter(LauncherCore& core);

    JobTimeline& timeline() { return timeline_; }
    /// Throws Error if a file cannot be written, after trying the other.
    void write(const JobUsage& usage, int status);

private:
    LauncherCore& core_;
    std::optional<ReportFile> json_file_;
    std::optional<ReportFile> html_file_;
    JobTimeline timeline_;
};

}  // namespace iolaus::insight
