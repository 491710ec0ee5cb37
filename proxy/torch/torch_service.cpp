// --torch: the variables by which PyTorch, DeepSpeed and JAX recognise a distributed job.
#include <netinet/in.h>

#include <algorithm>

#include "base/affinity.hpp"
#include "base/tcp.hpp"
#include "proxy/host_job.hpp"
#include "proxy/placement/cgroup.hpp"
#include "proxy/services.hpp"
#include "tree/pool/socket.hpp"
#include "tree/torch_messages.hpp"

namespace iolaus {
namespace {

/// Rank 0 listens only after seconds of imports. Linux gives outgoing connections ports from 32768 on, so a
/// lower one stays free meanwhile. The job's unique name spreads simultaneous jobs over the range.
/// `claim` holds a name that keeps other jobs of this host, as in a pool, from choosing the same port.
std::uint16_t find_free_port(const std::string& job_name, Fd& claim) {
    constexpr std::size_t lowest = 20'000;
    constexpr std::size_t count = 32'768 - lowest;
    const std::size_t start = std::hash<std::string>()(job_name) % count;
    // Any user can take all the names, so a second round does without one.
    for (std::size_t tried = 0; tried < 2 * count; ++tried) {
        const auto port = static_cast<std::uint16_t>(lowest + (start + tried) % count);
        const sockaddr_in any{AF_INET, htons(port), {htonl(INADDR_ANY)}};
        claim = pool::bind_name(fmt::format("iolaus-torch-port/{}", port));
        if ((claim || tried >= count) && listen_at(&any, sizeof any)) return port;
    }
    fail_errno("no TCP port from {} to {} is free for MASTER_PORT", lowest, lowest + count - 1);
}

/// The position of `host` among the job's hosts, in the order of their first ranks.
std::size_t position_of(HostId host, const RankLayout& layout) {
    RangeSet earlier;
    for (const RankLayout::Block& block : layout.cycle()) {
        const bool has_host = host >= block.first_host && host - block.first_host < block.hosts;
        earlier.add(RangeSet::counting(block.first_host, has_host ? host - block.first_host : block.hosts));
        if (has_host) break;
    }
    return earlier.size();
}

class TorchVariables final : public HostJobPart {
public:
    TorchVariables(HostId host, HostJob& job)
        : job_(job), group_rank_(position_of(host, job.plan.layout)), groups_(job.plan.layout.hosts().size()) {}

    void check() override {
        if (job_.ranks.front().id == 0) master_.port = find_free_port(job_.plan.name, port_claim_);
        usable_cpus_ = affinity_of(0).size();
        if (const auto quota = Cgroups::of_this_process().tightest_cpu_quota())
            usable_cpus_ = std::min(usable_cpus_, static_cast<std::size_t>(*quota));
    }

    void checked() override {
        if (master_.port != 0) job_.send(TorchMessage(master_));
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic == Topic::torch) master_ = std::get<TorchMaster>(envelope.open<TorchMessage>());
    }

    void setup_rank(LocalRank& rank, RankLaunch& launch) override {
        Environment& variables = launch.spec.environment;
        const auto set = [&](std::initializer_list<const char*> names, std::size_t value) {
            for (const char* name : names) variables.set(name, std::to_string(value));
        };
        // The names with CROSS, and LOCAL_SIZE, are DeepSpeed's.
        set({"RANK", "ROLE_RANK"}, rank.id);
        set({"WORLD_SIZE", "ROLE_WORLD_SIZE"}, job_.plan.size());
        set({"LOCAL_RANK"}, rank.local_index);
        set({"LOCAL_WORLD_SIZE", "LOCAL_SIZE"}, job_.ranks.size());
        set({"GROUP_RANK", "CROSS_RANK"}, group_rank_);
        set({"GROUP_WORLD_SIZE", "CROSS_SIZE"}, groups_);
        set({"TORCHELASTIC_RESTART_COUNT"}, attempt_of(job_.plan.id));
        set({"TORCHELASTIC_MAX_RESTARTS"}, job_.plan.settings.restarts.value_or(0));
        variables.set("ROLE_NAME", "default");
        variables.set("TORCHELASTIC_USE_AGENT_STORE", "False");  // rank 0 runs the store itself
        variables.set_default("TORCHELASTIC_RUN_ID", "none");
        variables.set_default("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
        variables.set_default("MASTER_ADDR", master_.address);
        variables.set_default("MASTER_PORT", std::to_string(master_.port));
        variables.set_default("OMP_NUM_THREADS", std::to_string(threads_for(rank)));

        // JAX reads its rank from Open MPI's variables, but only if this one of Open MPI 4's launcher is set
        // too.
        const std::string master =
            fmt::format("{}:{}", *variables.get("MASTER_ADDR"), *variables.get("MASTER_PORT"));
        variables.set_default("JAX_COORDINATOR_ADDRESS", master);
        variables.set("OMPI_MCA_orte_hnp_uri", "0.0;tcp://" + master);
    }

private:
    std::size_t threads_for(const LocalRank& rank) const {
        if (const auto chosen = job_.plan.placement.cpus_per_rank) return *chosen;
        const std::size_t share = std::max<std::size_t>(usable_cpus_ / job_.ranks.size(), 1);
        return rank.cpus.empty() ? share : std::min(rank.cpus.size(), share);
    }

    HostJob& job_;
    std::size_t group_rank_;
    std::size_t groups_;
    std::size_t usable_cpus_ = 1;
    TorchMaster master_;
    Fd port_claim_;
};

class TorchService final : public ProxyService {
public:
    explicit TorchService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        return job.plan.settings.torch ? std::make_unique<TorchVariables>(core_.host_id(), job) : nullptr;
    }

private:
    ProxyCore& core_;
};

}  // namespace

std::unique_ptr<ProxyService> make_torch_service(ProxyCore& core) {
    return std::make_unique<TorchService>(core);
}

}  // namespace iolaus
