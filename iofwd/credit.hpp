// Flow control for output across a link. A link is always read, so the sender must know that the receiver has
// room: it spends credit on each chunk, and gets the credit back when the receiver has passed the chunk on.
//
// A chunk cannot be split, since its lines must stay whole. One that needs more than half the window waits for
// a token instead. All the children of a proxy share a few tokens, and a sender requests one with an empty
// message.
#pragma once

#include <cstdint>
#include <functional>

#include "iofwd/outlet.hpp"

namespace iolaus {

/// The credit or token that a receiver sends to a sender.
struct Grant {
    std::size_t credit = 0;
    bool token = false;
};

/// The sender's end.
class CreditWindow final : public Outlet {
public:
    CreditWindow(std::size_t window, std::function<void(std::string message)> send);

    bool has_room() const override { return all_sent() && in_flight_ < window_; }
    void write(std::string_view file, std::string_view bytes) override;
    bool all_sent() const { return unsent_.empty(); }
    void receive(Grant grant);
    /// The link has closed. All further output is dropped.
    void sever();

private:
    enum class Token { none, wanted, held };

    void send_what_fits();

    std::size_t window_;
    std::size_t in_flight_ = 0;
    Token token_ = Token::none;
    std::deque<std::string> unsent_;
    std::function<void(std::string)> send_;
};

class CreditInflow;

/// The tokens that the CreditInflows of one lane share.
struct LargeChunkTokens {
    std::size_t free = 3;
    std::deque<CreditInflow*> queue;
};

/// The receiver's end.
class CreditInflow final : private Feeder {
public:
    /// `give` is called after each chunk is passed on, even if the grant is empty, and for each token.
    CreditInflow(Outlet& outlet, std::size_t window, LargeChunkTokens& tokens, std::function<void(Grant)> give);
    CreditInflow(const CreditInflow&) = delete;
    CreditInflow& operator=(const CreditInflow&) = delete;
    ~CreditInflow();

    void receive(std::string message);
    /// The link has closed, so its unused token is released. Chunks that have arrived are still passed on.
    void sever();
    bool empty() const { return chunks_.empty(); }

private:
    void take_turn() override;
    void grant_tokens();

    Outlet& outlet_;
    std::size_t window_;
    LargeChunkTokens& tokens_;
    bool awaits_long_chunk_ = false;
    std::size_t owed_ = 0;
    std::function<void(Grant)> give_;
    std::deque<std::string> chunks_;
};

}  // namespace iolaus
