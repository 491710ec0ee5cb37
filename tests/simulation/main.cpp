#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/simulation/checks.hpp"
#include "tests/simulation/exchange.hpp"

namespace iolaus::simulation {
namespace {

constexpr const char* usage = R"(usage: simulate targets [hosts=N] [COST=NANOSECONDS...]
       simulate faults [first=SEED] [seeds=N]
       simulate exchange [library=mpich4|mpich5|ompi] [launcher=ssh|slurm|pbs] [hosts=N] [ppn=N] [fanout=N]
                         [sampled=0|1] [keys=N] [readers=N] [COST=NANOSECONDS...]
       simulate predict [hosts=N] [ranks=N] [cores=N] [COST=NANOSECONDS...]
exchange takes the numbers of keys and of readers on each host from the library, unless they are given.
predict prints the seconds that a job takes where all hosts share one machine; hosts=0 is the launch host alone.
The costs are latency, login_wait, login, proxy, spawn, rank, message, connection, request, reply, kib
and stored_kib.)";

/// The NAME=VALUE words of the command line.
class Settings {
public:
    explicit Settings(const std::vector<std::string_view>& words) {
        for (const std::string_view word : words) {
            const std::size_t equals = word.find('=');
            if (equals == word.npos) throw Error(usage);
            unread_[word.substr(0, equals)] = word.substr(equals + 1);
        }
    }

    std::string take_text(std::string_view name, const std::string& otherwise) {
        const auto given = unread_.extract(name);
        return given ? std::string(given.mapped()) : otherwise;
    }

    std::uint32_t take(std::string_view name, std::uint32_t otherwise) {
        const auto number = parse_number<std::uint32_t>(take_text(name, std::to_string(otherwise)));
        if (!number) throw Error(usage);
        return *number;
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
        read("request", costs.request);
        read("reply", costs.reply);
        read("kib", costs.kib);
        read("stored_kib", costs.stored_kib);
        return costs;
    }

    void refuse_the_rest() const {
        if (!unread_.empty()) throw Error(usage);
    }

private:
    std::map<std::string_view, std::string_view> unread_;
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

bool run_exchange(Settings settings) {
    Scenario scenario = exchange_scenario({.library = settings.take_text("library", "mpich5"),
                                           .launcher = settings.take_text("launcher", "ssh"),
                                           .hosts = settings.take("hosts", 10'000),
                                           .ranks_per_host = settings.take("ppn", 100),
                                           .fanout = settings.take("fanout", 32),
                                           .is_sampled = settings.take("sampled", 1) != 0});
    AddressExchange& exchange = *scenario.program.exchange;
    exchange.keys_per_host = settings.take("keys", exchange.keys_per_host);
    exchange.readers_per_host = settings.take("readers", exchange.readers_per_host);
    scenario.costs = settings.take_costs();
    settings.refuse_the_rest();
    measure_exchange(scenario);
    return true;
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
    if (command == "exchange") return run_exchange(std::move(settings));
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
