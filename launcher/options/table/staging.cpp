// Options that copy files between the launch host and the hosts' own disks.
#include "launcher/options/builder.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

constexpr Option staging_rows[] = {
    {"--stage", takes::nothing, "Run a local copy of the program and its libraries",
     [](OptionsBuilder& b, const Value& v) { b.stage.programs = v.on; }},
    {"--stage-in",
     {ValueKind::file, "PATH"},
     "Copy PATH into each host's $IOLAUS_LOCAL_DIR",
     [](OptionsBuilder& b, const Value& v) { b.stage.inputs.push_back(v.text); },
     {.repeatable = true}},
    {"--stage-out", takes::directory, "Copy $IOLAUS_LOCAL_DIR/out to DIR at the end",
     [](OptionsBuilder& b, const Value& v) { b.stage.results = v.text; }},
};

}  // namespace

OptionGroup staging_options() {
    return {"Staging files", staging_rows};
}

}  // namespace iolaus::options
