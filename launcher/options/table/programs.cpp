// What runs, where, and with which variables.
#include <algorithm>

#include "base/text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

Inheritance only_these(OptionsBuilder& builder, std::string_view list) {
    builder.named_variables.add(static_cast<std::size_t>(std::count(list.begin(), list.end(), ',')),
                                list.size());
    const auto names = split(list, ',');
    return {.only_named = true, .names = {names.begin(), names.end()}};
}

Inheritance all_or_none(bool all) {
    return {.only_named = !all};
}

Inheritance all_but(OptionsBuilder& builder, std::string_view list) {
    return {.only_named = false, .names = only_these(builder, list).names};
}

constexpr Traits of_block{.per_block = true};
constexpr Traits of_block_inheritance{.decides = decides::block_inheritance, .per_block = true};
constexpr Traits of_inheritance{.decides = decides::inheritance};
constexpr ValueRule variable_names = takes::or_empty(takes::text("A,B"));

constexpr Option program_rows[] = {
    {"-n -np -c",
     takes::integer(0, most_ranks),
     "Start N ranks; without it, one for each slot",
     [](OptionsBuilder& b, const Value& v) { b.block().ranks = v.count(); },
     {.per_block = true, .common = true}},
    {"-soft", takes::text("COUNTS"), "Rank counts that would do, such as 2:10:2,7",
     [](OptionsBuilder& b, const Value& v) { b.block().soft = v.text; }, of_block},
    {"-wdir --wd",
     takes::or_empty(takes::directory),
     "Run the block's ranks in DIR",
     [](OptionsBuilder& b, const Value& v) { b.block().app.directory = v.text; },
     {.per_block = true, .common = true}},
    {"-gwdir", takes::directory, "Run all ranks in DIR",
     [](OptionsBuilder& b, const Value& v) { b.global_directory = v.text; }},
    {"-path", takes::directory, "Look for the block's program in DIR before PATH",
     [](OptionsBuilder& b, const Value& v) { b.block().app.search_path = v.text; }, of_block},
    {"-gpath", takes::directory, "Look for every program in DIR before PATH",
     [](OptionsBuilder& b, const Value& v) { b.global_search_path = v.text; }},
    {"-arch", takes::text("NAME", "x86_64 aarch64"), "Insist that the block's hosts are of this kind",
     [](OptionsBuilder& b, const Value& v) { b.block().app.architecture = v.text; }, of_block},
    {"-initial-errhandler", takes::choice("NAME", "mpi_errors_are_fatal mpi_errors_abort mpi_errors_return"),
     "The error handler that MPI starts with",
     [](OptionsBuilder& b, const Value& v) {
         b.block().app.variables.set("OMPI_MCA_mpi_initial_errhandler", v.text);
     },
     of_block},

    {"-genv",
     takes::assignment,
     "Set a variable for all ranks",
     [](OptionsBuilder& b, const Value& v) { b.global_variables.set(v.name, v.text); },
     {.repeatable = true, .common = true}},
    {"-genvall", takes::nothing, "Ranks inherit all variables (the default)",
     [](OptionsBuilder& b, const Value&) { b.global_inheritance = all_or_none(true); }, of_inheritance},
    {"-genvnone", takes::nothing, "Ranks inherit no variable",
     [](OptionsBuilder& b, const Value&) { b.global_inheritance = all_or_none(false); }, of_inheritance},
    {"-genvlist", variable_names, "Ranks inherit only these variables",
     [](OptionsBuilder& b, const Value& v) { b.global_inheritance = only_these(b, v.text); }, of_inheritance},
    {"-genvexcl", variable_names, "Ranks inherit all but these variables",
     [](OptionsBuilder& b, const Value& v) { b.global_inheritance = all_but(b, v.text); }, of_inheritance},
    {"",
     takes::text("all"),
     "",
     [](OptionsBuilder& b, const Value& v) { b.global_inheritance = all_or_none(v.text == "all"); },
     {.variables = "HYDRA_ENV", .decides = decides::inheritance}},
    {"-env",
     takes::assignment,
     "Set a variable for the block's ranks",
     [](OptionsBuilder& b, const Value& v) { b.block().app.variables.set(v.name, v.text); },
     {.per_block = true, .repeatable = true}},
    {"-envall", takes::nothing, "As -genvall, for the block",
     [](OptionsBuilder& b, const Value&) { b.block().inheritance = all_or_none(true); }, of_block_inheritance},
    {"-envnone", takes::nothing, "As -genvnone, for the block",
     [](OptionsBuilder& b, const Value&) { b.block().inheritance = all_or_none(false); }, of_block_inheritance},
    {"-envlist", variable_names, "As -genvlist, for the block",
     [](OptionsBuilder& b, const Value& v) { b.block().inheritance = only_these(b, v.text); },
     of_block_inheritance},
    {"-envexcl", variable_names, "As -genvexcl, for the block",
     [](OptionsBuilder& b, const Value& v) { b.block().inheritance = all_but(b, v.text); },
     of_block_inheritance},

    {"-configfile", takes::file, "Read more options and blocks from FILE", nullptr},
    {"-file", takes::file, "Read the rest of the block from FILE", nullptr, of_block},
    {"-noconf", takes::nothing, "Read no default config file", nullptr},
};

}  // namespace

OptionGroup program_options() {
    return {"Programs and their environment", program_rows};
}

}  // namespace iolaus::options
