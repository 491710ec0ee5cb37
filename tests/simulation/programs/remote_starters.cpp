// The programs that start proxies on other hosts.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/simulation/programs/programs.hpp"

namespace iolaus::simulation {
namespace {

using Words = std::vector<std::string>;

Node& node_named(std::string_view name) {
    return kernel().node(parse_number<std::uint32_t>(name.substr(std::string_view("sim").size())).value());
}

/// Starts a command as a daemon of that host would, with `stdio` as its stdin and stdout.
Process& start_on(Node& node, const Words& command, const Environment& environment,
                  const std::shared_ptr<File>& stdio) {
    Process& process = kernel().create_process(node, nullptr);
    process.files = {stdio, stdio, kernel().null};
    const SpawnSpec spec{.program = command.front(), .arguments = command, .environment = environment};
    node.machine.run({[] { return kernel().costs.login; },
                      [&process, spec] {
                          if (process.is_alive()) kernel().exec(process, spec);
                      }});
    return process;
}

/// It copies between its standard streams and a connection to the remote command.
class Ssh final : public Model {
public:
    Ssh(Process& process, const SpawnSpec& spec)
        : Model(process),
          remote_(node_named(spec.arguments.end()[-3])),
          command_(spec.arguments.end() - 2, spec.arguments.end()) {
        constexpr std::string_view timeout_option = "-oConnectTimeout=";
        for (const std::string& word : spec.arguments) {
            if (word.starts_with(timeout_option)) timeout_ = 1s * std::stoi(word.substr(timeout_option.size()));
        }
        for (std::string& word : command_) std::erase(word, '\'');
        kernel().after(kernel().costs.login_wait, [this] { log_in(); });
    }

private:
    struct Direction {
        std::string unsent;
        bool is_open = true;
    };

    void log_in() {
        if (!process_.is_alive()) return;
        if (remote_.is_down) return give_up("Connection refused");
        if (remote_.is_cut_off || process_.node.is_cut_off) {
            kernel().after(timeout_, [this] { give_up("Connection timed out"); });
            return;
        }
        const auto [ours, theirs] = Stream::connection(process_.node, remote_);
        connection_ = ours.get();
        process_.open(ours);
        for (const auto& file : process_.files) {
            if (file != kernel().null) file->add_waiter(*this);
        }
        start_on(remote_, command_, {{"PATH", "/usr/bin"}}, theirs);
        wake();
    }

    void give_up(std::string_view reason) {
        if (!process_.is_alive()) return;
        process_.file(STDERR_FILENO)
            ->write(fmt::format("ssh: connect to host {} port 22: {}\n", remote_.name(), reason));
        process_.exit(W_EXITCODE(255, 0));
    }

    void step() override {
        if (connection_ == nullptr) return;
        if (copy(*process_.file(STDIN_FILENO), *connection_, down_)) connection_->shut_down_writing();
        if (copy(*connection_, *process_.file(STDOUT_FILENO), up_)) process_.exit(0);
    }

    /// Returns true once, when the end of the input has been reached and all of it has been written.
    static bool copy(File& from, File& to, Direction& direction) {
        while (direction.is_open) {
            if (direction.unsent.empty()) {
                const bool has_ended = !from.read_all(direction.unsent);
                if (direction.unsent.empty()) {
                    direction.unsent.shrink_to_fit();
                    direction.is_open = !has_ended;
                    return has_ended;
                }
            }
            const ssize_t count = to.write(direction.unsent);
            if (count == -EAGAIN) break;
            direction.unsent.erase(0, count < 0 ? std::string::npos : static_cast<std::size_t>(count));
        }
        return false;
    }

    Node& remote_;
    Words command_;
    Duration timeout_{};
    Stream* connection_ = nullptr;
    Direction down_;
    Direction up_;
};

/// srun or iolaus-tm. The scheduler's own daemons start the tasks, and tell of their ends.
class BatchStarter final : public Model {
public:
    struct Task {
        Node* node;
        Words command;
        Environment environment;
        std::string failure_report;
    };

    BatchStarter(Process& process, std::vector<Task> tasks, Duration between_tasks)
        : Model(process), tasks_(std::move(tasks)), unfinished_(tasks_.size()) {
        Duration delay = kernel().costs.login_wait;
        for (const Task& task : tasks_) kernel().after(delay += between_tasks, [this, &task] { start(task); });
    }

private:
    void step() override {
        if (unfinished_ == 0) process_.exit(0);
    }

    void start(const Task& task) {
        if (!process_.is_alive() || task.node->is_cut_off) return;
        if (task.node->is_down) return ended(task, /*has_failed=*/true);
        Process& started = start_on(*task.node, task.command, task.environment, kernel().null);
        started.on_exit = [this, &task, &started] {
            kernel().after(kernel().costs.latency, [this, &task, &started] {
                if (!task.node->is_cut_off) ended(task, started.wait_status != 0);
            });
        };
    }

    void ended(const Task& task, bool has_failed) {
        --unfinished_;
        if (has_failed && process_.is_alive()) process_.file(STDERR_FILENO)->write(task.failure_report);
        wake();
    }

    std::vector<Task> tasks_;
    std::size_t unfinished_;
};

Words proxy_command_in(const Words& words) {
    const auto is_proxy = [](const std::string& word) { return word.ends_with("/iolaus-proxy"); };
    return {std::find_if(words.begin(), words.end(), is_proxy), words.end()};
}

/// All tasks start at the same moment, which is the worst case for the launch host.
void exec_srun(Process& process, const SpawnSpec& spec) {
    const auto is_list = [](const std::string& word) { return word.starts_with("--nodelist="); };
    std::string list = *std::find_if(spec.arguments.begin(), spec.arguments.end(), is_list);
    std::erase_if(
        list, [](char letter) { return std::string_view("0123456789,-").find(letter) == std::string::npos; });
    const RangeSet nodes = RangeSet::parse(list.substr(std::string_view("--").size())).value();
    std::vector<BatchStarter::Task> tasks;
    for (const std::uint32_t index : nodes.members()) {
        tasks.push_back(
            {&kernel().node(index), proxy_command_in(spec.arguments), spec.environment,
             fmt::format("srun: error: {}: task {}: Exited\n", Node::name_of(index), tasks.size())});
    }
    process.become<BatchStarter>(std::move(tasks), Duration());
}

/// Line N of the node file names the host with index N. Each task is a request of its own to PBS.
void exec_tm(Process& process, const SpawnSpec& spec) {
    const Words command = proxy_command_in(spec.arguments);
    std::vector<BatchStarter::Task> tasks;
    for (auto word = spec.arguments.begin() + 2; *word != "--"; ++word) {
        const auto id_and_line = split(*word, ':');
        BatchStarter::Task& task = tasks.emplace_back(
            BatchStarter::Task{&kernel().node(parse_number<std::uint32_t>(id_and_line.at(1)).value()), command,
                               spec.environment, fmt::format("{} its proxy failed\n", id_and_line[0])});
        task.command.insert(task.command.end(), {"--id", std::string(id_and_line[0])});
    }
    process.become<BatchStarter>(std::move(tasks), kernel().costs.connection);
}

}  // namespace

void install_remote_starters(Kernel& kernel) {
    kernel.programs["ssh"] = [](Process& process, const SpawnSpec& spec) { process.become<Ssh>(spec); };
    kernel.programs["srun"] = exec_srun;
    kernel.programs["iolaus-tm"] = exec_tm;
}

}  // namespace iolaus::simulation
