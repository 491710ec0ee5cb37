#include "launcher/services.hpp"

namespace iolaus {

std::unique_ptr<LauncherService> make_wait_notices(LauncherCore& /*core*/) {
    return std::make_unique<LauncherService>();
}

}  // namespace iolaus
