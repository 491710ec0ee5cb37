#include "iofwd/credit.hpp"

#include <algorithm>
#include <utility>

#include "base/wire.hpp"

namespace iolaus {
namespace {

constexpr std::size_t longest_prompt = 1024;

/// Counts what it takes to keep a portion, so that many tiny ones are bounded too.
std::size_t cost_of(const std::string& portion) {
    return portion.size() + 2 * sizeof portion;
}

/// Any other fits the window sooner or later, as the receiver keeps back less than a quarter of the credit.
bool needs_ticket(const std::string& portion, std::size_t window) {
    return cost_of(portion) > window / 2;
}

}  // namespace

CreditWindow::CreditWindow(std::size_t window, std::function<void(std::string)> send)
    : window_(window), send_(std::move(send)) {}

void CreditWindow::write(std::string_view file, std::string_view bytes) {
    if (!send_) return;
    std::string& portion = unsent_.emplace_back();
    wire::put_string(portion, file);
    portion += bytes;
    send_what_fits();
}

void CreditWindow::receive(Grant grant) {
    in_flight_ -= std::min(grant.credit, in_flight_);
    if (grant.ticket) ticket_ = Ticket::held;
    send_what_fits();
    offer_room();
}

void CreditWindow::sever() {
    send_ = nullptr;
    unsent_.clear();
    receive({.credit = in_flight_});
}

void CreditWindow::send_what_fits() {
    for (; !unsent_.empty(); unsent_.pop_front()) {
        std::string& portion = unsent_.front();
        if (!needs_ticket(portion, window_)) {
            if (in_flight_ + cost_of(portion) > window_) return;
            in_flight_ += cost_of(portion);
        } else if (ticket_ == Ticket::held) {
            ticket_ = Ticket::none;
        } else {
            if (std::exchange(ticket_, Ticket::wanted) == Ticket::none) send_("");
            return;
        }
        send_(std::move(portion));
    }
}

CreditInflow::CreditInflow(Outlet& outlet, std::size_t window, Tickets& tickets,
                           std::function<void(Grant)> give)
    : outlet_(outlet), window_(window), tickets_(tickets), give_(std::move(give)) {}

CreditInflow::~CreditInflow() {
    std::erase(tickets_.queue, this);
    if (!empty()) outlet_.withdraw(*this);
}

void CreditInflow::receive(std::string message) {
    if (message.empty()) {
        tickets_.queue.push_back(this);
        return hand_out_tickets();
    }
    if (needs_ticket(message, window_)) awaits_long_portion_ = false;
    if (!outlet_.has_room()) message.shrink_to_fit();
    portions_.push_back(std::move(message));
    if (portions_.size() == 1) take_turn();
}

void CreditInflow::sever() {
    std::erase(tickets_.queue, this);
    if (std::exchange(awaits_long_portion_, false)) ++tickets_.free;
    hand_out_tickets();
}

void CreditInflow::take_turn() {
    if (outlet_.has_room()) {
        const std::string portion = std::move(portions_.front());
        portions_.pop_front();
        std::string_view bytes = portion;
        std::string file;
        wire::take(bytes, file);
        outlet_.write(file, bytes);
        // A short portion with no newline at its end is a prompt, which has waited once already.
        if (bytes.size() < longest_prompt && !bytes.ends_with('\n')) outlet_.flush_soon();

        if (needs_ticket(portion, window_)) {
            ++tickets_.free;
        } else {
            owed_ += cost_of(portion);
        }
        give_({.credit = owed_ >= window_ / 4 ? std::exchange(owed_, 0) : 0});
        hand_out_tickets();
    }
    if (!empty()) outlet_.await_room(*this);
}

void CreditInflow::hand_out_tickets() {
    while (tickets_.free > 0 && !tickets_.queue.empty()) {
        CreditInflow& next = *tickets_.queue.front();
        tickets_.queue.pop_front();
        --tickets_.free;
        next.awaits_long_portion_ = true;
        next.give_({.ticket = true});
    }
}

}  // namespace iolaus
