// The pending reply to one PMI request.
#pragma once

#include <functional>
#include <memory>

#include "pmi/message.hpp"

namespace iolaus::pmi {

using Writer = std::function<void(std::string_view)>;

/// It may be copied, and kept for longer than its connection lasts.
class Reply {
public:
    /// `writer` is cleared when the connection closes.
    Reply(std::shared_ptr<const Writer> writer, Message opening)
        : writer_(std::move(writer)), opening_(std::move(opening)) {}

    void succeed(const Fields& fields = {}) const { send(0, fields); }
    void fail(std::string_view reason, Fields fields = {}) const;
    /// Replies with an error if the reason is not empty, and otherwise with success.
    void conclude(std::string_view refusal) const { refusal.empty() ? succeed() : fail(refusal); }

private:
    void send(int code, const Fields& fields) const;

    std::shared_ptr<const Writer> writer_;
    Message opening_;
};

}  // namespace iolaus::pmi
