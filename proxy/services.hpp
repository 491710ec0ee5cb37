// The services of a proxy, in the order in which their hooks are called.
#pragma once

#include <memory>

#include "proxy/service.hpp"

namespace iolaus {

std::unique_ptr<ProxyService> make_stage_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_pool_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_placement_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_pmi_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_pmix_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_wait_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_insight_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_control_service(ProxyCore& core);
std::unique_ptr<ProxyService> make_torch_service(ProxyCore& core);

}  // namespace iolaus
