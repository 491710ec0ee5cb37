// A proxy's part in pools, whether it is one of a pool's own or belongs to a job that runs in a pool.
#include <fcntl.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pool/pool_host.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

/// Narrows the job's lists of GPUs to those of its lease, before placement shares them out among the ranks.
class LeasedGpus final : public HostJobPart {
public:
    LeasedGpus(LocalJob& job, Environment lists) : job_(job), lists_(std::move(lists)) {}

    void check() override {
        for (std::size_t app = 0; app < job_.apps.size(); ++app) {
            for (const auto& [name, value] : lists_) {
                if (!job_.plan.apps[app].variables.has(name)) job_.apps[app].environment.set(name, value);
            }
        }
    }

private:
    LocalJob& job_;
    Environment lists_;
};

/// The pool puts its first host's links to mpiexec in PATH. A host that was sent Iolaus has them elsewhere, and
/// would find another launcher's mpiexec instead.
void use_own_mpiexec(Environment& variables) {
    const std::optional<std::string> path = variables.get("PATH");
    if (!path) return;
    const std::string own = installed_private_file("pool-bin");
    std::vector<std::string> directories;
    for (const std::string_view directory : split(*path, ':'))
        directories.emplace_back(directory.ends_with("/lib/iolaus/pool-bin") ? own : directory);
    variables.set("PATH", join(directories, ":"));
}

class PoolService final : public ProxyService {
public:
    explicit PoolService(ProxyCore& core) : core_(core), lease_(core.settings().starter.pool) {
        // A daemon that a rank leaves behind must not keep the lease.
        if (lease_ && core.host_id() == root_host && fcntl(lease_->connection, F_SETFD, FD_CLOEXEC) != 0)
            fail_errno("cannot use the connection to the pool");
    }

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        if (lease_ || host_) {
            use_own_mpiexec(job.plan.inherited);
            for (AppPlan& app : job.plan.apps) use_own_mpiexec(app.variables);
        }
        if (!lease_ || !lease_->gpu_lists.contains(core_.host().name)) return nullptr;
        return std::make_unique<LeasedGpus>(job, lease_->gpu_lists.at(core_.host().name));
    }

    void finish() override { host_.reset(); }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::pool) return;
        const auto message = envelope.open<PoolMessage>();
        if (std::holds_alternative<pool::OpenHost>(message)) host_.emplace(core_);
        if (host_) host_->receive(envelope.from, message);
    }

private:
    ProxyCore& core_;
    const std::optional<PoolLease>& lease_;
    std::optional<pool::PoolHost> host_;
};

}  // namespace

std::unique_ptr<ProxyService> make_pool_service(ProxyCore& core) {
    return std::make_unique<PoolService>(core);
}

}  // namespace iolaus
