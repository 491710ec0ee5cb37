#include "pmi/session.hpp"

#include "base/log.hpp"
#include "pmi/commands.hpp"

namespace iolaus::pmi {
namespace {

Message opening_of_reply(const Message& request, const PmiCommand* command) {
    constexpr std::size_t longest_echo = 64;
    Message opening{.dialect = request.dialect, .command = "error"};
    if (command != nullptr) {
        opening.command = command->reply_name;
    } else if (request.dialect == Dialect::pmi2 && !request.command.empty()) {
        opening.command = request.command.substr(0, longest_echo) + "-response";
    }
    if (const auto thread = request.find("thrid"))
        opening.fields.push_back({"thrid", thread->substr(0, longest_echo)});
    return opening;
}

/// Why the request cannot be served, or the empty text.
std::string find_fault(const PmiRequest& request, const PmiCommand* command) {
    if (!request.defect.empty()) return std::string(request.defect);
    if (command == nullptr) return "unknown command";
    for (const std::string_view name : split_words(command->required)) {
        if (!request.find(name)) return "missing " + std::string(name);
    }
    return {};
}

bool opens_pmi2(const Message& request) {
    return request.command == "init" && request.number<int>("pmi_version") == 2;
}

}  // namespace

PmiSession::PmiSession(PmiWorld& world, std::optional<RankId> rank, Writer writer)
    : world_(world), rank_(rank), writer_(std::make_shared<Writer>(std::move(writer))) {}

void PmiSession::greet_singleton() {
    write("singinit", {{"authtype", "none"}});
}

std::size_t PmiSession::receive(std::string_view bytes) {
    std::size_t requests = 0;
    while (const auto request = reader_.take(bytes)) {
        ++requests;
        if (tracing()) {
            trace("PMI from rank {}: {:.200}", rank_ ? std::to_string(*rank_) : "?", trim(encode(*request)));
        }
        if (opens_pmi2(*request)) reader_.expect_pmi2();
        if (!introduce(*request)) handle(*request);
    }
    return requests;
}

void PmiSession::handle(const PmiRequest& request) {
    const PmiCommand* command = find_command(request);
    const bool overloaded = writer_.use_count() > most_open_requests && request.command != "abort";
    const Reply reply(writer_, opening_of_reply(request, command));
    if (const std::string fault = find_fault(request, command); !fault.empty()) return reply.fail(fault);
    if (overloaded) return reply.fail("too many open requests");
    if (!rank_) return reply.fail("unknown rank");

    if (request.command == "init" || request.command == "fullinit") {
        if (on_init) on_init();
        in_use_ = true;
    }
    if (request.command == "finalize") in_use_ = false;
    command->serve({world_, *rank_, request, reply});
}

bool PmiSession::introduce(const PmiRequest& request) {
    if (request.command == "singinit") {
        write("singinit_info", {{"versionok", "yes"}, {"stdio", "no"}, {"kvsname", world_.facts().name}});
        return true;
    }
    if (request.command == "initack" && claim(request.number<RankId>("pmiid"))) {
        write("initack", {});
        write("set", {{"size", std::to_string(world_.facts().size)}});
        write("set", {{"rank", std::to_string(*rank_)}});
        write("set", {{"debug", "0"}});
        return true;
    }
    // A PMI-2 client names itself only in its second request.
    if (!rank_ && opens_pmi2(request)) {
        write("response_to_init", {{"rc", "0"}, {"pmi_version", "2"}, {"pmi_subversion", "0"}});
        return true;
    }
    // MPICH's client gives its PMI_ID as "pmirank", and Slurm's as "srcid".
    if (request.command == "fullinit")
        claim(request.number<RankId>(request.find("srcid") ? "srcid" : "pmirank"));
    return false;
}

bool PmiSession::claim(std::optional<RankId> rank) {
    if (!rank_ && rank && world_.facts().local_ranks.contains(*rank)) rank_ = rank;
    return rank_.has_value();
}

void PmiSession::write(const std::string& command, const Fields& fields) {
    (*writer_)(encode({.command = command, .fields = fields}));
}

}  // namespace iolaus::pmi
