// What people, batch systems and compilers write.
#include "base/elf_file.hpp"
#include "base/error.hpp"
#include "launcher/hosts/allocation.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/planner.hpp"
#include "launcher/hosts/rank_map.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/option_files.hpp"
#include "proxy/placement/grammar.hpp"
#include "tests/fuzz/inputs.hpp"

namespace iolaus::fuzz {
namespace {

void check_hosts(const planning::HostList& list) {
    require(!list.entries.empty() && list.entries.size() <= planning::max_hosts, "hosts are within the limit");
    for (const planning::HostEntry& entry : list.entries) {
        require(!entry.name.empty() && entry.name.size() <= planning::max_name_bytes,
                "a name is within the limit");
        require(!entry.name.starts_with('-') && !entry.user.starts_with('-'),
                "ssh takes no name for an option");
        require(entry.slots <= planning::max_host_slots, "slots are within the limit");
    }
}

void plan_job(const std::vector<std::string>& arguments, const Environment& environment) {
    const Options options = parse_options(arguments, environment);
    if (options.answer) return;
    Planner planner(options, environment);
    const JobPlan plan = planner.plan_first_job();
    require(plan.size() > 0 && plan.size() <= planning::max_job_ranks, "ranks are within the limit");
    require(plan.layout.hosts().back() < planner.hosts().size(), "a plan uses only known hosts");
    require(plan.layout.count_on(plan.layout.host_of(plan.size() - 1)) > 0, "the last rank has a host");
    std::uint64_t ranks = 0;
    for (const AppPlan& app : plan.apps) ranks += app.ranks;
    require(ranks == plan.size(), "every rank has a program");
}

}  // namespace

void command_line(std::string_view input) {
    const std::string text = without_slashes(up_to_nul(input));
    Environment environment;
    std::vector<std::string> arguments;
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t equals = line.find('=');
        if (arguments.empty() && equals != line.npos && !line.starts_with('-')) {
            environment.set(std::string(line.substr(0, equals)), std::string(line.substr(equals + 1)));
        } else {
            arguments.emplace_back(line);
        }
    }
    plan_job(arguments, environment);
}

void config_file(std::string_view input) {
    const FileInMemory file(without_slashes(input));
    plan_job({"-configfile", file.path()}, {});
}

void dialect_file(std::string_view input) {
    const auto [words, content] = cut_at_empty_line(input);
    const FileInMemory file(without_slashes(content));
    std::vector<std::string> arguments;
    for (const std::string_view word : split(words, '\n'))
        arguments.push_back(word == "FILE" ? file.path() : without_slashes(word));
    plan_job(arguments, {});
}

void site_file(std::string_view input) {
    options::OptionLineReader reader;
    for (const options::GivenOption& given : options::read_site_file(FileInMemory(input).path(), reader))
        require(given.option->apply != nullptr, "the site's file names no further file of options");
}

void intel_pinning(std::string_view input) {
    options::OptionsBuilder builder;
    for (const std::string_view line : split(up_to_nul(input), '\n')) {
        if (line.find('=') != line.npos && !line.starts_with("all")) {
            options::apply_intel_binding(builder.intel, line);
        } else {
            options::apply_processor_list(builder.intel, line);
        }
    }
    options::resolve_intel_pinning(builder);
    if (!builder.placement.intel) return;
    for (const RangeSet& domain : builder.placement.intel->listed_domains)
        require(!domain.empty(), "a rank gets some CPUs");
}

void host_file(std::string_view input) {
    check_hosts(planning::parse_host_file(input, "hosts"));
}

void host_list(std::string_view input) {
    check_hosts(planning::parse_host_list(up_to_nul(input), "-hosts"));
}

void rank_map(std::string_view input) {
    constexpr std::size_t hosts = 8;
    const std::vector<planning::SlotRun> runs = planning::parse_rank_map(up_to_nul(input), hosts);
    require(!runs.empty() && runs.size() <= planning::max_runs, "a map is within the limit");
    for (const planning::SlotRun& run : runs) require(run.host < hosts, "a map uses only listed hosts");
}

void rank_file(std::string_view input) {
    check_hosts(planning::parse_rank_file(input, "ranks", {"a", "b"}).hosts);
}

void allocation(std::string_view input) {
    const auto [variables, content] = cut_at_empty_line(input);
    const FileInMemory file(content);
    Environment environment;
    for (const auto& [name, value] : variables_in(without_slashes(variables)))
        environment.set(name, value == "FILE" ? file.path() : value);
    const planning::Scheduler* const scheduler = planning::find_scheduler("", environment);
    if (scheduler == nullptr) fail("there is no allocation");
    check_hosts(planning::read_allocation(*scheduler, environment).hosts);
}

void binding(std::string_view input) {
    const std::vector<std::string_view> values = split(up_to_nul(input), '\n');
    const placement::BindingRule rule = placement::parse_binding(values[0], values.size() > 1 ? values[1] : "");
    if (const auto* objects = std::get_if<placement::ObjectBinding>(&rule))
        require(objects->bind.count > 0 && objects->map.count > 0, "a rank gets some objects");
    if (const auto* user = std::get_if<placement::UserBinding>(&rule)) {
        for (const auto& entry : user->entries) require(!entry.cpus.empty(), "a rank gets some CPUs");
    }
}

void elf_file(std::string_view input) {
    const FileInMemory file(input);
    for (const FilePatch& patch : patches_to_prefer_library_path(file.path()))
        require(patch.offset + patch.bytes.size() <= input.size(), "a patch lies within the file");
    if (!read_elf_needs(file.path())) fail("this is no dynamic program");
}

}  // namespace iolaus::fuzz
