#include "iofwd/grouped_output.hpp"

#include <algorithm>

namespace iolaus {

GroupedOutput::GroupedOutput(EventLoop& loop, OutputSink& sink) : sink_(sink), worker_(loop) {
    sink_.on_progress = [this] { confirm_written_groups(); };
}

GroupedOutput::~GroupedOutput() {
    sink_.on_progress = nullptr;
    sink_.withdraw(*this);
}

void GroupedOutput::write(std::string_view group, std::string_view bytes) {
    if (group.empty()) return add_whole(bytes, /*is_message=*/false);
    auto entry = open_.find(group);
    if (entry == open_.end()) entry = open_.emplace(group, std::make_shared<Spool>()).first;
    entry->second->append(bytes);
    memory_ += bytes.size();
    if (bytes.empty()) {
        memory_ -= entry->second->memory_size();
        finished_.push_back({.spool = entry->second, .name = entry->first});
        open_.erase(entry);
    }
    advance();
}

void GroupedOutput::say(std::string_view text) {
    add_whole(text, /*is_message=*/true);
}

void GroupedOutput::add_whole(std::string_view bytes, bool is_message) {
    finished_.push_back({std::make_shared<Spool>(), is_message});
    finished_.back().spool->append(bytes);
    advance();
}

void GroupedOutput::show_status(std::string text) {
    status_ = std::move(text);
    advance();
}

void GroupedOutput::take_turn() {
    awaits_sink_ = false;
    advance();
    offer_room();
    if (drained() && on_drained) on_drained();
}

void GroupedOutput::advance() {
    while (!is_busy_ && !awaits_sink_ && !finished_.empty()) {
        if (sink_.has_room()) {
            write_first_group();
        } else {
            awaits_sink_ = true;
            sink_.await_room(*this);
        }
    }
    if (!drained()) return;
    if (sink_.has_room() || status_.empty()) update_status(/*is_wanted=*/true);
    if (memory_ > most_in_memory) spill_largest();
}

void GroupedOutput::write_first_group() {
    const FinishedGroup first = finished_.front();
    if (!first.spool->has_spilled_bytes()) {
        finished_.pop_front();
        write_to_sink(first.spool->take_memory(), first.is_message);
        if (!first.name.empty()) in_sink_.push_back({first.name, sink_.bytes_given()});
        return confirm_written_groups();
    }
    is_busy_ = true;
    const auto part = std::make_shared<std::pair<int, std::string>>();
    worker_.run([spool = first.spool, part] { part->first = spool->take_spilled(part->second); },
                [this, part] {
                    is_busy_ = false;
                    if (part->first != 0) finished_.front().name.clear();
                    if (part->first != 0 && on_loss) on_loss(part->first);
                    write_to_sink(part->second, /*is_message=*/false);
                    take_turn();
                });
}

void GroupedOutput::confirm_written_groups() {
    for (; !in_sink_.empty() && in_sink_.front().end <= sink_.bytes_written(); in_sink_.pop_front()) {
        if (on_written) on_written(in_sink_.front().name);
    }
}

void GroupedOutput::spill_largest() {
    const auto is_smaller = [](const auto& left, const auto& right) {
        return left.second->memory_size() < right.second->memory_size();
    };
    auto& [name, spool] = *std::max_element(open_.begin(), open_.end(), is_smaller);
    memory_ -= spool->memory_size();
    is_busy_ = true;
    // The worker thread takes this spool, so output that arrives meanwhile goes to a new one.
    const std::shared_ptr<Spool> spilled = std::exchange(spool, std::make_shared<Spool>());
    const auto error = std::make_shared<int>(0);
    worker_.run([spilled, error] { *error = spilled->spill(); },
                [this, spilled, later = spool, group = name, error] {
                    is_busy_ = false;
                    const auto entry = open_.find(group);
                    if (*error == 0 && entry != open_.end() && entry->second == later) {
                        spilled->append(later->take_memory());
                        entry->second = spilled;
                    } else {
                        finished_.push_front({spilled});
                    }
                    if (*error != 0 && on_spill_failure) std::exchange(on_spill_failure, nullptr)(*error);
                    take_turn();
                });
}

void GroupedOutput::write_to_sink(std::string_view bytes, bool is_message) {
    if (bytes.empty()) return;
    update_status(/*is_wanted=*/false);
    is_message ? sink_.say(bytes) : sink_.write("", bytes);
}

/// The cursor stays at the start of the status line, so whatever comes next can erase it first.
void GroupedOutput::update_status(bool is_wanted) {
    const std::string text = is_wanted ? status_ : "";
    if (text == shown_status_) return;
    sink_.say("\33[K" + text + "\r");
    shown_status_ = text;
}

}  // namespace iolaus
