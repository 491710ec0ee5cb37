// Answers the iolaus command for a pool, on any of its hosts.
#pragma once

#include "launcher/insight/control_server.hpp"
#include "launcher/job_manager.hpp"
#include "launcher/pool/leases.hpp"

namespace iolaus::pool {

class StatusService final : public LauncherService {
public:
    StatusService(JobManager& manager, const Leases& leases, std::string title);

    void receive(const Envelope& envelope) override;

private:
    PoolStatus status() const;

    JobManager& manager_;
    const Leases& leases_;
    std::string title_;
    Clock::time_point began_ = Clock::now();
    insight::ControlServer control_;
};

}  // namespace iolaus::pool
