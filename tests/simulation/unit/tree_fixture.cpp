#include "tests/simulation/unit/tree_fixture.hpp"

#include <algorithm>

#include "launcher/stdio_config.hpp"

namespace iolaus::simulation {

Tree::Tree() {
    cluster_.start_launcher([this] { return run_launcher(); });
    EXPECT_TRUE(cluster_.run_until([this] { return manager_ != nullptr; }));
    // The first job brings up every proxy.
    EXPECT_TRUE(run_until(submit({1, 2, 3, 4}, {}, 1), "ended"));
    cluster_.run_for(1s);
}

int Tree::run_launcher() {
    const SignalSet ignored_signals = reset_signals();
    const Environment environment = Environment::of_this_process();
    const Options options = parse_options({"-hosts", "sim[1-4]", "--fanout", "2", "app"}, environment);
    LaunchContext context(environment);
    JobManager manager(context, options, *this);
    Planner planner(options, environment);
    first_plan_ = planner.plan_first_job();
    manager.set_up(planner.settings(), inspect_stdio(first_plan_, ignored_signals), planner.hosts().front());
    Wakeup wakeup(context.loop, [this] { std::exchange(action_, nullptr)(); });
    manager_ = &manager;
    planner_ = &planner;
    wakeup_ = &wakeup;
    context.loop.run();
    return 0;
}

void Tree::in_mpiexec(const Callback& action) {
    action_ = action;
    wakeup_->start();
    ASSERT_TRUE(cluster_.run_until([this] { return !action_; }));
}

JobHistory& Tree::submit(const RangeSet& hosts, const RankProgram& program, std::uint32_t ranks_per_host) {
    JobHistory& history = histories_.emplace_back(JobHistory{static_cast<JobId>(histories_.size())});
    const std::string name = fmt::format("job{}", history.id);
    history.ranks = &cluster_.install(name, program);
    in_mpiexec([&] {
        JobPlan plan = first_plan_;
        plan.id = history.id;
        plan.name = name;
        plan.apps.front().arguments = {name};
        plan.apps.front().ranks = static_cast<std::uint32_t>(hosts.size()) * ranks_per_host;
        plan.layout = {};
        for (const HostId host : hosts.members()) plan.layout.append(host, ranks_per_host);
        plan.layout.set_size(plan.apps.front().ranks);
        manager_->submit(std::move(plan), planner_->hosts(), *this);
    });
    return history;
}

bool Tree::run_until(const JobHistory& history, const std::string& event) {
    return cluster_.run_until([&] { return history.has(event); });
}

bool Tree::shut_down(bool ends_leftovers) {
    in_mpiexec([&] { manager_->shut_down(ends_leftovers); });
    cluster_.run_to_end();
    const auto is_proxy = [](const Process& process) { return process.is_alive() && process.image; };
    return std::none_of(kernel().processes().begin(), kernel().processes().end(), is_proxy);
}

std::size_t Tree::living(const std::vector<Process*>& processes) {
    return std::count_if(processes.begin(), processes.end(), std::mem_fn(&Process::is_alive));
}

JobHistory& Tree::note(const Job& job, const std::string& event) {
    JobHistory& history = histories_.at(job.plan().id);
    history.events.push_back(event);
    return history;
}

}  // namespace iolaus::simulation
