#include "proxy/wait/yield_settings.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "proxy/preload/intel_mpi.hpp"

namespace iolaus {
namespace {

struct YieldSetting {
    /// A user who sets one of these has decided how the library waits.
    std::vector<std::string> switches;
    Environment settings;
};

YieldSetting intel_recipe() {
    YieldSetting recipe{.switches = {preload::intel_wait_switches.begin(), preload::intel_wait_switches.end()}};
    for (const auto& [name, value] : preload::intel_yield_variables) recipe.settings.set(name, value);
    return recipe;
}

const std::vector<YieldSetting>& known_yield_settings() {
    static const std::vector<YieldSetting> recipes = {
        // Open MPI
        {{"OMPI_MCA_mpi_yield_when_idle"}, {{"OMPI_MCA_mpi_yield_when_idle", "1"}}},
        // MPICH 5
        {{"MPIR_CVAR_CH4_PROGRESS_THROTTLE"},
         {{"MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1"},
          {"MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "4"}}},
        // MPICH's older device, ch3
        {{"MPIR_CVAR_POLLS_BEFORE_YIELD"}, {{"MPIR_CVAR_POLLS_BEFORE_YIELD", "16"}}},
        intel_recipe(),
    };
    return recipes;
}

/// MPICH takes each of its variables under several prefixes.
std::optional<std::string> users_setting(const Environment& user, std::string_view name) {
    constexpr std::string_view mpich_prefix = "MPIR_CVAR_";
    if (!name.starts_with(mpich_prefix)) return user.get(name);
    for (const char* prefix : {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_", "MVP_"}) {
        if (auto value = user.get(std::string(prefix).append(name.substr(mpich_prefix.size())))) return value;
    }
    return std::nullopt;
}

bool switched_on(const std::string& value) {
    const std::string word = lower_case(trim(value));
    const auto words_for_off = {"", "0", "f", "false", "n", "no", "off", "disable", "disabled"};
    return std::find(words_for_off.begin(), words_for_off.end(), word) == words_for_off.end();
}

}  // namespace

Environment yield_settings(const Environment& user) {
    const auto is_set = [&](std::string_view name) { return users_setting(user, name).has_value(); };
    Environment settings;
    for (const YieldSetting& recipe : known_yield_settings()) {
        if (std::any_of(recipe.switches.begin(), recipe.switches.end(), is_set)) continue;
        for (const auto& [name, value] : recipe.settings) {
            if (!is_set(name)) settings.set(name, value);
        }
    }
    return settings;
}

bool user_asked_to_yield(const Environment& user) {
    for (const YieldSetting& recipe : known_yield_settings()) {
        for (const std::string& name : recipe.switches) {
            if (switched_on(users_setting(user, name).value_or(""))) return true;
        }
    }
    return false;
}

void add_preload(Environment& environment, const std::string& library) {
    const std::string present = environment.get("LD_PRELOAD").value_or("");
    const auto entries = split(present, ':');
    // An mpiexec that runs inside a rank has inherited it.
    if (std::find(entries.begin(), entries.end(), library) != entries.end()) return;
    environment.set("LD_PRELOAD", present.empty() ? library : present + ":" + library);
}

bool fits_in_preload(std::string_view path) {
    return path.find_first_of(" :$") == std::string_view::npos;
}

}  // namespace iolaus
