#include "launcher/pool/host_options.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/planner.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::pool {
namespace {

bool is_host_option(const options::Option* option) {
    using options::find_option;
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
        return std::any_of(names.begin(), names.end(), [&](auto name) { return find_option(name) == option; });
    };
    const auto is_in = [&](const options::OptionGroup& group) {
        return std::any_of(group.options.begin(), group.options.end(),
                           [&](const options::Option& row) { return &row == option; });
    };
    if (option == nullptr || is_one_of({"-rankmap", "-usize"})) return false;
    return is_in(options::host_options()) || is_in(options::starter_options()) ||
           is_one_of({"--oversubscribe", "--quiet", "-verbose"});
}

/// The keys of the listed hosts that have a count.
std::set<std::string> hosts_with_counts(const HostRequest& request) {
    std::set<std::string> keys;
    const auto add = [&](const planning::HostList& list) {
        for (const planning::HostEntry& entry : list.entries) {
            if (entry.states_slots) keys.insert(planning::host_key(entry.name));
        }
    };
    if (!request.list.empty()) add(planning::parse_host_list(request.list, "-hosts"));
    if (request.file_text) add(planning::parse_host_file(*request.file_text, request.file));
    return keys;
}

}  // namespace

bool take_host_option(std::span<const std::string>& words, std::vector<std::string>& taken) {
    if (words.empty() || !words.front().starts_with('-')) return false;
    const std::string& word = words.front();
    const std::size_t equals = word.find('=');
    const options::Option* option = options::find_option(word.substr(0, equals));
    if (!is_host_option(option)) return false;
    const std::size_t length = 1 + (equals == word.npos ? option->value.arity() : 0);
    if (words.size() < length) fail("{} needs {} after it", word, option->value.placeholder);
    for (const std::string& one : words.first(length)) taken.push_back(one);
    words = words.subspan(length);
    return true;
}

Options parse_host_options(std::vector<std::string> words, Environment environment) {
    environment.set_default("IOLAUS_FANOUT", std::to_string(options::most_per_host));
    words.insert(words.end(), {"--", "pool"});
    Options given = parse_options(words, environment);
    // Variables and option files may hold more, which is meant for each mpiexec.
    Options options{
        .warnings = std::move(given.warnings), .files_read = std::move(given.files_read), .quiet = given.quiet};
    options.blocks.push_back({.app = {.arguments = {"pool"}}, .hosts = given.blocks.front().hosts});
    options.hosts = std::move(given.hosts);
    options.hosts.rules = {};
    if (options.hosts.file_yields_to_allocation) options.hosts.file.clear();
    options.hosts.rank_map.clear();
    options.hosts.rank_file.clear();
    options.hosts.ppr_object.clear();
    options.placement.oversubscribe = given.placement.oversubscribe;
    static_cast<TreeSettings&>(options.settings) = static_cast<const TreeSettings&>(given.settings);
    options.settings.sample_usage = false;
    options.settings.kill_after = given.settings.kill_after;
    return options;
}

PoolHosts find_pool_hosts(Options options, const Environment& environment) {
    HostRequest& request = options.hosts;
    if (!request.file.empty() && request.file != "HYDRA_USE_LOCALHOST")
        request.file_text = planning::read_typed_file(request.file, "host file");
    const bool is_listed = !request.list.empty() || !request.file.empty();
    const bool is_allocated = planning::find_scheduler(request.resource_manager, environment) != nullptr;
    const bool all_have_counts = request.ranks_per_host || (is_allocated && !is_listed);
    const std::set<std::string> counted_hosts = hosts_with_counts(request);

    Planner planner(std::move(options), environment);
    PoolHosts found{.is_default = !is_listed && !all_have_counts, .plan = planner.plan_first_job()};
    found.hosts = planner.hosts();
    found.settings = static_cast<const TreeSettings&>(planner.settings());
    found.warnings = planner.take_warnings();
    for (HostId id = 0; id < found.hosts.size(); ++id) {
        const auto slots = static_cast<std::uint32_t>(found.plan.layout.count_on(id));
        const bool has_count =
            slots != 1 || all_have_counts || counted_hosts.contains(planning::host_key(found.hosts[id].name));
        found.slots.push_back(has_count ? std::optional(slots) : std::nullopt);
    }
    // The name must mean this host to an mpiexec on any other.
    std::string& own_name = found.hosts.front().name;
    if (found.hosts.size() > 1 && (own_name.starts_with("localhost") || own_name.starts_with("127.")))
        own_name = this_host_name();
    const auto has_binding = [](const Host& host) { return !host.binding.empty(); };
    if (std::any_of(found.hosts.begin(), found.hosts.end(), has_binding))
        found.warnings.emplace_back(
            "a host file's binding= does not apply to a pool; give each mpiexec -bind-to");
    return found;
}

}  // namespace iolaus::pool
