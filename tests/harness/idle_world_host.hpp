// A base for stand-ins for a proxy, which override only what they care about.
#pragma once

#include "pmi/world.hpp"

namespace iolaus::harness {

/// It hears everything and answers nothing.
class IdleWorldHost : public pmi::WorldHost {
public:
    std::uint32_t app_of(RankId /*rank*/) override { return 0; }
    std::optional<std::string> provided_value(RankId /*asker*/, const std::string& /*key*/) override {
        return {};
    }
    void initialised(RankId /*rank*/) override {}
    void finalized(RankId /*rank*/) override {}
    void aborted(RankId /*rank*/, int /*code*/, const std::string& /*stderr_tail*/) override {}
    void set_in_barrier(RankId /*rank*/, bool /*in_barrier*/) override {}
    void spawn(RankId /*parent*/, SpawnRequest /*request*/,
               std::function<void(const SpawnResult&)> /*done*/) override {}
    void publish(const std::string& /*name*/, const std::string& /*port*/, OnResult /*done*/) override {}
    void unpublish(const std::string& /*name*/, OnResult /*done*/) override {}
    void lookup(const std::string& /*name*/, Finding /*done*/) override {}

protected:
    ~IdleWorldHost() = default;
};

}  // namespace iolaus::harness
