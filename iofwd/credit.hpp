// Output across a link. A link is always read, so the sender must know that the receiver has room:
// it spends credit on each chunk, and gets it back as the receiver passes the chunk on.
//
// A chunk cannot be cut, since its lines must stay whole. One that needs more than half the window
// therefore waits for a ticket instead, of which all the children of a proxy share a few. The sender
// asks for one with an empty message.
#pragma once

#include <cstdint>
#include <functional>

#include "iofwd/outlet.hpp"

namespace iolaus {

/// What a receiver hands back.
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
    /// The link is gone: from now on, all is dropped.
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

/// What the inflows of one lane share.
struct LargeChunkTokens {
    std::size_t free = 3;
    std::deque<CreditInflow*> queue;
};

/// The receiver's end.
class CreditInflow final : private Feeder {
public:
    /// `give` is called after each chunk has gone on, if only with an empty grant, and for each ticket.
    CreditInflow(Outlet& outlet, std::size_t window, LargeChunkTokens& tokens, std::function<void(Grant)> give);
    CreditInflow(const CreditInflow&) = delete;
    CreditInflow& operator=(const CreditInflow&) = delete;
    ~CreditInflow();

    void receive(std::string message);
    /// The link is gone, so its unused ticket goes to another. What has arrived is still passed on.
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
