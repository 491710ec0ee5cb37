#include "proxy/stage/host_staging.hpp"

#include <unistd.h>

#include "base/owned_paths.hpp"

namespace iolaus::stage {
namespace {

Envelope report_of(const Report& report) {
    return make_envelope(the_launcher, report);
}

/// Puts each program's staged libraries first in its search path.
class StagedLibraries final : public HostJobPart {
public:
    StagedLibraries(LocalJob& job, std::map<std::size_t, std::string> by_app)
        : job_(job), by_app_(std::move(by_app)) {}

    void check() override {
        for (const auto& [app, libraries] : by_app_) {
            Environment& environment = job_.apps[app].environment;
            const std::string others = environment.get("LD_LIBRARY_PATH").value_or("");
            environment.set("LD_LIBRARY_PATH", others.empty() ? libraries : libraries + ":" + others);
        }
    }

private:
    LocalJob& job_;
    std::map<std::size_t, std::string> by_app_;
};

}  // namespace

HostStaging::HostStaging(ProxyCore& core)
    : core_(core),
      removal_overdue_(core.loop(),
                       [this] {
                           if (done_) std::exchange(done_, nullptr)();
                       }),
      directory_(std::make_shared<LocalDirectory>(core.settings().starter.pool.value_or(PoolLease()).token)),
      receiver_(core.loop()),
      finisher_(core.loop()) {}

void HostStaging::receive(const Envelope& envelope) {
    if (envelope.topic == Topic::stage)
        return std::visit([this](const auto& command) { handle(command); }, envelope.open<Command>());
    const auto data = std::make_shared<const Data>(std::get<Data>(envelope.open<DataMessage>()));
    run(receiver_, data->transfer, [directory = directory_, data]() -> Reply {
        try {
            const std::optional<Answer::Kind> kind = directory->write(*data);
            return kind ? Reply(report_of(Answer{data->transfer, *kind})) : std::nullopt;
        } catch (const Error&) {
            directory->abandon_transfer();
            throw;
        }
    });
}

void HostStaging::run(Worker& worker, TransferId transfer, std::function<Reply()> task) {
    const auto reply = std::make_shared<Reply>();
    const auto guarded = [reply, transfer, task = std::move(task)] {
        try {
            *reply = task();
        } catch (const std::exception& error) {
            *reply = report_of(Failed{transfer, error.what()});
        }
    };
    worker.run(guarded, [this, reply] {
        if (*reply) core_.post(std::move(**reply));
    });
}

void HostStaging::handle(const OpenDirectory& order) {
    has_results_ = order.has_results;
    std::string scratch;
    try {
        scratch = core_.scratch().path();
    } catch (const Error& error) {
        return core_.post(report_of(Failed{no_transfer, error.what()}));
    }
    const auto path = std::make_shared<std::string>();
    run(receiver_, no_transfer,
        [directory = directory_, path, order, scratch, login = Environment::of_this_process()]() -> Reply {
            *path = directory->create(order, login, scratch);
            return std::nullopt;
        });
    receiver_.run([] {},
                  [this, path] {
                      path_ = *path;
                      if (!path_.empty()) core_.post(report_of(DirectoryOpened{path_}));
                  });
}

void HostStaging::handle(const Offer& offer) {
    run(receiver_, offer.transfer, [directory = directory_, offer]() -> Reply {
        return report_of(Answer{offer.transfer, directory->consider(offer)});
    });
    run(receiver_, offer.transfer, [directory = directory_, transfer = offer.transfer]() -> Reply {
        if (!directory->awaits_cache()) return std::nullopt;
        return report_of(Answer{transfer, directory->take_from_cache()});
    });
}

void HostStaging::handle(const Withdraw& /*order*/) {
    receiver_.run([directory = directory_] { directory->abandon_transfer(); }, nullptr);
}

std::unique_ptr<HostJobPart> HostStaging::attach(LocalJob& job) {
    std::vector<StagedProgram> programs = std::move(programs_[job.plan.id]);
    programs_.erase(job.plan.id);
    programs.resize(job.plan.apps.size());
    std::map<std::size_t, std::string> libraries;
    for (std::size_t index = 0; index < programs.size(); ++index) {
        AppPlan& app = job.plan.apps[index];
        const StagedProgram& staged = programs[index];
        app.variables.set("IOLAUS_LOCAL_DIR", path_);
        if (!staged.program.empty()) app.arguments.at(0) = path_ + "/" + staged.program;
        if (!staged.libraries.empty()) libraries[index] = path_ + "/" + staged.libraries;
    }
    return std::make_unique<StagedLibraries>(job, std::move(libraries));
}

void HostStaging::prepare_to_finish(Callback done) {
    done_ = std::move(done);
    has_results_ && !path_.empty() ? core_.post(report_of(ResultsReady{})) : remove_directory(false);
}

void HostStaging::handle(const SendResults& /*credit*/) {
    run(finisher_, no_transfer, [results = results_, path = path_ + "/" + results_name]() -> Reply {
        if (std::exchange(results->is_over, true)) return std::nullopt;  // It stays set if reading throws.
        if (!results->reader) {
            const bool was_removed = access(path.c_str(), F_OK) != 0 && errno == ENOENT;
            results->reader.emplace(was_removed ? std::vector<Source>() : sources_in(path));
        }
        Chunk chunk = results->reader->read();
        results->is_over = chunk.is_last;
        return make_envelope(the_launcher, DataMessage(Data{no_transfer, std::move(chunk)}));
    });
}

/// What is not removed in time is removed with the scratch directory, when mpiexec no longer waits.
void HostStaging::remove_directory(bool keeps_results) {
    removal_overdue_.start(core_.settings().host_timeout);
    finisher_.run([path = path_, keeps_results] { remove_path(path, keeps_results ? results_name : ""); },
                  [this] { removal_overdue_.start(Duration::zero()); });
}

}  // namespace iolaus::stage
