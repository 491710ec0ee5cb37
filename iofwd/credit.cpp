#include "iofwd/credit.hpp"

#include <algorithm>
#include <utility>

#include "base/wire.hpp"

namespace iolaus {
namespace {

constexpr std::size_t longest_prompt = 1024;

/// Includes the overhead of storing a chunk, so that the memory of many tiny chunks is bounded too.
std::size_t cost_of(const std::string& chunk) {
    return chunk.size() + 2 * sizeof chunk;
}

/// A smaller chunk always fits in the end, as the receiver withholds less than a quarter of the credit.
bool needs_token(const std::string& chunk, std::size_t window) {
    return cost_of(chunk) > window / 2;
}

}  // namespace

CreditWindow::CreditWindow(std::size_t window, std::function<void(std::string)> send)
    : window_(window), send_(std::move(send)) {}

void CreditWindow::write(std::string_view file, std::string_view bytes) {
    if (!send_) return;
    std::string& chunk = unsent_.emplace_back();
    wire::put_string(chunk, file);
    chunk += bytes;
    send_what_fits();
}

void CreditWindow::receive(Grant grant) {
    in_flight_ -= std::min(grant.credit, in_flight_);
    if (grant.token) token_ = Token::held;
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
        std::string& chunk = unsent_.front();
        if (!needs_token(chunk, window_)) {
            if (in_flight_ + cost_of(chunk) > window_) return;
            in_flight_ += cost_of(chunk);
        } else if (token_ == Token::held) {
            token_ = Token::none;
        } else {
            if (std::exchange(token_, Token::wanted) == Token::none) send_("");
            return;
        }
        send_(std::move(chunk));
    }
}

CreditInflow::CreditInflow(Outlet& outlet, std::size_t window, LargeChunkTokens& tokens,
                           std::function<void(Grant)> give)
    : outlet_(outlet), window_(window), tokens_(tokens), give_(std::move(give)) {}

CreditInflow::~CreditInflow() {
    std::erase(tokens_.queue, this);
    if (!empty()) outlet_.withdraw(*this);
}

void CreditInflow::receive(std::string message) {
    if (message.empty()) {
        tokens_.queue.push_back(this);
        return grant_tokens();
    }
    if (needs_token(message, window_)) awaits_long_chunk_ = false;
    if (!outlet_.has_room()) message.shrink_to_fit();
    chunks_.push_back(std::move(message));
    if (chunks_.size() == 1) take_turn();
}

void CreditInflow::sever() {
    std::erase(tokens_.queue, this);
    if (std::exchange(awaits_long_chunk_, false)) ++tokens_.free;
    grant_tokens();
}

void CreditInflow::take_turn() {
    if (outlet_.has_room()) {
        const std::string chunk = std::move(chunks_.front());
        chunks_.pop_front();
        std::string_view bytes = chunk;
        std::string file;
        wire::take(bytes, file);
        outlet_.write(file, bytes);
        // A short chunk that ends without a newline is a prompt, which the sender has already delayed once.
        if (bytes.size() < longest_prompt && !bytes.ends_with('\n')) outlet_.flush_soon();

        if (needs_token(chunk, window_)) {
            ++tokens_.free;
        } else {
            owed_ += cost_of(chunk);
        }
        give_({.credit = owed_ >= window_ / 4 ? std::exchange(owed_, 0) : 0});
        grant_tokens();
    }
    if (!empty()) outlet_.await_room(*this);
}

void CreditInflow::grant_tokens() {
    while (tokens_.free > 0 && !tokens_.queue.empty()) {
        CreditInflow& next = *tokens_.queue.front();
        tokens_.queue.pop_front();
        --tokens_.free;
        next.awaits_long_chunk_ = true;
        next.give_({.token = true});
    }
}

}  // namespace iolaus
