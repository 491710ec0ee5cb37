#include "launcher/services.hpp"

namespace iolaus {

std::unique_ptr<LauncherService> make_name_service(LauncherCore& /*core*/) {
    return std::make_unique<LauncherService>();
}

}  // namespace iolaus
