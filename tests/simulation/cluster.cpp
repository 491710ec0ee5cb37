#include "tests/simulation/cluster.hpp"

#include "tests/simulation/virtual_launcher.hpp"
#include "tests/simulation/virtual_proxy.hpp"

namespace iolaus::simulation {
namespace {

/// Heartbeats keep the clock of a hung job going.
constexpr Duration end_of_time = 1h;

}  // namespace

std::string make_line(const Program& program, RankId rank, std::uint32_t number) {
    std::string line = wire::encode(std::pair(rank, number));
    line.resize(program.line_bytes, '\n');
    return line;
}

void Reader::write(std::string_view /*file*/, std::string_view bytes) {
    if (failure_) {
        if (on_failure) std::exchange(on_failure, nullptr)(*failure_);
        return;
    }
    const Charging nobody(nullptr);
    lines_by_rank_.resize(result_.ranks);
    std::string_view start = bytes;
    const auto rank = static_cast<RankId>(wire::take_varint(start));
    if (bytes == make_line(program_, rank, lines_by_rank_.at(rank)++)) {
        ++result_.lines_delivered;
    } else {
        result_.defects.push_back(fmt::format("a line of rank {} is damaged or out of order", rank));
    }
}

void Reader::resume() {
    stalled_ = false;
    offer_room();
}

Cluster::Cluster(const Scenario& to_run)
    : scenario(to_run),
      reader(to_run.program, result),
      mpiexec_(machines_.emplace_back(clock_, to_run.cores)) {}

Cluster::~Cluster() = default;

void Cluster::run() {
    mpiexec_.post([this] { launcher_ = std::make_unique<VirtualLauncher>(*this, mpiexec_); });
    for (; clock_.now() < end_of_time && clock_.step(); ++result.events) {
        if (scenario.fault && scenario.fault->after_events == result.events) strike(*scenario.fault);
    }
    take_stock();
}

Process& Cluster::host(HostId id) {
    const Charging nobody(nullptr);
    while (hosts_.size() <= id) {
        if (!hosts_.empty() && !scenario.one_machine) machines_.emplace_back(clock_, scenario.cores);
        hosts_.emplace_back(machines_.back());
    }
    return hosts_[id];
}

void Cluster::log_in(Process& parent, HostId child, const std::function<void(bool)>& done) {
    const Costs& costs = scenario.costs;
    parent.spend(costs.spawn);
    clock_.at(parent.now() + costs.login_wait, [&parent, &remote = host(child), &costs, done] {
        if (parent.cut_off || remote.cut_off) return;
        if (remote.is_gone()) return parent.post([done] { done(false); });
        remote.post([&parent, &remote, &costs, done] {
            remote.spend(costs.login + costs.proxy);
            parent.post_at(remote.now(), [done] { done(true); });
        });
    });
}

void Cluster::start_proxy(HostId id, VirtualLink& from_parent) {
    Process& process = host(id);
    auto& proxy = proxies_[id];
    if (proxy) fail("host {} got a second proxy", id);
    {
        const Charging charging(&process.memory);
        proxy = std::make_unique<VirtualProxy>(*this, process);
    }
    process.at_exit([this] { result.last_proxy_ended = clock_.now(); });
    from_parent.connect(proxy->parent_link());
}

void Cluster::all_ranks_run() {
    result.all_running = mpiexec_.now();
    if (scenario.fault && !scenario.fault->after_events)
        clock_.at(mpiexec_.now() + 1s, [this] { strike(*scenario.fault); });
}

void Cluster::strike(const Fault& fault) {
    const Duration end = clock_.now() + fault.length;
    switch (fault.kind) {
    case Fault::Kind::kill_mpiexec: mpiexec_.kill(); break;
    case Fault::Kind::kill_host: host(fault.victim).kill(); break;
    case Fault::Kind::cut_off_host: host(fault.victim).cut_off = true; break;
    case Fault::Kind::stop_host:
        host(fault.victim).suspend();
        clock_.at(end, [this, &fault] { host(fault.victim).resume(); });
        break;
    case Fault::Kind::lack_descriptors: host(fault.victim).lacks_descriptors = true; break;
    case Fault::Kind::lack_processes: host(fault.victim).lacks_processes = true; break;
    case Fault::Kind::close_sink:
    case Fault::Kind::fill_sink: reader.break_down(fault.code); break;
    case Fault::Kind::stall_sink:
        reader.stall();
        host(root_host).post_at(end, [this] { reader.resume(); });
        break;
    case Fault::Kind::crash_rank:
    case Fault::Kind::abort_rank:
    case Fault::Kind::exit_rank:
        if (const auto proxy = proxies_.find(launcher_->host_of(fault.victim)); proxy != proxies_.end())
            host(proxy->first).post([&fault, &ranks = proxy->second->ranks()] { ranks.suffer(fault); });
        return;
    }
    result.fault_struck = clock_.now();
}

void Cluster::take_stock() {
    result.mpiexec_memory = mpiexec_.memory.peak();
    for (const auto& [id, proxy] : proxies_) {
        result.proxy_memory = std::max(result.proxy_memory, host(id).memory.peak());
        if (!host(id).is_gone()) ++result.proxies_left;
    }
}

Result simulate(const Scenario& scenario) {
    Cluster cluster(scenario);
    try {
        cluster.run();
    } catch (const std::exception& error) {
        cluster.result.defects.emplace_back(error.what());
    }
    return cluster.result;
}

}  // namespace iolaus::simulation
