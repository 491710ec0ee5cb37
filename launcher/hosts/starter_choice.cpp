#include "launcher/hosts/starter_choice.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

std::optional<StarterKind> starter_named(std::string_view name) {
    using enum StarterKind;
    constexpr std::array<std::pair<std::string_view, StarterKind>, 14> names = {{
        {"ssh", ssh},
        {"rsh", rsh},
        {"fork", fork},
        {"manual", manual},
        {"slurm", slurm},
        {"srun", slurm},
        {"pbs", pbs},
        {"tm", pbs},
        {"pbsdsh", pbs},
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

StarterKind choose_starter(const HostRequest& request, std::string_view program, StarterKind native) {
    const std::string& launcher = request.launcher;
    auto of_program = starter_named(program.substr(program.rfind('/') + 1));
    if (!of_program && request.program_is_remote_shell) of_program = StarterKind::ssh;
    if (launcher.empty()) return of_program.value_or(native);
    const std::string name = lower_case(launcher);
    // From 23.11 on, Slurm sets HYDRA_BOOTSTRAP=slurm in every job. That must not give ssh srun's arguments.
    if (name == "slurm" && of_program) return *of_program;
    if (const auto kind = starter_named(name)) return *kind;
    if (name == "ll" || name == "persist") {
        fail("Hydra's {} launcher is not supported; use -launcher ssh", name);
    }
    fail("unknown launcher {}; use ssh, rsh, fork, slurm, pbs, lsf, sge or manual", excerpt(launcher));
}

void settle_extra_arguments(StarterSettings& starter, const HostRequest& request) {
    using enum StarterKind;
    std::vector<std::string>& arguments = starter.extra_arguments;
    // Slurm puts this into HYDRA_LAUNCHER_EXTRA_ARGS in every job; it is for srun alone.
    if (starter.kind != slurm) std::erase(arguments, "--external-launcher");
    for (const std::string& word : request.srun_arguments) {
        if (starter.kind == slurm && word != "--external-launcher") arguments.push_back(word);
    }
    // PBS counts, as it falls back to ssh, and TM and pbs_tmrsh are given no extra arguments.
    if (starter.kind == ssh || starter.kind == rsh || starter.kind == pbs || request.program_is_remote_shell) {
        arguments.insert(arguments.end(), request.remote_shell_arguments.begin(),
                         request.remote_shell_arguments.end());
    }
}

}  // namespace iolaus::planning
