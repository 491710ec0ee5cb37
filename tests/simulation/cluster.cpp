#include "tests/simulation/cluster.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tests/simulation/programs/programs.hpp"

namespace iolaus::simulation {
namespace {

/// Heartbeats would keep the clock of a hung job going for ever.
constexpr Duration end_of_time = 1h;
constexpr std::uint32_t hosts_in_node_file = 10'001;

std::string make_node_file() {
    std::string text;
    for (std::uint32_t index = 0; index < hosts_in_node_file; ++index) text += Node::name_of(index) + '\n';
    return text;
}

}  // namespace

Cluster::Cluster(const Costs& costs, unsigned cores, bool one_machine) : kernel_(costs, cores, one_machine) {
    install_iolaus(kernel_);
    install_remote_starters(kernel_);
}

RankRecords& Cluster::install(const std::string& name, const RankProgram& program) {
    RankRecords& records = programs_[name] = {program};
    kernel_.programs[name] = [&records](Process& process, const SpawnSpec& spec) {
        process.become<Rank>(spec, records);
    };
    return records;
}

Process& Cluster::start_mpiexec(const std::string& command_line) {
    if (command_line.find("-launcher pbs") != std::string::npos)
        kernel_.text_files["/nodes"] = make_node_file();
    const auto words = split_words(command_line);
    return start_launcher(
        [arguments = std::vector<std::string>(words.begin(), words.end())] { return run_mpiexec(arguments); });
}

Process& Cluster::start_launcher(std::function<int()> main) {
    const Stream::Ends out = Stream::socket_pair();
    const Stream::Ends err = Stream::socket_pair();
    reader_process_ = &kernel_.create_process(kernel_.node(0), nullptr);
    reader_process_->files = {out.first, err.first};
    reader_ = &reader_process_->become<OutputReader>(programs_);

    Process& launcher = kernel_.create_process(kernel_.node(0), nullptr);
    launcher.name = "mpiexec";
    launcher.files = {kernel_.null, out.second, err.second};
    Environment environment{{"PATH", "/usr/bin"}};
    if (kernel_.text_files.contains("/nodes")) environment.set("PBS_NODEFILE", "/nodes");
    launcher.run(environment, std::move(main));
    return launcher;
}

bool Cluster::step() {
    return kernel_.clock.step(end_of_time);
}

void Cluster::run_for(Duration time) {
    const Duration end = kernel_.after(time, [] {})->first;
    while (kernel_.clock.step(end)) {
    }
}

bool Cluster::run_until(const std::function<bool()>& condition) {
    while (!condition()) {
        if (!step()) return false;
    }
    return true;
}

void Cluster::run_to_end() {
    while (step()) {
    }
}

Process* Cluster::find(std::uint32_t host, std::string_view name) {
    for (const auto& [pid, process] : kernel_.node(host).processes) {
        if (process->name == name && process->is_alive()) return process;
    }
    return nullptr;
}

std::size_t Cluster::living_processes() {
    return std::count_if(
        kernel_.processes().begin(), kernel_.processes().end(),
        [this](const Process& process) { return process.is_alive() && &process != reader_process_; });
}

std::vector<std::string> Cluster::messages() {
    reader_process_->file(1)->read_all(stderr_text_);
    const auto lines = split(stderr_text_, '\n');
    return {lines.begin(), lines.end() - 1};
}

}  // namespace iolaus::simulation
