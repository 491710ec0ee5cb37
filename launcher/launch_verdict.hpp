// mpiexec's exit status, and the messages that explain it. The first failure of any of its jobs decides.
#pragma once

#include "launcher/job_outcome.hpp"

namespace iolaus {

class LaunchVerdict {
public:
    /// Returns the message to print now, if any. `ranks_of_other_jobs` are stopped too if the failure is fatal.
    std::string add(const Failure& failure, std::size_t ranks_of_other_jobs = 0);
    /// Lost output stops nothing. It is stated at the end, and gives the status if nothing else does.
    void record_output_loss(int status, const std::string& cause);
    void record_stop_request() { ending_ = std::max(ending_, Ending::requested); }

    Ending ending() const { return ending_; }
    int status() const { return status_ != 0 ? status_ : output_loss_status_; }
    /// The causes that have not been stated yet, because they did not end the launch; a line each.
    /// Then come the last lines of a rank that ended it, which the other ranks' errors may have buried.
    std::string closing_message() const;

private:
    Ending ending_ = Ending::none;
    int status_ = 0;
    std::string unstated_cause_;
    std::string excerpt_;
    int output_loss_status_ = 0;
    std::string output_loss_;
};

}  // namespace iolaus
