#include "tests/simulation/virtual_ranks.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/error.hpp"
#include "base/job_processes.hpp"

namespace iolaus::simulation {
namespace {

constexpr std::size_t ranks_per_batch = 16;
constexpr pid_t first_pid = 1'000'000;

}  // namespace

VirtualRanks::VirtualRanks(Cluster& cluster, Process& proxy, RankHost& host)
    : result_(cluster.result),
      program_(cluster.scenario.program),
      costs_(cluster.scenario.costs),
      proxy_(proxy),
      host_(host),
      reporter_(host, 0, false) {}

void VirtualRanks::prepare(JobPlan plan, HostId host) {
    if (stopping_) return;
    host_id_ = host;
    job_.plan = std::move(plan);
    report::Checked checked;
    if (proxy_.lacks_descriptors) {
        checked.problem = {exit_status::refused, "too many open files"};
    } else {
        for (const RankId rank : job_.plan.layout.ranks_on(host))
            job_.ranks.push_back({job_, rank, static_cast<std::uint32_t>(job_.ranks.size())});
    }
    const auto enter_fence = [this](const std::string& name, std::string data, FenceRelay::Done done) {
        host_.fence(name, job_.plan.layout.hosts(), std::move(data), std::move(done));
    };
    pmi_.emplace(job_, program_, reporter_,
                 VirtualPmi::Hooks{enter_fence, [this](const auto& ranks) { start_writing(ranks); }});
    host_.send(the_launcher, Report(checked));
}

void VirtualRanks::start_batch() {
    if (stopping_) return;
    report::Started started;
    if (proxy_.lacks_processes && !job_.ranks.empty()) {
        started.problem = {exit_status::refused, result_.host_names.at(host_id_) + ": cannot start a process"};
        return host_.send(the_launcher, Report(started));
    }
    const std::size_t end = std::min(job_.ranks.size(), started_ + ranks_per_batch);
    for (; started_ < end; ++started_) {
        proxy_.spend(costs_.spawn);
        job_.ranks[started_].pid = first_pid + static_cast<pid_t>(started_);
        work_towards<&VirtualRanks::initialise>(job_.ranks[started_]);
    }
    if (started_ < job_.ranks.size()) return proxy_.post_at(proxy_.now(), [this] { start_batch(); });
    for (const LocalRank& rank : job_.ranks) started.pids.push_back(rank.pid);
    host_.send(the_launcher, Report(started));
}

template <VirtualRanks::Step step>
void VirtualRanks::work_towards(LocalRank& rank) {
    proxy_.machine().run({[this] { return costs_.rank / 2; },
                          [this, &rank] {
                              proxy_.post([this, &rank] {
                                  if (rank.running()) (this->*step)(rank);
                              });
                          }});
}

void VirtualRanks::initialise(LocalRank& rank) {
    pmi_->exchange(rank);
}

void VirtualRanks::start_writing(const std::vector<LocalRank*>& ranks) {
    for (LocalRank* rank : ranks) writers_.push_back({rank, 0});
    take_turn();
}

// A rank's pipe holds nothing here, so it goes on only when its last line has been taken.
void VirtualRanks::take_turn() {
    Outlet& outlet = host_.standard_output();
    for (; !writers_.empty() && outlet.has_room(); writers_.pop_front()) {
        LocalRank& rank = *writers_.front().rank;
        const std::uint32_t written = writers_.front().lines_written;
        if (!rank.running()) continue;
        if (written < program_.lines) {
            outlet.write({}, make_line(program_, rank.id, written));
            writers_.push_back({&rank, written + 1});
        } else if (program_.computes == Duration::zero()) {
            work_towards<&VirtualRanks::finalize>(rank);
        } else {
            proxy_.post_at(proxy_.now() + program_.computes, [this, &rank] {
                if (rank.running()) work_towards<&VirtualRanks::finalize>(rank);
            });
        }
    }
    if (!writers_.empty()) outlet.await_room(*this);
}

void VirtualRanks::finalize(LocalRank& rank) {
    pmi_->finalize(rank);
    exited(rank, 0);
}

void VirtualRanks::die_of_sigterm(LocalRank& rank) {
    exited(rank, SIGTERM);
}

void VirtualRanks::stop() {
    if (std::exchange(stopping_, true)) return;
    for (LocalRank& rank : job_.ranks) {
        if (rank.pid == 0) exited(rank, SIGTERM);
        if (rank.running() && !program_.ignores_sigterm) work_towards<&VirtualRanks::die_of_sigterm>(rank);
    }
    proxy_.post_at(proxy_.now() + default_kill_after, [this] {
        for (LocalRank& rank : job_.ranks) {
            if (rank.running()) exited(rank, SIGKILL);
        }
    });
}

void VirtualRanks::suffer(const Fault& fault) {
    LocalRank* const rank = job_.find(fault.victim);
    if (rank == nullptr || !rank->running()) return;
    result_.fault_struck = proxy_.now();
    if (fault.kind == Fault::Kind::abort_rank) pmi_->abort(*rank, fault.code);
    exited(*rank, fault.kind == Fault::Kind::crash_rank ? fault.code : W_EXITCODE(fault.code, 0));
}

void VirtualRanks::exited(LocalRank& rank, int wait_status) {
    proxy_.spend(costs_.message);
    result_.last_rank_ended = std::max(result_.last_rank_ended, proxy_.now());
    rank.exit = ChildExit{.wait_status = wait_status};
    pmi_->disconnect(rank);
    reporter_.exited(rank);
    if (!all_ended()) return;
    report::Ended ended;
    for (const LocalRank& one : job_.ranks) ended.wait_statuses.push_back(one.exit->wait_status);
    host_.send(the_launcher, Report(ended));
    host_.ranks_ended();
}

}  // namespace iolaus::simulation
