#include "proxy/job_input.hpp"

#include <unistd.h>

#include <csignal>

#include "iofwd/terminal.hpp"

namespace iolaus {

JobInput::JobInput(ProxyCore& core, const JobSettings& settings, std::function<void(const InputMessage&)> send)
    : core_(core),
      settings_(settings),
      send_(std::move(send)),
      feed_(core.loop(), [this](std::uint64_t total) { send_(InputTaken{total}); }) {}

void JobInput::connect(const LocalRank& rank, RankStdio& stdio) {
    if (stdio.keyboard) {
        interactive_rank_ = &rank;
        keyboard_ = duplicate(stdio.keyboard.get());
        feed_.add_reader(rank.id, std::move(stdio.keyboard), Fd());
    } else if (reads(rank, StdinRoute::relayed)) {
        Pipe pipe = make_pipe();
        set_nonblocking(pipe.write);
        const bool reads_alone = settings_.stdin_ranks.size() == 1;
        feed_.add_reader(rank.id, std::move(pipe.write), reads_alone ? duplicate(pipe.read.get()) : Fd());
        stdio.numbers[STDIN_FILENO] = stdio.owned.emplace_back(std::move(pipe.read)).get();
    } else if (reads(rank, StdinRoute::inherited)) {
        stdio.numbers[STDIN_FILENO] = STDIN_FILENO;
    }
}

void JobInput::exited(const LocalRank& rank) {
    if (!reads(rank, StdinRoute::relayed)) return;
    keyboard_.reset();
    feed_.remove_reader(rank.id);
    if (!feed_.has_readers()) send_(InputClosed{feed_.most_read()});
}

void JobInput::receive(const Envelope& envelope) {
    auto input = std::get<InputBytes>(envelope.open<InputMessage>());
    // The rank's terminal has no shell behind it, so the kernel would ignore Ctrl-Z.
    if (keyboard_ && suspends(keyboard_.get(), input.bytes, interactive_rank_->pid)) {
        core_.send(the_launcher, TreeReport(report::Signalled{SIGTSTP}));
    }
    feed_.receive(std::move(input.bytes), input.is_sample);
}

}  // namespace iolaus
