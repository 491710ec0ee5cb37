#include "tests/simulation/virtual_pmi.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::simulation {
namespace {

pmi::WorldFacts facts_of(const LocalJob& job) {
    pmi::WorldFacts facts{.name = job.plan.name, .size = job.plan.size()};
    for (const LocalRank& rank : job.ranks) facts.local_ranks.add(rank.id);
    return facts;
}

}  // namespace

VirtualPmi::VirtualPmi(LocalJob& job, const Program& program, ExitReporter& reporter, Hooks hooks)
    : job_(job),
      program_(program),
      reporter_(reporter),
      hooks_(std::move(hooks)),
      world_(facts_of(job), *this),
      sessions_(job.ranks.size()) {}

void VirtualPmi::exchange(LocalRank& rank) {
    ask(rank, "cmd=init pmi_version=1 pmi_subversion=1\n");
    if (rank.id % program_.one_put_in == 0) ask(rank, fmt::format("cmd=put key=k{0} value={0:016}\n", rank.id));
    send(rank, "cmd=barrier_in\n");
}

void VirtualPmi::finalize(LocalRank& rank) {
    ask(rank, "cmd=finalize\n");
}

void VirtualPmi::abort(LocalRank& rank, int code) {
    send(rank, fmt::format("cmd=abort exitcode={}\n", code));
}

void VirtualPmi::fence(const std::string& name, const RangeSet& /*members*/, std::string data,
                       FenceRelay::Done done) {
    hooks_.enter_fence(name, std::move(data), [this, done = std::move(done)](std::string_view all_data) {
        done(all_data);
        for (LocalRank* rank : released_) get_key(*rank);
        hooks_.left_barrier(std::exchange(released_, {}));
    });
}

/// The ranks of a host ask for different keys, and mostly for those of other hosts.
void VirtualPmi::get_key(LocalRank& rank) {
    const std::uint32_t keys = (job_.plan.size() + program_.one_put_in - 1) / program_.one_put_in;
    const RankId owner = (rank.id + keys / 2) % keys * program_.one_put_in;
    ask(rank, fmt::format("cmd=get key=k{}\n", owner), fmt::format("value={:016}", owner));
}

void VirtualPmi::send(LocalRank& rank, std::string_view request) {
    std::unique_ptr<pmi::PmiSession>& session = sessions_[rank.local_index];
    if (!session) {
        session = std::make_unique<pmi::PmiSession>(world_, rank.id, [this, &rank](std::string_view reply) {
            last_reply_ = reply;
            if (reply.starts_with("cmd=barrier_out")) released_.push_back(&rank);
        });
    }
    session->receive(request);
}

void VirtualPmi::ask(LocalRank& rank, std::string_view request, std::string_view expected) {
    last_reply_.clear();
    send(rank, request);
    if (last_reply_.find(expected) == std::string::npos)
        fail("rank {} sent '{}' and got '{}'", rank.id, trim(request), trim(last_reply_));
}

}  // namespace iolaus::simulation
