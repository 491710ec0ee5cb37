#include "proxy/services.hpp"

namespace iolaus {

std::unique_ptr<ProxyService> make_wait_service(ProxyCore& /*core*/) {
    return std::make_unique<ProxyService>();
}

}  // namespace iolaus
