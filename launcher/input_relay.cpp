#include "launcher/input_relay.hpp"

#include <unistd.h>

#include "iofwd/input_feed.hpp"
#include "launcher/stdio_config.hpp"
#include "tree/input_messages.hpp"

namespace iolaus {

InputRelay::InputRelay(LauncherCore& core, const JobPlan& plan, bool interactive)
    : core_(core),
      job_(plan.id),
      hosts_(hosts_reading_stdin(plan)),
      has_one_reader_(plan.settings.stdin_ranks.size() == 1 || plan.size() == 1),
      has_other_ranks_(plan.size() > 1),
      interactive_(interactive) {
    for (const HostId host : hosts_.members()) {
        taken_[host] = 0;
        totals_.insert(0);
    }
}

std::unique_ptr<JobPart> InputRelay::make_part() {
    struct Part final : JobPart {
        explicit Part(InputRelay& its_relay) : relay(its_relay) {}
        void all_started() override { relay.start(); }
        void receive(const Envelope& envelope) override { relay.receive(envelope); }
        InputRelay& relay;
    };
    return std::make_unique<Part>(*this);
}

void InputRelay::start() {
    if (taken_.empty()) return;
    reader_.emplace(core_.loop(), STDIN_FILENO, has_one_reader_, [this](std::string bytes, bool is_sample) {
        passed_ctrl_c_ |= terminal_is_raw() && bytes.find('\x03') != std::string::npos;
        core_.send_to_each(hosts_, job_, InputMessage(InputBytes{std::move(bytes), is_sample}));
    });
    reader_->on_error = [this](int error) { core_.fail(Error("cannot read stdin: " + error_text(error))); };
    resume();
}

void InputRelay::resume() {
    if (!reader_ || taken_.empty()) return;
    if (interactive_ && !raw_mode_ && in_foreground_of(STDIN_FILENO)) raw_mode_.emplace(STDIN_FILENO);
    reader_->reconsider();
}

void InputRelay::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::input || !taken_.contains(envelope.from)) return;
    const auto message = envelope.open<InputMessage>();
    if (const auto* taken = std::get_if<InputTaken>(&message)) return note_taken(envelope.from, taken->total);

    most_read_ = std::max(most_read_, std::get<InputClosed>(message).total_read);
    note_taken(envelope.from, InputFeed::wants_no_more);
    taken_.erase(envelope.from);
    if (!taken_.empty()) return;
    if (reader_) reader_->finish(most_read_);
    if (has_other_ranks_) release_terminal();  // so that Ctrl-C reaches them
}

void InputRelay::note_taken(HostId host, std::uint64_t total) {
    totals_.erase(totals_.find(std::exchange(taken_[host], total)));
    const std::uint64_t slowest = std::min(total, totals_.empty() ? total : *totals_.begin());
    totals_.insert(total);
    if (reader_ && slowest != InputFeed::wants_no_more) reader_->taken(slowest);
}

}  // namespace iolaus
