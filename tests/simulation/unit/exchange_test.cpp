// Address exchanges whose data takes many frames.
#include "tests/simulation/exchange.hpp"

#include <gtest/gtest.h>

namespace iolaus::simulation {
namespace {

Result run_to_success(const Scenario& scenario) {
    Result result = simulate(scenario);
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.defects, std::vector<std::string>());
    return result;
}

/// With a slow network, so that a small job is limited by its bytes as a large one is.
Result run_on_slow_network(const ExchangeJob& job) {
    Scenario scenario = exchange_scenario(job);
    scenario.costs.kib = 100us;
    return run_to_success(scenario);
}

double time_in_fence(const Result& result) {
    return static_cast<double>((result.all_past_barrier.value() - result.all_running.value()).count());
}

TEST(Exchange, DataGoesDownAllLevelsOfTheTreeAtOnce) {
    const auto time_with = [](std::uint32_t fanout) {
        Scenario scenario = exchange_scenario({"ompi", "ssh", 30, 1, fanout});
        scenario.program.exchange->keys_per_host = 10;
        scenario.program.exchange->value_bytes = 16'000;
        scenario.costs.kib = 100us;
        return time_in_fence(run_to_success(scenario));
    };
    // A flat tree reads the data once and writes it 30 times. With two children a proxy, gathering costs as
    // much as 3 readings. Going down level by level would cost 12 more, and with all levels together it is 3.
    EXPECT_LT(time_with(2), time_with(30) * 10 / 31);
}

TEST(Exchange, SamplingOnePathGivesTheTimeOfTheWholeJob) {
    // Open MPI puts so little for each rank that it takes more of them until the data decides the time.
    for (const auto& [library, ranks] : {std::pair("mpich4", 4U), {"mpich5", 4U}, {"ompi", 60U}}) {
        const Result whole = run_on_slow_network({library, "slurm", 39, ranks, 3, false});
        const Result sampled = run_on_slow_network({library, "slurm", 39, ranks, 3, true});
        EXPECT_EQ(sampled.ranks, 39 + 3 * (ranks - 1));
        EXPECT_EQ(sampled.fence_bytes, whole.fence_bytes) << library;
        EXPECT_NEAR(time_in_fence(sampled) / time_in_fence(whole), 1, 0.1) << library;
    }
}

TEST(Exchange, WhatMpiexecTellsPmixServersGrowsOnlyWithTheirNumber) {
    const auto bytes_with = [](std::uint32_t hosts) {
        return run_to_success(exchange_scenario({"ompi", "ssh", hosts, 1, 32, true})).pmix_bytes;
    };
    const std::size_t for_few = bytes_with(30);
    EXPECT_GT(for_few, 0U);
    EXPECT_LT(bytes_with(120), for_few * 5);
}

}  // namespace
}  // namespace iolaus::simulation
