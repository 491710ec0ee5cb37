#include "proxy/services.hpp"

namespace iolaus {

std::unique_ptr<ProxyService> make_pmi_service(ProxyCore& /*core*/) {
    return std::make_unique<ProxyService>();
}

}  // namespace iolaus
