#include "proxy/job_input.hpp"

#include <unistd.h>

#include <csignal>

#include "iofwd/terminal.hpp"
#include "tree/input_messages.hpp"

namespace iolaus {

JobInput::JobInput(ProxyCore& core, StdinRoute route)
    : core_(core), route_(route), feed_(core.loop(), [&core](std::uint64_t total) {
          core.send(the_launcher, InputMessage(InputTaken{total}));
      }) {}

bool JobInput::reads(const LocalRank& rank) const {
    return rank.job.plan.id == 0 && core_.settings().stdin_ranks.contains(rank.id);
}

void JobInput::connect(const LocalRank& rank, RankStdio& stdio) {
    if (stdio.keyboard) {
        interactive_rank_ = &rank;
        keyboard_ = duplicate(stdio.keyboard.get());
        feed_.add_reader(rank.id, std::move(stdio.keyboard), Fd());
    } else if (is_relayed_to(rank)) {
        Pipe pipe = make_pipe();
        set_nonblocking(pipe.write);
        const bool reads_alone = core_.settings().stdin_ranks.size() == 1;
        feed_.add_reader(rank.id, std::move(pipe.write), reads_alone ? duplicate(pipe.read.get()) : Fd());
        stdio.numbers[STDIN_FILENO] = stdio.owned.emplace_back(std::move(pipe.read)).get();
    } else if (route_ == StdinRoute::inherited && reads(rank)) {
        stdio.numbers[STDIN_FILENO] = STDIN_FILENO;
    }
}

void JobInput::exited(const LocalRank& rank) {
    if (!is_relayed_to(rank)) return;
    keyboard_.reset();
    feed_.remove_reader(rank.id);
    if (!feed_.has_readers()) core_.send(the_launcher, InputMessage(InputClosed{feed_.most_read()}));
}

void JobInput::receive(const Envelope& envelope) {
    auto input = std::get<InputBytes>(envelope.open<InputMessage>());
    // The rank's terminal has no shell behind it, so the kernel would let Ctrl-Z pass unheeded.
    if (keyboard_ && suspends(keyboard_.get(), input.bytes, interactive_rank_->pid)) {
        core_.send(the_launcher, Report(report::Signalled{SIGTSTP}));
    }
    feed_.receive(std::move(input.bytes), input.is_sample);
}

}  // namespace iolaus
