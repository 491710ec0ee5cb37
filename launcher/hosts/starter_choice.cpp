#include "launcher/hosts/starter_choice.hpp"

#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

std::optional<StarterKind> starter_named(std::string_view name) {
    using enum StarterKind;
    constexpr std::array<std::pair<std::string_view, StarterKind>, 13> names = {{
        {"ssh", ssh},
        {"rsh", rsh},
        {"fork", fork},
        {"manual", manual},
        {"slurm", slurm},
        {"srun", slurm},
        {"pbs", pbs},
        {"tm", pbs},
        {"pbs_tmrsh", pbs},
        {"lsf", lsf},
        {"blaunch", lsf},
        {"sge", sge},
        {"qrsh", sge},
    }};
    for (const auto& [known, kind] : names) {
        if (known == name) return kind;
    }
    return std::nullopt;
}

StarterKind requested_starter(const std::string& launcher) {
    const std::string name = lower_case(launcher);
    if (const auto kind = starter_named(name)) return *kind;
    if (name == "ll" || name == "persist")
        fail("Hydra's {} launcher is not supported; use -launcher ssh", name);
    fail("unknown launcher {}; use ssh, rsh, fork, slurm, pbs, lsf, sge or manual", excerpt(launcher));
}

}  // namespace

StarterSettings choose_starter(StarterSettings settings, const HostRequest& request, StarterKind native) {
    const std::string_view program = std::string_view(settings.program).substr(settings.program.rfind('/') + 1);
    settings.kind = request.launcher.empty() ? starter_named(program).value_or(native)
                                             : requested_starter(request.launcher);
    // Slurm puts this into HYDRA_LAUNCHER_EXTRA_ARGS in every job; it is for srun alone.
    if (settings.kind != StarterKind::slurm) std::erase(settings.extra_arguments, "--external-launcher");
    settings.proxy_program = request.hybrid_hosts ? "iolaus-proxy" : installed_program("iolaus-proxy");
    return settings;
}

}  // namespace iolaus::planning
