// The answer that a request is owed.
#pragma once

#include <functional>
#include <memory>

#include "pmi/message.hpp"

namespace iolaus::pmi {

using Writer = std::function<void(std::string_view)>;

/// It may be copied, and kept for longer than its connection lasts.
class Reply {
public:
    /// `writer` is emptied when the connection goes.
    Reply(std::shared_ptr<const Writer> writer, Message opening)
        : writer_(std::move(writer)), opening_(std::move(opening)) {}

    void succeed(const Fields& fields = {}) const { send(0, fields); }
    void fail(std::string_view reason, Fields fields = {}) const;
    /// Fails if there is a reason to.
    void conclude(std::string_view refusal) const { refusal.empty() ? succeed() : fail(refusal); }

private:
    void send(int code, const Fields& fields) const;

    std::shared_ptr<const Writer> writer_;
    Message opening_;
};

}  // namespace iolaus::pmi
