// mpiexec's part in PMIx. A server must know every job and host, which no other part of a proxy does.
#include <unordered_set>

#include "launcher/services.hpp"
#include "tree/pmix_messages.hpp"

namespace iolaus {
namespace {

JobPlan without_variables(JobPlan plan) {
    plan.inherited = {};
    for (AppPlan& app : plan.apps) app.variables = {};
    return plan;
}

class PmixDirectory : public LauncherService {
public:
    explicit PmixDirectory(LauncherCore& core) : core_(core) {}

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::pmix) return;
        const auto message = envelope.open<PmixMessage>();
        if (const auto* question = std::get_if<AskForJobs>(&message)) answer(envelope.from, *question);
        if (const auto* help = std::get_if<HelpText>(&message)) show_once(*help);
    }

private:
    static constexpr std::size_t most_subjects = 4096;  // Open MPI has about a thousand

    void answer(HostId asker, const AskForJobs& question) {
        JobDirectory directory{.first_host = question.known_hosts};
        for (const auto& [id, plan] : core_.plans()) {
            if (!question.known_jobs.contains(id)) directory.plans.push_back(without_variables(plan));
        }
        for (std::size_t host = question.known_hosts; host < core_.hosts().size(); ++host) {
            directory.host_names.push_back(core_.hosts()[host].name);
        }
        core_.send(asker, PmixMessage(std::move(directory)));
    }

    void show_once(const HelpText& help) {
        if (shown_.size() == most_subjects) shown_.clear();
        if (shown_.insert(help.subject).second) core_.write_stderr(help.text);
    }

    LauncherCore& core_;
    std::unordered_set<std::string> shown_;
};

}  // namespace

std::unique_ptr<LauncherService> make_pmix_directory(LauncherCore& core) {
    return std::make_unique<PmixDirectory>(core);
}

}  // namespace iolaus
