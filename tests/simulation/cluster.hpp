// Simulated hosts with our programs installed, and the shell from which mpiexec is started.
#pragma once

#include "tests/simulation/os/kernel.hpp"
#include "tests/simulation/scenario.hpp"

namespace iolaus::simulation {

class Cluster {
public:
    explicit Cluster(const Costs& costs = {}, unsigned cores = 64, bool one_machine = false);
    ~Cluster() { kernel_.halt(); }

    /// Makes a program that ranks can run. Use a name for one job only.
    RankRecords& install(const std::string& name, const RankProgram& program);
    /// Starts mpiexec on the first host. The words of the command line are separated by spaces.
    Process& start_mpiexec(const std::string& command_line);
    /// The same, with another main function.
    Process& start_launcher(std::function<int()> main);

    /// Handles the next event. Returns false if there is none within an hour of the start.
    bool step();
    void run_for(Duration time);
    /// Returns false if the condition never holds.
    bool run_until(const std::function<bool()>& condition);
    void run_to_end();

    /// Returns the living process of that name on the host, or null.
    Process* find(std::uint32_t host, std::string_view name);
    /// It leaves out the readers of mpiexec's output.
    std::size_t living_processes();
    /// The lines on mpiexec's stderr so far.
    std::vector<std::string> messages();
    Process& stdout_reader() const { return *reader_process_; }
    OutputReader& output() const { return *reader_; }

private:
    RankPrograms programs_;
    Kernel kernel_;
    Process* reader_process_ = nullptr;
    OutputReader* reader_ = nullptr;
    std::string stderr_text_;
};

}  // namespace iolaus::simulation
