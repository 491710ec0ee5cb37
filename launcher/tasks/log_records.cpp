#include "launcher/tasks/log_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace iolaus::tasks {
namespace {

using nlohmann::json;

/// Bytes that are not UTF-8 become U+FFFD.
std::string json_string(const std::string& text) {
    return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

double seconds_since_epoch(WallTime time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

std::string from_hex(std::string_view hex) {
    std::string bytes;
    for (std::size_t at = 0; at + 1 < hex.size(); at += 2) {
        unsigned char byte = 0;
        std::from_chars(&hex[at], &hex[at] + 2, byte, 16);
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

}  // namespace

std::string format_record(const RunRecord& run) {
    return fmt::format(R"({{"version":{},"file":{},"resume":{},"start":{:.3f}}})", run.version,
                       json_string(run.file), run.resumes, seconds_since_epoch(run.start)) +
           '\n';
}

std::string format_record(const AttemptRecord& record) {
    const std::string command = json_string(record.task.command);
    std::vector<std::string> hosts;
    for (const std::string& host : record.hosts) hosts.push_back(json_string(host));
    std::string text = fmt::format(
        R"({{"line":{},"command":{},"attempt":{},"status":{},"hosts":[{}],"start":{:.3f},"wall_seconds":{:.4f},)"
        R"("cpu_seconds":{:.4f},"max_rss_bytes":{})",
        record.task.line, command, record.attempt, record.status, join(hosts, ","),
        seconds_since_epoch(record.start), record.wall_seconds, record.cpu_seconds, record.max_rss_bytes);
    // JSON cannot hold a command in another encoding, and --resume must still tell it from similar ones.
    if (command.find("\ufffd") != std::string::npos)
        text += fmt::format(R"(,"command_hex":"{}")", to_hex(record.task.command));
    if (!record.output.empty()) text += R"(,"output":)" + json_string(record.output);
    if (!record.cause.empty()) text += R"(,"cause":)" + json_string(record.cause);
    if (record.was_interrupted) text += R"(,"interrupted":true)";
    if (record.was_lost) text += R"(,"lost":true)";
    return text + "}\n";
}

ParsedRecord parse_record(std::string_view line) {
    // After a crash of the host, a file may have zeros where its last writes should be.
    line.remove_prefix(line.rfind('\0') + 1);
    const json record = json::parse(line, nullptr, /*allow_exceptions=*/false);
    try {
        if (record.contains("line")) {
            const std::string hex = record.value("command_hex", "");
            Task task{record.at("line"), hex.empty() ? record.at("command").get<std::string>() : from_hex(hex)};
            return {.attempt = AttemptRecord{.task = std::move(task), .status = record.at("status")}};
        }
        if (record.contains("version"))
            return {.run = RunRecord{.version = record.at("version"), .resumes = record.value("resume", true)}};
    } catch (const json::exception&) {
        return {};  // a member is missing, or has the wrong type
    }
    return {};
}

}  // namespace iolaus::tasks
