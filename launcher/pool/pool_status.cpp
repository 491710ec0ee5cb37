#include "launcher/pool/pool_status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "launcher/insight/table.hpp"

namespace iolaus::pool {
namespace {

const char* name_of(LeaseStatus::State state) {
    if (state == LeaseStatus::State::waiting) return "waiting";
    return state == LeaseStatus::State::running ? "running" : "calling";
}

std::size_t total(const PoolStatus& pool, std::uint32_t HostStatus::*count) {
    return std::accumulate(pool.hosts.begin(), pool.hosts.end(), std::size_t{0},
                           [&](std::size_t sum, const HostStatus& host) { return sum + host.*count; });
}

std::string describe_load(const PoolStatus& pool) {
    const auto is_waiting = [](const LeaseStatus& job) { return job.state == LeaseStatus::State::waiting; };
    const auto waiting =
        static_cast<std::size_t>(std::count_if(pool.jobs.begin(), pool.jobs.end(), is_waiting));
    std::vector<std::string> with_room;
    for (const HostStatus& host : pool.hosts) {
        if (host.free_slots > 0) with_room.push_back(host.name);
    }
    std::string text = fmt::format("{} running, {} waiting; {} free", pool.jobs.size() - waiting, waiting,
                                   counted(total(pool, &HostStatus::free_slots), "slot"));
    if (!with_room.empty()) text += " on " + fold_host_names(with_room);
    if (const std::size_t gpus = total(pool, &HostStatus::gpus); gpus > 0)
        text += fmt::format("; {} of {} free", total(pool, &HostStatus::free_gpus), counted(gpus, "GPU"));
    text += fmt::format("; {} busy so far", insight::show_percent(pool.utilisation));
    if (!pool.lost_hosts.empty()) text += "; lost " + fold_host_names(pool.lost_hosts);
    return printable(text);
}

}  // namespace

std::string pool_view(const PoolStatus& pool) {
    insight::Table table("rlrrll");
    table.add({"JOB", "STATE", "RANKS", "TIME", "HOSTS", "COMMAND"});
    for (const LeaseStatus& job : pool.jobs) {
        table.add({job.pid != 0 ? std::to_string(job.pid) : "-", name_of(job.state), std::to_string(job.ranks),
                   insight::show_seconds(job.seconds), job.hosts.empty() ? "-" : fold_host_names(job.hosts),
                   job.command});
    }
    return fmt::format("pool {}: {} on {}, {}: {}\n{}\n{}", pool.pid,
                       counted(total(pool, &HostStatus::slots), "slot"), counted(pool.hosts.size(), "host"),
                       insight::show_seconds(pool.wall), printable(pool.command), describe_load(pool),
                       table.text());
}

std::string pools_json(const std::vector<PoolStatus>& pools) {
    using Json = nlohmann::ordered_json;
    Json list = Json::array();
    for (const PoolStatus& pool : pools) {
        Json hosts = Json::array();
        for (const HostStatus& host : pool.hosts) {
            hosts.push_back({{"name", host.name},
                             {"slots", host.slots},
                             {"free_slots", host.free_slots},
                             {"gpus", host.gpus},
                             {"free_gpus", host.free_gpus}});
        }
        Json jobs = Json::array();
        for (const LeaseStatus& job : pool.jobs) {
            jobs.push_back({{"pid", job.pid != 0 ? Json(job.pid) : Json()},
                            {"state", name_of(job.state)},
                            {"ranks", job.ranks},
                            {"seconds", job.seconds},
                            {"hosts", job.hosts},
                            {"command", job.command}});
        }
        list.push_back({{"pid", pool.pid},
                        {"command", pool.command},
                        {"wall_seconds", pool.wall},
                        {"utilisation", pool.utilisation},
                        {"hosts", std::move(hosts)},
                        {"lost_hosts", pool.lost_hosts},
                        {"jobs", std::move(jobs)}});
    }
    return list.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace iolaus::pool
