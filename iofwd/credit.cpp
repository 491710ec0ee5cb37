#include "iofwd/credit.hpp"

#include <algorithm>

#include "base/wire.hpp"

namespace iolaus {
namespace {

constexpr std::size_t longest_prompt = 1024;

/// Counts what it takes to keep a portion, so that many tiny ones are bounded too.
std::size_t cost_of(const std::string& portion) {
    return portion.size() + 2 * sizeof portion;
}

}  // namespace

CreditWindow::CreditWindow(std::size_t window, std::function<void(std::string)> send)
    : window_(window), send_(std::move(send)) {}

void CreditWindow::write(std::string_view file, std::string_view bytes) {
    if (!send_) return;
    std::string portion;
    wire::put_string(portion, file);
    portion += bytes;
    in_flight_ += cost_of(portion);
    send_(std::move(portion));
}

void CreditWindow::grant(std::size_t credit) {
    in_flight_ -= std::min(credit, in_flight_);
    offer_room();
}

void CreditWindow::sever() {
    send_ = nullptr;
    grant(in_flight_);
}

CreditInflow::CreditInflow(Outlet& outlet, std::size_t window, std::function<void(std::size_t)> on_passed)
    : outlet_(outlet), window_(window), on_passed_(std::move(on_passed)) {}

CreditInflow::~CreditInflow() {
    if (!empty()) outlet_.withdraw(*this);
}

void CreditInflow::receive(std::string portion) {
    if (!outlet_.has_room()) portion.shrink_to_fit();
    portions_.push_back(std::move(portion));
    if (portions_.size() == 1) take_turn();
}

void CreditInflow::take_turn() {
    if (outlet_.has_room()) {
        std::string_view bytes = portions_.front();
        std::string file;
        wire::take(bytes, file);
        outlet_.write(file, bytes);
        // A short portion with no newline at its end is a prompt, which has waited once already.
        if (bytes.size() < longest_prompt && !bytes.ends_with('\n')) outlet_.hurry();
        owed_ += cost_of(portions_.front());
        portions_.pop_front();
        on_passed_(owed_ >= window_ / 4 ? std::exchange(owed_, 0) : 0);
    }
    if (!empty()) outlet_.await_room(*this);
}

}  // namespace iolaus
