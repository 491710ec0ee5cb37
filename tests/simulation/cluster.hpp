// One run: the hosts, the reader of the output, and the fault.
#pragma once

#include "iofwd/outlet.hpp"
#include "tests/simulation/virtual_link.hpp"

namespace iolaus::simulation {

class VirtualLauncher;
class VirtualProxy;

/// The line that a rank writes as its `number`th.
std::string make_line(const Program& program, RankId rank, std::uint32_t number);

/// mpiexec's stdout. It checks each line.
class Reader final : public Outlet {
public:
    Reader(const Program& program, Result& result) : program_(program), result_(result) {}

    bool has_room() const override { return !stalled_; }
    void write(std::string_view file, std::string_view bytes) override;
    void stall() { stalled_ = true; }
    void resume();
    /// The next write fails, and gives the job this status.
    void break_down(int status) { failure_ = status; }

    std::function<void(int status)> on_failure;

private:
    const Program& program_;
    Result& result_;
    std::vector<std::uint32_t> lines_by_rank_;
    bool stalled_ = false;
    std::optional<int> failure_;
};

class Cluster {
public:
    explicit Cluster(const Scenario& to_run);
    ~Cluster();

    void run();

    Process& host(HostId id);
    /// `done` runs in the parent's process, unless the login hangs.
    void log_in(Process& parent, HostId child, const std::function<void(bool succeeded)>& done);
    void start_proxy(HostId id, VirtualLink& from_parent);
    void all_ranks_run();

    const Scenario& scenario;
    Result result;
    Reader reader;

private:
    void strike(const Fault& fault);
    void take_stock();

    VirtualClock clock_;
    std::deque<Machine> machines_;
    Process mpiexec_;
    std::deque<Process> hosts_;
    std::unique_ptr<VirtualLauncher> launcher_;
    std::map<HostId, std::unique_ptr<VirtualProxy>> proxies_;
};

}  // namespace iolaus::simulation
