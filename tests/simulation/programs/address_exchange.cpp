#include "tests/simulation/programs/address_exchange.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace iolaus::simulation {

ExchangeSteps::ExchangeSteps(const AddressExchange& exchange, HostId host, std::uint32_t local_rank,
                             std::uint32_t local_size)
    : exchange_(exchange), host_(host), local_rank_(local_rank), local_size_(local_size) {}

std::optional<std::string> ExchangeSteps::next_request() {
    while (phase_ != Phase::done) {
        if (auto request = request_of_phase(requests_in_phase_++)) return request;
        phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
        requests_in_phase_ = 0;
    }
    return std::nullopt;
}

std::optional<std::string> ExchangeSteps::request_of_phase(std::uint32_t index) {
    const bool shares_name = exchange_.segment_name_bytes > 0 && index == 0;
    switch (phase_) {
    case Phase::open:
        if (index < exchange_.opening_requests) return "get_maxes";
        break;
    case Phase::first_barrier:
    case Phase::second_barrier:
        if (shares_name) return "barrier_in";
        break;
    case Phase::put_name:
        if (!shares_name || local_rank_ > 0) break;
        return fmt::format("put key=-bcast-1-{} value={}", host_,
                           std::string(exchange_.segment_name_bytes, 'n'));
    case Phase::put: {
        const std::uint32_t own = local_rank_ + index * local_size_;
        if (own >= exchange_.keys_per_host) break;
        const std::uint32_t key = (host_ - 1) * exchange_.keys_per_host + own;
        return fmt::format("put key=-allgather-shm-1-{} value={}", key, value_of(key));
    }
    case Phase::barrier:
        if (index == 0) return "barrier_in";
        break;
    case Phase::get: {
        const std::uint32_t readers = std::min(exchange_.readers_per_host, local_size_);
        const bool has_data = exchange_.sampled_hosts.empty() || exchange_.sampled_hosts.contains(host_);
        const std::uint32_t key = local_rank_ + index * readers;
        if (!has_data || local_rank_ >= readers || key >= exchange_.hosts * exchange_.keys_per_host) break;
        wanted_key_ = key;
        return fmt::format("get key=-allgather-shm-1-{}", key);
    }
    case Phase::done: break;
    }
    return std::nullopt;
}

bool ExchangeSteps::accepts(std::string_view reply) const {
    if (wanted_key_) return reply.find("value=" + value_of(*wanted_key_)) != std::string_view::npos;
    return reply.find(" rc=0") != std::string_view::npos;
}

std::string ExchangeSteps::value_of(std::uint32_t key) const {
    return fmt::format("{:0{}}", key, exchange_.value_bytes);
}

}  // namespace iolaus::simulation
