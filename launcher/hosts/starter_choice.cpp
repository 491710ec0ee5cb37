#include "launcher/hosts/starter_choice.hpp"

#include <array>

#include "base/error.hpp"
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

}  // namespace

StarterKind choose_starter(const std::string& launcher, std::string_view program, StarterKind native) {
    if (launcher.empty()) return starter_named(program.substr(program.rfind('/') + 1)).value_or(native);
    const std::string name = lower_case(launcher);
    if (const auto kind = starter_named(name)) return *kind;
    if (name == "ll" || name == "persist") {
        fail("Hydra's {} launcher is not supported; use -launcher ssh", name);
    }
    fail("unknown launcher {}; use ssh, rsh, fork, slurm, pbs, lsf, sge or manual", excerpt(launcher));
}

}  // namespace iolaus::planning
