#include "launcher/services.hpp"

namespace iolaus {

std::unique_ptr<LauncherService> make_job_insight(LauncherCore& /*core*/) {
    return std::make_unique<LauncherService>();
}

}  // namespace iolaus
