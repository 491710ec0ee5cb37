#include "launcher/pool/first_host_warning.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/allocation.hpp"
#include "launcher/job.hpp"
#include "tree/control/address.hpp"
#include "tree/pool/socket.hpp"

namespace iolaus::pool {
namespace {

/// Jobs that are shorter than this hardly overlap.
constexpr Duration time_before_look = std::chrono::milliseconds(50);

/// What the names of an allocation's sockets say: "PREFIX/PID/RANKS/HOSTS" for each job, and "PREFIX/warned"
/// or "PREFIX/warned/PID" for each that knows that the user has been warned.
struct OtherJobs {
    std::size_t jobs = 0;
    std::size_t ranks_on_first_host = 0;
    std::size_t hosts_in_use = 0;
    bool was_warned = false;

    OtherJobs(std::string_view socket_table, const std::string& prefix) {
        for (const std::string_view line : split(socket_table, '\n')) {
            const std::size_t at = line.find("@" + prefix);
            if (at == line.npos) continue;
            const auto parts = split(line.substr(at + 1 + prefix.size()), '/');
            was_warned |= parts.front() == "warned";
            if (parts.size() != 3) continue;
            ++jobs;
            ranks_on_first_host += parse_number<std::uint32_t>(parts[1]).value_or(0);
            hosts_in_use =
                std::max<std::size_t>(hosts_in_use, parse_number<std::uint32_t>(parts[2]).value_or(0));
        }
    }
};

class FirstHostWatch final : public JobPart {
public:
    FirstHostWatch(LauncherCore& core, const JobPlan& plan, const planning::Scheduler& scheduler)
        : core_(core), plan_(plan), scheduler_(scheduler), timer_(core.loop(), [this] { look(); }) {
        timer_.start(time_before_look);
    }

private:
    void look() try {
        look_at(planning::read_allocation(scheduler_, plan_.inherited).hosts);
    } catch (const Error&) {
        return;  // The allocation has become unreadable, and the job can do without this warning.
    }

    void look_at(const planning::HostList& allocated) {
        std::vector<std::string> names;
        std::map<std::string, std::size_t> slots;
        for (const planning::HostEntry& entry : allocated.entries) {
            if (!slots.contains(entry.name)) names.push_back(entry.name);
            slots[entry.name] += entry.slots;
        }
        const HostId first = plan_.layout.host_of(0);
        const std::size_t used = plan_.layout.hosts().size();
        if (used >= names.size() ||
            planning::host_key(core_.hosts()[first].name) != planning::host_key(names[0]))
            return;

        const std::string prefix =
            fmt::format("iolaus-ranks/{}/{}/", geteuid(), control::LaunchId::of_this_process().batch_job);
        sockets_.push_back(
            bind_name(fmt::format("{}{}/{}/{}", prefix, getpid(), plan_.layout.count_on(first), used)));
        constexpr std::size_t longest_table = 16 << 20;
        const OtherJobs all(read_file("/proc/self/net/unix", longest_table).value_or(""), prefix);
        if (!all.was_warned) {
            if (all.jobs < 2 || all.ranks_on_first_host <= slots[names[0]] || all.hosts_in_use >= names.size())
                return;
            // If several jobs notice at once, only one can bind this name, and it prints the warning.
            if (sockets_.emplace_back(bind_name(prefix + "warned"))) warn(all, names, slots[names[0]]);
        }
        sockets_.push_back(bind_name(fmt::format("{}warned/{}", prefix, getpid())));
    }

    void warn(const OtherJobs& all, const std::vector<std::string>& names, std::size_t slots) {
        const std::vector<std::string> idle(names.begin() + static_cast<std::ptrdiff_t>(all.hosts_in_use),
                                            names.end());
        core_.say(
            fmt::format("warning: {} have {} on the {} of {}, and none on {}\n"
                        "run the script under `iolaus pool`, in which each mpiexec waits for slots of its own",
                        counted(all.jobs, "job"), counted(all.ranks_on_first_host, "rank"),
                        counted(slots, "slot"), names[0], fold_host_names(idle)));
    }

    LauncherCore& core_;
    const JobPlan& plan_;
    const planning::Scheduler& scheduler_;
    std::vector<Fd> sockets_;
    Timer timer_;
};

class FirstHostWarning final : public LauncherService {
public:
    explicit FirstHostWarning(LauncherCore& core) : core_(core) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        const HostRequest& hosts = core_.options().hosts;
        const Environment& environment = job.plan().inherited;
        const bool chose_hosts =
            !hosts.list.empty() || (!hosts.file.empty() && hosts.file != environment.get("PBS_NODEFILE"));
        if (job.plan().parent || chose_hosts || core_.options().quiet || core_.options().dry_run)
            return nullptr;
        const planning::Scheduler* scheduler = planning::find_scheduler(hosts.resource_manager, environment);
        return scheduler != nullptr ? std::make_unique<FirstHostWatch>(core_, job.plan(), *scheduler) : nullptr;
    }

private:
    LauncherCore& core_;
};

}  // namespace

std::unique_ptr<LauncherService> make_first_host_warning(LauncherCore& core) {
    return std::make_unique<FirstHostWarning>(core);
}

}  // namespace iolaus::pool
