#include "launcher/insight/json.hpp"

#include <nlohmann/json.hpp>

#include "base/rounding.hpp"

namespace iolaus::insight {
namespace {

using Json = nlohmann::ordered_json;

constexpr int json_schema = 1;

Json json_seconds(Metric seconds) {
    return seconds ? Json(static_cast<double>(nearest_whole(*seconds * 1e6)) / 1e6) : Json();
}

Json json_whole(Metric count) {
    return count ? Json(nearest_whole(*count)) : Json();
}

/// Names and commands need not be UTF-8.
std::string json_text(const Json& value) {
    // Escaping all but ASCII keeps C1 controls away from a terminal.
    return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json json_calls(const std::vector<CallTime>& calls) {
    Json list = Json::array();
    for (const CallTime& call : calls)
        list.push_back({{"name", call.name}, {"seconds", json_seconds(call.seconds)}});
    return list;
}

Json rank_json(const JobUsage& usage, const RankUsage& rank) {
    Json json;
    json["rank"] = rank.rank;
    json["job"] = number_of(rank.job);
    json["attempt"] = attempt_of(rank.job);
    json["host"] = usage.host_of(rank);
    json["pid"] = rank.pid != 0 ? Json(rank.pid) : Json();
    json["state"] = state_name(rank.state);
    json["status"] = rank.wait_status ? Json(shell_status(*rank.wait_status)) : Json();
    json["cpus"] = rank.cpus.empty() ? Json() : Json(rank.cpus.members());
    json["wall_seconds"] = json_seconds(rank.wall);
    json["cpu_seconds"] = json_seconds(rank.cpu);
    json["cpu_wait_seconds"] = json_seconds(rank.cpu_wait);
    json["max_threads"] = json_whole(rank.max_threads);
    json["max_rss_bytes"] = json_whole(rank.max_rss);
    json["read_bytes"] = json_whole(rank.read);
    json["written_bytes"] = json_whole(rank.written);
    json["storage_read_bytes"] = json_whole(rank.storage_read);
    json["storage_written_bytes"] = json_whole(rank.storage_written);
    json["disk_wait_seconds"] = json_seconds(rank.disk_wait);
    json["blocked_seconds"] = json_seconds(rank.blocked);
    json["output_bytes"] = json_whole(rank.output);
    json["output_paused_seconds"] = json_seconds(rank.paused);
    json["mpi_seconds"] = json_seconds(rank.mpi);
    json["init_seconds"] = json_seconds(rank.init);
    json["mpi_calls"] = rank.mpi ? json_calls(rank.mpi_detail.top_calls) : Json();
    json["mpi_unknown_reason"] =
        rank.mpi_detail.why_unknown.empty() ? Json() : Json(rank.mpi_detail.why_unknown);
    return json;
}

Json own_json(const std::string& host, const OwnUsage& own) {
    return {{"host", host}, {"cpu_seconds", json_seconds(own.cpu)}, {"max_rss_bytes", json_whole(own.max_rss)}};
}

/// Adds the ranks to an object, a line for each. A tree of them all would take ten times the memory.
std::string with_ranks(const Json& object, const JobUsage& usage) {
    std::string text = json_text(object);
    text.back() = ',';
    text += "\"ranks\":[";
    for (const RankUsage& rank : usage.ranks) {
        text += (&rank == usage.ranks.data() ? "\n" : ",\n") + json_text(rank_json(usage, rank));
    }
    return text + "]}";
}

/// Adds the findings and all figures to `report`.
std::string with_figures(Json report, const JobUsage& usage, const std::vector<Finding>& findings) {
    report["command"] = usage.command;
    report["wall_seconds"] = json_seconds(usage.wall);
    report["findings"] = Json::array();
    for (const Finding& finding : findings) {
        report["findings"].push_back({{"kind", finding.kind},
                                      {"job", number_of(finding.job)},
                                      {"attempt", attempt_of(finding.job)},
                                      {"ranks", finding.ranks.members()},
                                      {"message", finding.message}});
    }
    report["launcher"] = own_json(usage.host_names.empty() ? "" : usage.host_names.front(), usage.launcher);
    report["proxies"] = Json::array();
    for (const auto& [id, host] : usage.hosts)
        report["proxies"].push_back(own_json(usage.host_names.at(id), host.proxy));
    return with_ranks(report, usage) + "\n";
}

}  // namespace

std::string report_json(const JobUsage& usage, const std::vector<Finding>& findings, int status,
                        const JobOrigin& origin) {
    return with_figures({{"schema", json_schema},
                         {"status", status},
                         {"user", origin.user},
                         {"batch_job_id", origin.batch_job.empty() ? Json() : Json(origin.batch_job)},
                         {"start_time", origin.start_time}},
                        usage, findings);
}

std::string why_json(const JobUsage& usage, const std::vector<Finding>& findings) {
    return with_figures({{"schema", json_schema}, {"pid", usage.pid}}, usage, findings);
}

std::string running_jobs_json(const std::vector<JobUsage>& jobs) {
    std::string text = "{\"schema\":" + std::to_string(json_schema) + ",\"jobs\":[";
    for (const JobUsage& job : jobs) {
        const Json object = {
            {"pid", job.pid}, {"command", job.command}, {"wall_seconds", json_seconds(job.wall)}};
        text += (&job == jobs.data() ? "\n" : ",\n") + with_ranks(object, job);
    }
    return text + "]}\n";
}

}  // namespace iolaus::insight
