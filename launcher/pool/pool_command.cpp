#include "launcher/pool/pool_command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "launcher/pool/lease_client.hpp"
#include "launcher/pool/pool.hpp"
#include "launcher/pool/search_path.hpp"
#include "launcher/pool/user_command.hpp"
#include "launcher/stdio_config.hpp"

namespace iolaus::pool {
namespace {

constexpr std::string_view pool_help = R"(Usage: iolaus pool [HOST OPTIONS] [--] COMMAND...

Runs COMMAND, such as a script, ctest -j or make -j. Each mpiexec that it calls
waits for free slots, and gets CPUs and GPUs of its own. The pool ends with
COMMAND, and has its status.

The slots are those of the allocation, or else this host's CPUs, or:
  -hosts A:N,B      These hosts; one without a count gives its CPUs
  -f FILE           The hosts of a host file
  -ppn N            N slots on every host

mpiexec's other options for hosts apply too, such as -launcher, --host-timeout
and --fanout, and so do -q, -v and --oversubscribe. See iolaus-pool(1).
)";

bool is_stop_request(int number) {
    return number > 0 && number < NSIG && (stop_requests & signal_set(number)) != 0;
}

std::string pool_title(const std::vector<std::string>& command) {
    std::vector<std::string> words;
    for (const std::string& word : command) words.push_back(shell_quote(word));
    return join(words, " ");
}

class PoolCommand final : private PoolOwner {
public:
    PoolCommand(Options options, const Environment& environment, std::string program,
                std::vector<std::string> arguments)
        : program_(std::move(program)),
          arguments_(std::move(arguments)),
          pool_(std::move(options), environment, ignored_signals_, pool_title(arguments_), *this),
          signals_(pool_.loop(), passed_signals & ~ignored_signals_,
                   [this](int number) { on_signal(number); }) {}

    int run() {
        pool_.run();
        return status_.value_or(exit_status::refused);
    }
    bool was_interrupted() const { return was_interrupted_; }

private:
    void pool_ready() override {
        command_.emplace(pool_.loop(), pool_.children(), program_, arguments_, pool_.variables(),
                         [this](int wait_status) { command_ended(wait_status); });
    }

    void pool_failed(const Error& error) override {
        if (!status_) status_ = error.status();
        if (command_) command_->stop();
    }

    void pool_gone() override {
        pool_is_gone_ = true;
        if (!is_running()) pool_.loop().stop();
    }

    bool is_running() const { return command_ && command_->is_running(); }

    void command_ended(int wait_status) {
        const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
        if (!status_) status_ = signal != 0 ? exit_status::of_signal(signal) : WEXITSTATUS(wait_status);
        was_interrupted_ = signal == SIGINT;
        if (pool_is_gone_) return pool_.loop().stop();
        pool_.close(/*may_save=*/was_asked_to_stop_ || is_stop_request(signal));
    }

    void on_signal(int number) {
        if (is_running()) command_->pass_signal(number);
        if (!is_stop_request(number)) return;
        const bool is_second_interrupt = number == SIGINT && was_asked_to_stop_;
        was_asked_to_stop_ = true;
        if (is_running() || (command_ && !is_second_interrupt)) return;
        if (!status_) status_ = exit_status::of_signal(number);
        was_interrupted_ |= number == SIGINT;
        pool_.manager().bound_waits();
        pool_.close();
    }

    SignalSet ignored_signals_ = reset_signals();
    std::string program_;
    std::vector<std::string> arguments_;
    Pool pool_;
    SignalWatch signals_;
    std::optional<UserCommand> command_;
    std::optional<int> status_;
    bool was_asked_to_stop_ = false;
    bool was_interrupted_ = false;
    bool pool_is_gone_ = false;
};

}  // namespace

int run_pool_command(const std::vector<std::string>& arguments) {
    occupy_closed_streams();
    std::span<const std::string> rest = arguments;
    std::vector<std::string> host_words;
    while (take_host_option(rest, host_words)) {
    }
    if (!rest.empty() && rest.front().starts_with('-')) {
        const std::string& word = rest.front();
        if (word == "-h" || word == "--help")
            return write_all(STDOUT_FILENO, pool_help) == 0 ? 0 : exit_status::refused;
        if (word != "--")
            fail("{} is not an option for a pool's hosts; give it to mpiexec, or see iolaus pool --help", word);
        rest = rest.subspan(1);
    }
    if (rest.empty()) fail("name a command to run in the pool, as in: iolaus pool sh sweep.sh");
    const std::vector<std::string> command(rest.begin(), rest.end());

    const Environment environment = Environment::of_this_process();
    Options options = parse_host_options(host_words, environment);
    const std::string program = find_program(command.front(), path_with_our_mpiexec(environment));
    // The enclosing pool has the same slots, and can share them with its other jobs.
    if (is_in_pool(environment) && host_words.empty())
        become_command(program, command, {{"PATH", path_with_our_mpiexec(environment)}});

    auto pool = std::make_unique<PoolCommand>(std::move(options), environment, program, command);
    const int status = pool->run();
    const bool was_interrupted = pool->was_interrupted();
    pool.reset();
    // A shell ends its script at Ctrl-C only if the command died of the signal.
    if (was_interrupted && status == exit_status::of_signal(SIGINT)) take_default_action(SIGINT);
    return status;
}

}  // namespace iolaus::pool
