// How ranks share a host's CPUs, memory and GPUs.
#include "base/text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/table.hpp"
#include "launcher/wait/wait_mode.hpp"

namespace iolaus::options {
namespace {

void set_oversubscription(OptionsBuilder& builder, const Value& value) {
    builder.placement.oversubscribe = value.text == "allow"  ? Oversubscribe::allow
                                      : value.text == "warn" ? Oversubscribe::warn
                                                             : Oversubscribe::refuse;
}

void refuse_mixed_case(const std::string& name) {
    const std::string lower = lower_case(name);
    if (name != lower && name.find_first_of("abcdefghijklmnopqrstuvwxyz") != name.npos)
        fail("expected '{}', in small letters as under Hydra", lower);
}

/// Intel MPI's -binding has settings such as domain=socket.
void set_binding(OptionsBuilder& builder, const Value& value) {
    if (builder.dialect->refuses_mixed_case_binding && builder.given->spelling == "-bind-to")
        refuse_mixed_case(value.text.substr(0, value.text.find_first_of(":,")));
    const bool is_intels = value.text.find('=') < value.text.find(':');
    is_intels ? apply_intel_binding(builder.intel, value.text) : apply_bind_to(builder, value.text);
}

std::optional<std::uint32_t> count_unless_auto(const Value& value) {
    return value.is_word ? std::nullopt : std::optional(value.count());
}

constexpr ValueRule device_count = takes::integer(0, 1024, "auto");

constexpr Option placement_rows[] = {
    {"-bind-to -binding --bindto",
     takes::text("WHAT", "auto none core hwthread socket numa l3cache l2cache l1cache rr gpu"),
     "Bind ranks: auto, core, socket, numa, none...",
     set_binding,
     {.variables = "HYDRA_BINDING IOLAUS_BIND_TO", .decides = decides::binding, .common = true}},
    {"-map-by --mapby",
     takes::or_empty(takes::text("WHAT", "core hwthread socket numa l3cache l2cache l1cache gpu node slot")),
     "Spread ranks over sockets, nodes and the like",
     [](OptionsBuilder& b, const Value& v) { apply_map_by(b, v.text); },
     {.variables = "HYDRA_MAPPING", .decides = decides::mapping}},
    {"-membind",
     takes::or_empty(takes::text("POLICY", "none firsttouch nexttouch bind interleave")),
     "Where bound ranks get their memory",
     [](OptionsBuilder& b, const Value& v) { b.placement.membind = lower_case(v.text); },
     {.variables = "HYDRA_MEMBIND"}},
    {"--cpus-per-rank",
     takes::integer(1, most_cpus_per_rank),
     "CPUs that each rank needs (OMP_NUM_THREADS)",
     [](OptionsBuilder& b, const Value& v) { b.placement.cpus_per_rank = v.count(); },
     {.variables = "IOLAUS_CPUS_PER_RANK", .common = true}},
    {"--oversubscribe",
     {ValueKind::optional_choice, "HOW", "allow warn refuse"},
     "More threads than CPUs: allow, warn or refuse",
     set_oversubscription,
     {.variables = "IOLAUS_OVERSUBSCRIBE", .decides = decides::oversubscription, .common = true}},
    {"-gpus-per-proc -g", device_count, "Give each rank N GPUs of its own",
     [](OptionsBuilder& b, const Value& v) { b.placement.gpus_per_rank = count_unless_auto(v); }},
    {"-gpu-subdevs-per-proc", device_count, "Give each rank N tiles of Intel GPUs",
     [](OptionsBuilder& b, const Value& v) { b.placement.gpu_subdevices_per_rank = count_unless_auto(v); }},
    {"--wait",
     takes::choice("MODE", "auto spin yield sleep"),
     "How ranks wait: auto, spin, yield or sleep",
     [](OptionsBuilder& b, const Value& v) { b.settings.wait = wait_mode_named(v.text); },
     {.variables = "IOLAUS_WAIT", .common = true}},
    {"--nice",
     takes::integer(-20, 19),
     "Add N to the niceness of the ranks",
     [](OptionsBuilder& b, const Value& v) { b.settings.nice = static_cast<int>(v.number); },
     {.variables = "IOLAUS_NICE"}},
    {"--dry-run --do-not-launch",
     takes::nothing,
     "Show where ranks would run, and start none",
     [](OptionsBuilder& b, const Value& v) { b.dry_run = v.on; },
     {.variables = "IOLAUS_DRY_RUN", .common = true}},
    {"-report-bindings", takes::nothing, "Print each rank's binding",
     [](OptionsBuilder& b, const Value&) { b.placement.report_bindings = true; }},
    {"",
     takes::nothing,
     "",
     [](OptionsBuilder& b, const Value& v) { b.placement.print_masks = v.on; },
     {.variables = "HYDRA_TOPO_DEBUG"}},
};

}  // namespace

OptionGroup placement_options() {
    return {"CPUs, memory and GPUs", placement_rows};
}

}  // namespace iolaus::options
