// The services of mpiexec, in the order in which their hooks are called.
#pragma once

#include <memory>

#include "launcher/service.hpp"

namespace iolaus {

std::unique_ptr<LauncherService> make_stage_launcher(LauncherCore& core);
std::unique_ptr<LauncherService> make_placement_review(LauncherCore& core);
std::unique_ptr<LauncherService> make_name_service(LauncherCore& core);
std::unique_ptr<LauncherService> make_pmi_call_count(LauncherCore& core);
std::unique_ptr<LauncherService> make_pmix_directory(LauncherCore& core);
std::unique_ptr<LauncherService> make_wait_notices(LauncherCore& core);
std::unique_ptr<LauncherService> make_job_insight(LauncherCore& core);
std::unique_ptr<LauncherService> make_debugger_interface(LauncherCore& core);
std::unique_ptr<LauncherService> make_rank_listings(LauncherCore& core);
std::unique_ptr<LauncherService> make_pool_client(LauncherCore& core);
std::unique_ptr<LauncherService> make_torch_master(LauncherCore& core);

}  // namespace iolaus
