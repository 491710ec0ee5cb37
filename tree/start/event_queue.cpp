#include "tree/start/event_queue.hpp"

namespace iolaus::start {

StarterEventQueue::StarterEventQueue(EventLoop& loop, StarterEvents& events)
    : events_(events), next_turn_(loop, [this] { deliver_next(); }) {}

void StarterEventQueue::connected(HostId child, Channel channel) {
    post({child, [this, child, kept = std::make_shared<Channel>(std::move(channel))] {
              events_.connected(child, std::move(*kept));
          }});
}

void StarterEventQueue::failed(HostId host, std::string reason) {
    post({host, [this, host, text = std::move(reason)] { events_.start_failed(host, text, false); }});
}

void StarterEventQueue::refer_to_root(HostId host, std::string reason) {
    post({host, [this, host, text = std::move(reason)] { events_.start_failed(host, text, true); }});
}

void StarterEventQueue::announce(std::string text) {
    post({std::nullopt, [this, kept = std::move(text)] { events_.announce(kept); }});
}

void StarterEventQueue::warn(std::string text) {
    post({std::nullopt, [this, kept = std::move(text)] { events_.warn(kept); }});
}

void StarterEventQueue::withdraw(HostId host) {
    std::erase_if(queue_, [&](const Report& report) { return report.subject == host; });
}

void StarterEventQueue::post(Report report) {
    queue_.push_back(std::move(report));
    next_turn_.start({});
}

/// One in each turn, since the proxy may answer by destroying the starter.
void StarterEventQueue::deliver_next() {
    if (queue_.empty()) return;
    const Report report = std::move(queue_.front());
    queue_.pop_front();
    if (!queue_.empty()) next_turn_.start({});
    report.deliver();
}

}  // namespace iolaus::start
