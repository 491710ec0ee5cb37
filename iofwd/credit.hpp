// Output across a link. A link is always read, so the sender must know that the receiver has room:
// it spends credit on each portion, and gets it back as the receiver passes the portion on.
#pragma once

#include <cstdint>
#include <functional>

#include "iofwd/outlet.hpp"

namespace iolaus {

/// The sender's end.
class CreditWindow final : public Outlet {
public:
    CreditWindow(std::size_t window, std::function<void(std::string portion)> send);

    bool has_room() const override { return in_flight_ < window_; }
    void write(std::string_view file, std::string_view bytes) override;
    void grant(std::size_t credit);
    /// The link is gone: from now on, all is dropped.
    void sever();

private:
    std::size_t window_;
    std::size_t in_flight_ = 0;
    std::function<void(std::string)> send_;
};

/// The receiver's end.
class CreditInflow final : private Feeder {
public:
    /// `on_passed` is called after each portion has gone on, with the credit to give back, which may be 0.
    CreditInflow(Outlet& outlet, std::size_t window, std::function<void(std::size_t credit)> on_passed);
    CreditInflow(const CreditInflow&) = delete;
    CreditInflow& operator=(const CreditInflow&) = delete;
    ~CreditInflow();

    void receive(std::string portion);
    bool empty() const { return portions_.empty(); }

private:
    void take_turn() override;

    Outlet& outlet_;
    std::size_t window_;
    std::size_t owed_ = 0;
    std::function<void(std::size_t)> on_passed_;
    std::deque<std::string> portions_;
};

}  // namespace iolaus
