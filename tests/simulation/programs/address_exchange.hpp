// The PMI requests by which an MPI library's ranks learn each other's addresses in MPI_Init.
#pragma once

#include <optional>
#include <string>

#include "base/ranges.hpp"

namespace iolaus::simulation {

/// The hosts are sim1 to simN.
struct AddressExchange {
    std::uint32_t hosts = 0;
    std::uint32_t opening_requests = 0;  ///< of each rank, after init
    /// If it is not 0, two barriers come first, and between them each host puts a name of this length.
    std::uint32_t segment_name_bytes = 0;
    std::uint32_t keys_per_host = 1;  ///< its ranks share out the putting
    std::uint32_t value_bytes = 0;
    std::uint32_t readers_per_host = 0;  ///< they share out the getting of all keys
    /// If there are any, only these hosts receive the data of fences, and only their ranks get keys.
    RangeSet sampled_hosts;
};

/// One rank's part in it.
class ExchangeSteps {
public:
    /// `host` counts from 1.
    ExchangeSteps(const AddressExchange& exchange, HostId host, std::uint32_t local_rank,
                  std::uint32_t local_size);

    /// Returns nothing after the last.
    std::optional<std::string> next_request();
    /// Whether this is the right reply to the latest request.
    bool accepts(std::string_view reply) const;
    bool is_past_barrier() const { return phase_ > Phase::barrier; }

private:
    enum class Phase : std::uint8_t { open, first_barrier, put_name, second_barrier, put, barrier, get, done };

    std::optional<std::string> request_of_phase(std::uint32_t index);
    std::string value_of(std::uint32_t key) const;

    const AddressExchange& exchange_;
    HostId host_;
    std::uint32_t local_rank_;
    std::uint32_t local_size_;
    Phase phase_ = Phase::open;
    std::uint32_t requests_in_phase_ = 0;
    std::optional<std::uint32_t> wanted_key_;
};

}  // namespace iolaus::simulation
