#include "proxy/pmix/requests.hpp"

#include "proxy/host_job.hpp"
#include "proxy/pmix/job_description.hpp"
#include "proxy/pmix/rank_variables.hpp"

namespace iolaus::pmix {

LocalRank* find_local_rank(ProxyCore& core, Process process) {
    const auto job = core.jobs().find(process.job);
    return job == core.jobs().end() ? nullptr : job->second->find(process.rank);
}

void RequestHandler::handle(ProxyRequest request) {
    std::visit([&](auto& body) { serve(request.id, body); }, request.body);
}

void RequestHandler::serve(RequestId id, const Finalize& finalize) {
    if (LocalRank* rank = find_local_rank(core_, finalize.rank)) {
        rank->has_pmix_client = false;
        HostJob::of(*rank).rank_finalized(*rank);
    }
    reply(id, true);
}

void RequestHandler::serve(RequestId id, const Abort& abort) {
    if (LocalRank* rank = find_local_rank(core_, abort.rank))
        HostJob::of(*rank).rank_aborted(*rank, abort.code);
    reply(id, true);
}

void RequestHandler::serve(RequestId id, Gather& gather) {
    // If our members have all died, the other hosts fence without us, and we must not be counted among them.
    if (!gather.hosts.contains(core_.host_id())) return reply(id, false);
    mark_in_fence(gather.members, true);
    const auto done = while_alive([this, id, members = gather.members](FenceData data) {
        mark_in_fence(members, false);
        send_fence_data_(id, std::move(data));
    });
    core_.fence(fmt::format("pmix {} on {}", gather.name, gather.hosts.text()), gather.hosts,
                std::move(gather.data), done);
}

void RequestHandler::serve(RequestId id, const Alarm& alarm) {
    const auto ring = [this, id] {
        alarms_.erase(id);
        send_reply_({id, Outcome::timed_out, ""});
    };
    alarms_.try_emplace(id, core_.loop(), ring).first->second.start(alarm.delay);
}

void RequestHandler::serve(RequestId id, const Publish& publish) {
    names_.publish(publish.name, publish.value, publish.read_once, [this, id](bool done) { reply(id, done); });
}

void RequestHandler::serve(RequestId id, const Lookup& lookup) {
    const Outcome if_missing = lookup.timeout.count() > 0 ? Outcome::timed_out : Outcome::failed;
    names_.lookup(lookup.name, lookup.timeout, [this, id, if_missing](const std::optional<std::string>& value) {
        send_reply_({id, value ? Outcome::done : if_missing, value.value_or("")});
    });
}

void RequestHandler::serve(RequestId id, const Unpublish& unpublish) {
    names_.unpublish(unpublish.name, [this, id](bool done) { reply(id, done); });
}

void RequestHandler::serve(RequestId id, SpawnRequest& spawn) {
    const LocalRank* parent = find_local_rank(core_, {spawn.parent.job, spawn.parent.rank});
    if (parent == nullptr) return reply(id, false);
    for (SpawnRequest::App& command : spawn.commands)
        command.variables = without_launcher_settings(command.variables, *parent);
    const auto done = while_alive([this, id](const SpawnResult& result) {
        reply(id, result.error.empty(), namespace_of({.id = result.job, .name = result.job_name}));
    });
    HostJob::of(*parent).spawn(spawn, done);
}

void RequestHandler::serve(RequestId id, const CheckGroup& check) {
    reply(id, can_form_group_(check.members));
}

void RequestHandler::reply(RequestId id, bool succeeded, std::string data) {
    send_reply_({id, succeeded ? Outcome::done : Outcome::failed, std::move(data)});
}

void RequestHandler::mark_in_fence(const Members& members, bool in_fence) {
    for (const auto& [id, ranks] : members) {
        const auto job = core_.jobs().find(id);
        if (job == core_.jobs().end()) continue;
        for (LocalRank& rank : job->second->ranks) {
            if (ranks.contains(rank.id)) rank.in_fence = in_fence;
        }
    }
}

}  // namespace iolaus::pmix
