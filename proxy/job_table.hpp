// The jobs of one host: it creates them, has them checked one at a time, and destroys them.
#pragma once

#include "proxy/host_job.hpp"

namespace iolaus {

class JobTable {
public:
    JobTable(HostResources resources, const ProxyServices& services);

    /// An envelope that names a job.
    void receive(const Envelope& envelope);
    const HostJobs& jobs() const { return jobs_; }
    /// Has each job send the reports that are due.
    void advance();
    void stop_all();
    /// Drops the jobs that still wait for their checks, and takes no more.
    void close();

    bool processes_are_gone() const;
    bool all_stopped() const;
    bool all_drained() const;
    void release_all();
    /// Whether a job has been destroyed that may have left daemons behind.
    bool has_released_jobs() const { return has_released_jobs_; }

private:
    void prepare(JobPlan plan);
    void check_next();
    void release(JobId id);

    HostResources resources_;
    const ProxyServices& services_;
    HostJobs jobs_;
    std::deque<std::shared_ptr<HostJob>> unchecked_;
    bool is_checking_ = false;
    bool is_closed_ = false;
    bool has_released_jobs_ = false;
    std::uint32_t next_mark_ = 0;
};

}  // namespace iolaus
