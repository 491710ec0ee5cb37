#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/simulation/checks.hpp"

namespace iolaus::simulation {
namespace {

constexpr const char* usage = R"(usage: simulate targets [hosts=N] [COST=NANOSECONDS...]
       simulate faults [first=SEED] [seeds=N]
       simulate fence [hosts=N] [ppn=N] [fanout=N] [one_put_in=RANKS] [value=BYTES] [COST=NANOSECONDS...]
       simulate predict [hosts=N] [ranks=N] [cores=N] [COST=NANOSECONDS...]
predict prints the seconds that a job takes where all hosts share one machine; hosts=0 is the launch host alone.
The costs are latency, login_wait, login, proxy, spawn, rank, message, connection and byte.)";

/// The NAME=NUMBER words of the command line.
class Settings {
public:
    explicit Settings(const std::vector<std::string_view>& words) {
        for (const std::string_view word : words) {
            const std::size_t equals = word.find('=');
            const auto number = parse_number<std::uint32_t>(word.substr(equals + 1));
            if (equals == word.npos || !number) throw Error(usage);
            unread_[word.substr(0, equals)] = *number;
        }
    }

    std::uint32_t take(std::string_view name, std::uint32_t otherwise) {
        const auto given = unread_.extract(name);
        return given ? given.mapped() : otherwise;
    }

    Costs take_costs() {
        Costs costs;
        const auto read = [this](std::string_view name, Duration& cost) {
            cost = 1ns * take(name, cost / 1ns);
        };
        read("latency", costs.latency);
        read("login_wait", costs.login_wait);
        read("login", costs.login);
        read("proxy", costs.proxy);
        read("spawn", costs.spawn);
        read("rank", costs.rank);
        read("message", costs.message);
        read("connection", costs.connection);
        read("byte", costs.byte);
        return costs;
    }

    void refuse_the_rest() const {
        if (!unread_.empty()) throw Error(usage);
    }

private:
    std::map<std::string_view, std::uint32_t> unread_;
};

bool predict(Settings settings) {
    const std::uint32_t hosts = settings.take("hosts", 0);
    const Scenario scenario{.options = fmt::format("-n {} {}", settings.take("ranks", 1),
                                                   hosts == 0 ? "" : fmt::format("-hosts sim[1-{}]", hosts)),
                            .costs = settings.take_costs(),
                            .cores = settings.take("cores", 2),
                            .one_machine = true};
    settings.refuse_the_rest();
    const Result result = simulate(scenario);
    const std::string complaint = judge(scenario, result);
    std::puts((complaint.empty() ? fmt::format("{:.6f}", seconds(result.mpiexec_ended)) : complaint).c_str());
    return complaint.empty();
}

bool run(std::string_view command, Settings settings) {
    if (command == "targets") {
        const std::uint32_t hosts = settings.take("hosts", 10'000);
        const Costs costs = settings.take_costs();
        settings.refuse_the_rest();
        return check_targets(hosts, costs);
    }
    if (command == "faults") {
        const std::uint32_t first = settings.take("first", 1);
        const std::uint32_t seeds = settings.take("seeds", 1);
        settings.refuse_the_rest();
        return check_faults(first, seeds);
    }
    if (command == "fence") {
        const FenceJob job{settings.take("hosts", 100), settings.take("ppn", 100), settings.take("fanout", 32),
                           settings.take("one_put_in", 1), settings.take("value", 16)};
        const Costs costs = settings.take_costs();
        settings.refuse_the_rest();
        if (job.one_put_in == 0) throw Error(usage);
        measure_fence(job, costs);
        return true;
    }
    if (command == "predict") return predict(std::move(settings));
    throw Error(usage);
}

}  // namespace
}  // namespace iolaus::simulation

int main(int argc, char** argv) try {
    using namespace iolaus::simulation;
    if (argc < 2) throw iolaus::Error(usage);
    return run(argv[1], Settings({argv + 2, argv + argc})) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
