#include "pmi/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "pmi/spawn_parser.hpp"

namespace iolaus::pmi {
namespace {

constexpr std::size_t longest_store_name = 256;

// Both dialects.

void serve_init(const PmiCall& call) {
    const auto version = call.request.number<int>("pmi_version").value_or(0);
    // Subversion 2 of PMI-1 offers group barriers.
    const Fields offer{{"pmi_version", version == 2 ? "2" : "1"}, {"pmi_subversion", version == 2 ? "0" : "2"}};
    if (version != 1 && version != 2) return call.reply.fail("unknown version", offer);
    call.world.initialise(call.rank);
    call.reply.succeed(offer);
}

void serve_finalize(const PmiCall& call) {
    call.world.finalize(call.rank);
    call.reply.succeed();
}

/// MPICH's PMI-2 client always sends -1, but says "application called MPI_Abort(MPI_COMM_WORLD, 42)".
std::optional<int> code_in_abort_message(std::string_view message) {
    const std::size_t end = message.find(')', message.find("MPI_Abort("));
    if (end == message.npos) return std::nullopt;
    return parse_number<int>(split_words(message.substr(0, end)).back());
}

void serve_abort(const PmiCall& call) {
    int code = call.request.number<int>("exitcode").value_or(1);
    if (code == -1) code = code_in_abort_message(call.text("message")).value_or(code);
    // MPICH prints its own "message", but Slurm's client leaves its "msg" to the server.
    call.world.host().aborted(call.rank, code, call.text("msg"));
}

/// PMI-1 calls a store by its kvsname, and PMI-2 by its jobid, which may be left out.
bool names_own_store(const PmiCall& call) {
    const std::string name = call.text(call.request.dialect == Dialect::pmi1 ? "kvsname" : "jobid");
    return name.empty() || call.world.is_store_name(call.rank, name);
}

void serve_put(const PmiCall& call) {
    if (!names_own_store(call)) return call.reply.fail("unknown kvsname");
    call.reply.conclude(call.world.put(call.rank, call.text("key"), call.text("value")));
}

void serve_spawn(const PmiCall& call) {
    const auto order = parse_spawn(call.request);
    if (!order) return call.reply.fail("malformed spawn");
    call.world.host().spawn(call.rank, *order, [reply = call.reply](const SpawnResult& outcome) {
        if (!outcome.error.empty()) return reply.fail(outcome.error);
        reply.succeed({{"jobid", outcome.job_name}, {"nerrs", "0"}});
    });
}

std::string service_name(const PmiCall& call) {
    return call.text(call.request.dialect == Dialect::pmi1 ? "service" : "name");
}

WorldHost::OnResult reply_or_refuse(const PmiCall& call, std::string_view refusal) {
    return [reply = call.reply, refusal](bool succeeded) { reply.conclude(succeeded ? "" : refusal); };
}

void serve_publish(const PmiCall& call) {
    if (call.text("port").size() > longest_value) return call.reply.fail("port too long");
    call.world.host().publish(service_name(call), call.text("port"), reply_or_refuse(call, "not published"));
}

void serve_unpublish(const PmiCall& call) {
    call.world.host().unpublish(service_name(call), reply_or_refuse(call, "name not found"));
}

// PMI-1.

void serve_get_maxes(const PmiCall& call) {
    call.reply.succeed({{"kvsname_max", std::to_string(longest_store_name)},
                        {"keylen_max", std::to_string(longest_key)},
                        {"vallen_max", std::to_string(longest_value)}});
}

void serve_get_appnum(const PmiCall& call) {
    call.reply.succeed({{"appnum", std::to_string(call.world.host().app_of(call.rank))}});
}

void serve_get_my_kvsname(const PmiCall& call) {
    call.reply.succeed({{"kvsname", call.world.store_name(call.rank)}});
}

void serve_get_universe_size(const PmiCall& call) {
    const auto size = call.world.facts().universe_size;
    call.reply.succeed({{"size", size ? std::to_string(*size) : "-1"}});
}

void serve_get(const PmiCall& call) {
    if (!names_own_store(call)) return call.reply.fail("unknown kvsname");
    const auto value = call.world.get(call.rank, call.text("key"));
    if (!value) return call.reply.fail("key not found");
    call.reply.succeed({{"value", *value}});
}

std::optional<RangeSet> members_of_group(const PmiWorld& world, std::string_view group) {
    if (group == "WORLD") return world.all_ranks();
    if (group == "NODE") return world.facts().local_ranks;
    return RangeSet::parse(group);
}

void serve_barrier_in(const PmiCall& call) {
    const std::string group = call.request.find("group").value_or("WORLD");
    const std::vector<std::string_view> parts = split(group, ':');
    const auto tag = parts.size() == 1 ? 0 : parse_number<std::uint32_t>(parts[1]);
    const auto members = members_of_group(call.world, parts[0]);
    const Fields echo{{"tag", std::to_string(tag.value_or(0))}};
    if (!tag || !members || !members->contains(call.rank) || members->back() >= call.world.facts().size) {
        return call.reply.fail("bad group", echo);
    }
    const bool is_keyword = parts[0] == "WORLD" || parts[0] == "NODE";
    const std::string name = fmt::format("{}:{}", is_keyword ? std::string(parts[0]) : members->text(), *tag);
    call.world.enter_barrier(call.rank, name, *members, [reply = call.reply, echo] { reply.succeed(echo); });
}

void serve_lookup_name(const PmiCall& call) {
    call.world.host().lookup(service_name(call), [reply = call.reply](const std::optional<std::string>& port) {
        if (!port) return reply.fail("name not found");
        reply.succeed({{"port", *port}});
    });
}

// PMI-2.

Fields as_finding(const std::optional<std::string>& value) {
    if (!value) return {{"found", "FALSE"}};
    return {{"found", "TRUE"}, {"value", *value}};
}

void serve_fullinit(const PmiCall& call) {
    const WorldFacts& facts = call.world.facts();
    Fields fields{{"pmi-version", "2"},
                  {"pmi-subversion", "0"},
                  {"rank", std::to_string(call.rank)},
                  {"size", std::to_string(facts.size)},
                  {"appnum", std::to_string(call.world.host().app_of(call.rank))},
                  {"debugged", "FALSE"},
                  {"pmiverbose", "FALSE"}};
    if (facts.parent_name) fields.push_back({"spawner-jobid", *facts.parent_name});
    call.world.initialise(call.rank);
    call.reply.succeed(fields);
}

void serve_job_getid(const PmiCall& call) {
    call.reply.succeed({{"jobid", call.world.store_name(call.rank)}});
}

void serve_getjobattr(const PmiCall& call) {
    const std::string key = call.text("key");
    const auto size = call.world.facts().universe_size;
    const bool asks_for_size = key == "universeSize" && size;
    call.reply.succeed(as_finding(asks_for_size ? std::to_string(*size) : call.world.get(call.rank, key)));
}

void serve_putnodeattr(const PmiCall& call) {
    call.reply.conclude(call.world.put_attribute(call.rank, call.text("key"), call.text("value")));
}

void serve_getnodeattr(const PmiCall& call) {
    auto answer = [reply = call.reply](const std::optional<std::string>& value) {
        reply.succeed(as_finding(value));
    };
    if (lower_case(call.text("wait")) != "true")
        return answer(call.world.get_attribute(call.rank, call.text("key")));
    call.world.await_attribute(call.rank, call.text("key"), answer);
}

void serve_kvs_fence(const PmiCall& call) {
    call.world.enter_barrier(call.rank, world_barrier, call.world.all_ranks(),
                             [reply = call.reply] { reply.succeed(); });
}

void serve_kvs_get(const PmiCall& call) {
    if (!names_own_store(call)) return call.reply.fail("unknown jobid");
    call.reply.succeed(as_finding(call.world.get(call.rank, call.text("key"))));
}

void serve_name_lookup(const PmiCall& call) {
    call.world.host().lookup(service_name(call), [reply = call.reply](const std::optional<std::string>& port) {
        if (!port) return reply.fail("name not found", as_finding(port));
        // MPICH's client reads "port", and Slurm's "value".
        reply.succeed({{"found", "TRUE"}, {"port", *port}, {"value", *port}});
    });
}

constexpr std::array pmi1_commands{
    PmiCommand{"get", "get_result", serve_get, "key"},
    PmiCommand{"put", "put_result", serve_put, "key value"},
    PmiCommand{"barrier_in", "barrier_out", serve_barrier_in},
    PmiCommand{"init", "response_to_init", serve_init},
    PmiCommand{"get_maxes", "maxes", serve_get_maxes},
    PmiCommand{"get_appnum", "appnum", serve_get_appnum},
    PmiCommand{"get_my_kvsname", "my_kvsname", serve_get_my_kvsname},
    PmiCommand{"get_universe_size", "universe_size", serve_get_universe_size},
    PmiCommand{"publish_name", "publish_result", serve_publish, "service port"},
    PmiCommand{"unpublish_name", "unpublish_result", serve_unpublish, "service"},
    PmiCommand{"lookup_name", "lookup_result", serve_lookup_name, "service"},
    PmiCommand{"spawn", "spawn_result", serve_spawn},
    PmiCommand{"finalize", "finalize_ack", serve_finalize},
    PmiCommand{"abort", "error", serve_abort},
};

constexpr std::array pmi2_commands{
    PmiCommand{"kvs-get", "kvs-get-response", serve_kvs_get, "key"},
    PmiCommand{"kvs-put", "kvs-put-response", serve_put, "key value"},
    PmiCommand{"kvs-fence", "kvs-fence-response", serve_kvs_fence},
    PmiCommand{"fullinit", "fullinit-response", serve_fullinit},
    PmiCommand{"job-getid", "job-getid-response", serve_job_getid},
    PmiCommand{"info-getjobattr", "info-getjobattr-response", serve_getjobattr, "key"},
    PmiCommand{"info-putnodeattr", "info-putnodeattr-response", serve_putnodeattr, "key value"},
    PmiCommand{"info-getnodeattr", "info-getnodeattr-response", serve_getnodeattr, "key"},
    PmiCommand{"name-publish", "name-publish-response", serve_publish, "name port"},
    PmiCommand{"name-unpublish", "name-unpublish-response", serve_unpublish, "name"},
    PmiCommand{"name-lookup", "name-lookup-response", serve_name_lookup, "name"},
    PmiCommand{"spawn", "spawn-response", serve_spawn},
    PmiCommand{"finalize", "finalize-response", serve_finalize},
    PmiCommand{"abort", "abort-response", serve_abort},
};

}  // namespace

const PmiCommand* find_command(const Message& request) {
    std::span<const PmiCommand> commands = pmi1_commands;
    if (request.dialect == Dialect::pmi2) commands = pmi2_commands;
    const auto found = std::find_if(commands.begin(), commands.end(),
                                    [&](const PmiCommand& command) { return command.name == request.command; });
    return found == commands.end() ? nullptr : &*found;
}

}  // namespace iolaus::pmi
