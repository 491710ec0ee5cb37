// The file that a report is written to, such as that of --report-json.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace iolaus::insight {

/// Where the path leads is decided when the job starts. A symbolic link that is there then is followed. One
/// that appears during the job may be another user's, and is never followed.
class ReportFile {
public:
    /// Throws Error unless the file could be written, so that a long job does not end without its report.
    explicit ReportFile(std::string path);

    /// A reader sees the old file or the whole new one. A pipe, a device, or the file that our stdout or stderr
    /// goes to, is appended to instead. Throws Error.
    void write(std::string_view text) const;

private:
    void append_to_special_file(std::string_view text) const;
    void replace_regular_file(std::string_view text) const;
    [[noreturn]] void fail_to_write(int error) const;

    std::string path_;
    int own_stream_ = -1;  ///< stdout or stderr, if the path leads to the same file
    std::string target_;  ///< the regular file's path after following links; empty for a pipe or device
    struct stat original_ {};  ///< of the pipe or device, or else of the target's directory
    std::string directory_name_;  ///< the absolute path of that directory, without links
};

}  // namespace iolaus::insight
