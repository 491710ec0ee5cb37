#include "launcher/stage/stage_in.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace iolaus::stage {
namespace {

RangeSet without(RangeSet hosts, const RangeSet& others) {
    hosts.remove(others);
    return hosts;
}

std::string parent_directory_for(const JobPlan& plan) {
    const AppPlan& app = plan.apps.front();
    const char* const name = "IOLAUS_STAGE_DIR";
    const std::string parent = app.variables.get(name).value_or(plan.inherited.get(name).value_or(""));
    return parent.empty() ? parent : (std::filesystem::path(app.directory) / parent).string();
}

/// Check this now, so that it does not fail only after the job has run.
void check_destination(const std::string& directory) {
    errno = make_directories(directory);
    if (errno != 0 || access((directory + "/.").c_str(), W_OK) != 0)
        fail_errno("--stage-out: cannot write to {}", directory);
}

}  // namespace

StageIn::StageIn(LauncherCore& core, ProgressLine& progress)
    : core_(core),
      progress_(progress),
      directory_prefix_(fmt::format("iolaus-stage.{}.", random_token(4))),
      catalogue_(std::make_shared<Catalogue>(core.options().stage, directory_prefix_)),
      advance_(core.loop(), [this] { advance(); }),
      stall_timer_(
          core.loop(), core.options().settings.host_timeout, [this] { stalled(); },
          [this] { return steps_ + catalogue_->steps(); }),
      worker_(core.loop()) {
    stall_timer_.outlast_heartbeats();
}

void StageIn::add(Job& job) {
    queue_.push_back(&job);
    advance_.start();
}

bool StageIn::is_pending(const Job& job) const {
    return std::ranges::count(queue_, &job) > 0;
}

void StageIn::remove(const Job& job) {
    if (!is_pending(job)) return;
    if (queue_.front() == &job) {
        current_.reset();
        stall_timer_.stop();
        progress_.erase();
    }
    std::erase(queue_, &job);
    advance_.start();
}

void StageIn::receive(HostId host, const Report& report) {
    const auto* failed = std::get_if<Failed>(&report);
    if (const auto* opened = std::get_if<DirectoryOpened>(&report)) {
        directories_[host] = opened->path;
        opened_.add(host);
        if (current_) current_->without_directory.remove({host});
    } else if (current_ && current_->broadcast) {
        if (failed != nullptr) current_->broadcast->receive(host, *failed);
        if (const auto* answer = std::get_if<Answer>(&report)) current_->broadcast->receive(host, *answer);
    } else if (current_ && failed != nullptr && failed->transfer == no_transfer) {
        current_->refusals.add(host, {exit_status::refused, failed->cause});
        current_->without_directory.remove({host});
    }
    advance_.start();
}

void StageIn::host_lost(HostId host) {
    directories_.erase(host);
    opened_.remove({host});
    for (auto& [item, holders] : holders_) holders.remove({host});
}

void StageIn::advance() {
    ++steps_;
    if (queue_.empty()) return;
    Job& job = *queue_.front();
    if (job.ending() != Ending::none) return remove(job);
    if (!current_) look_up_files(job);
    const bool is_ready =
        !current_->error && current_->files && directories_are_open(job) && items_are_stored(job);
    if (const std::optional<Error> error = current_->error) {
        remove(job);
        return job.fail(*error);
    }
    if (!is_ready) return;
    core_.send_to_each(job.hosts(), std::nullopt,
                       Command(UsePrograms{job.plan().id, current_->files->programs}));
    remove(job);
    job.check_when_ready();
}

void StageIn::look_up_files(const Job& job) {
    current_ = std::make_shared<Current>();
    stall_timer_.start();
    const auto files = std::make_shared<JobFiles>();
    const auto look_up = [files, catalogue = catalogue_, apps = job.plan().apps,
                          inherited = job.plan().inherited, results = core_.options().stage.results,
                          is_dry_run = core_.options().dry_run] {
        *files = catalogue->files_of(apps, inherited);
        // Hosts can check a program only if they have it, but they do not look at its input.
        if (is_dry_run) std::erase_if(files->items, [](const auto& item) { return !item->is_program; });
        if (!is_dry_run && !results.empty()) check_destination(results);
    };
    run_catching(worker_, look_up, [this, files, asker = std::weak_ptr(current_)](const auto& error) {
        if (asker.expired()) return;
        for (const std::string& warning : files->warnings) core_.say("warning: " + printable(warning));
        current_->files = files;
        current_->error = error;
        advance_.start();
    });
}

bool StageIn::directories_are_open(const Job& job) {
    if (!current_->has_asked_for_directories) {
        // Hosts that have not joined are covered by the tree's own timeout.
        stall_timer_.stop();
        if (!without(job.hosts(), core_.live_hosts()).empty()) return false;
        stall_timer_.start();
        current_->has_asked_for_directories = true;
        current_->without_directory = without(job.hosts(), opened_);
        const bool has_results = !core_.options().stage.results.empty() && !core_.options().dry_run;
        core_.send_to_each(
            current_->without_directory, std::nullopt,
            Command(OpenDirectory{parent_directory_for(job.plan()), directory_prefix_, has_results}));
    }
    if (!current_->without_directory.empty()) return false;
    if (!current_->refusals.empty()) current_->error = current_->refusals.describe(core_.hosts());
    return !current_->error;
}

bool StageIn::items_are_stored(const Job& job) {
    std::optional<Broadcast>& broadcast = current_->broadcast;
    if (broadcast) {
        const Item& item = *broadcast->item();
        progress_.show(item.summary.bytes, [&] {
            return fmt::format("staging {} of {} to {}: {}", size_text(broadcast->bytes_sent()),
                               size_text(item.summary.bytes), counted(job.hosts().size(), "host"),
                               printable(item.path.substr(item.path.rfind('/') + 1)));
        });
        current_->error = broadcast->error();
        if (current_->error || !broadcast->unfinished().empty()) return false;
        trace("staged {}; {} was sent", item.path, size_text(broadcast->bytes_sent()));
        holders_[broadcast->item()].add(broadcast->stored());
        broadcast.reset();
    }
    std::vector<std::shared_ptr<const Item>> lacking = current_->files->items;
    std::erase_if(lacking, [&](const auto& item) { return without(job.hosts(), holders_[item]).empty(); });
    if (lacking.empty()) return true;
    const RangeSet hosts = without(job.hosts(), holders_[lacking.front()]);
    std::uint64_t later_bytes = 0;
    for (std::size_t index = 1; index < lacking.size(); ++index) {
        if (hosts.intersection(holders_[lacking[index]]).empty()) later_bytes += lacking[index]->summary.bytes;
    }
    broadcast.emplace(core_, lacking.front(), hosts, ++last_transfer_, later_bytes,
                      [this] { advance_.start(); });
    return false;
}

void StageIn::stalled() {
    const std::optional<Broadcast>& broadcast = current_->broadcast;
    if (broadcast && broadcast->awaits_caches()) {
        core_.say(fmt::format("still waiting for {} to get {} from the pool or from another of its jobs",
                              name_hosts(broadcast->unfinished(), core_.hosts()), broadcast->item()->path));
        return stall_timer_.start();
    }
    const RangeSet slowest = broadcast ? broadcast->slowest() : current_->without_directory;
    current_->error.emplace(fmt::format(
        "staging stood still on {} for {}",
        name_hosts(slowest.empty() ? RangeSet{root_host} : slowest, core_.hosts()), stall_timer_.limit_text()));
    advance_.start();
}

}  // namespace iolaus::stage
