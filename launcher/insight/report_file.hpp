// The file of --report-json.
#pragma once

#include <string>
#include <string_view>

namespace iolaus::insight {

/// Throws Error unless the file could be written, so that a long job does not end without its report.
void check_report_file(const std::string& path);

/// A reader sees the old file or the whole new one. A pipe, a device, or the file that
/// our stdout or stderr goes to, is added to instead. Throws Error.
void write_report_file(const std::string& path, std::string_view text);

}  // namespace iolaus::insight
