// iolaus-pmix: libpmix's server, in a process of its own so that a stall or crash in it spares the proxy. The
// main thread only reads the channel, so it sees end of file even if the library is stuck.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"
#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// A libpmix that is newer than our headers reads a longer table, so there is room for more entries.
struct UpcallTable {
    pmix_server_module_t known{};
    std::array<void*, 32> later{};
};

pmix_server_module_t served_upcalls() {
    return {.client_finalized = on_finalized,
            .abort = on_abort,
            .fence_nb = on_fence,
            .direct_modex = on_direct_modex,
            .publish = on_publish,
            .lookup = on_lookup,
            .unpublish = on_unpublish,
            .spawn = on_spawn,
            .connect = on_connect_or_disconnect,
            .disconnect = on_connect_or_disconnect,
            .notify_event = on_event,
            .query = on_query,
            .log = on_log,
            .group = on_group};
}

/// libpmix says only "ERROR" when it cannot start its thread.
std::string cause_of(pmix_status_t failure) {
    std::thread trial = start_thread([] {});
    if (!trial.joinable()) return "no thread can be started; raise ulimit -u, or run fewer ranks here";
    trial.join();
    return PMIx_Error_string(failure);
}

void initialise_library(const Start& start) {
    static UpcallTable upcalls{.known = served_upcalls()};
    if (!start.topology_file.empty()) {
        setenv("HWLOC_XMLFILE", start.topology_file.c_str(), 1);
        setenv("HWLOC_THISSYSTEM", "1", 1);
    }
    InfoList settings;
    settings.add_text(PMIX_SERVER_NSPACE, server_namespace);
    settings.add_rank(PMIX_SERVER_RANK, 0);
    settings.add_text(PMIX_HOSTNAME, start.host_name);
    settings.add_text(PMIX_SERVER_TMPDIR, start.directory);
    settings.add_text(PMIX_SYSTEM_TMPDIR, start.directory);
    settings.add_flag(PMIX_SERVER_SHARE_TOPOLOGY);
    const pmix_status_t status = PMIx_server_init(&upcalls.known, settings.data(), settings.size());
    if (status != PMIX_SUCCESS) fail("libpmix did not start: {}", cause_of(status));
}

/// The number in "OpenPMIx 4.2.2 (PMIx Standard: 4.2, ...)".
std::string version_of_library() {
    const auto words = split_words(PMIx_Get_version());
    return words.size() > 1 ? std::string(words[1]) : "";
}

void dispatch(ToServer& message) {
    const Overloaded handlers{
        [](const Start& /*start*/) {},
        [](Job& job) { register_job(std::move(job)); },
        [](Reply& reply) { Server::instance().receive(reply); },
        [](const Fetch& fetch) { serve_fetch(fetch); },
        [](const Event& event) { deliver_event(event); },
        [](const PeerDied& death) {
            stop_waiting_for(death.peer);
            announce_death(death.peer);
        },
        [](const ForgetJob& ended) { forget_job(ended.job); },
    };
    std::visit(handlers, message);
}

void accept_message(ToServer message) {
    const auto* start = std::get_if<Start>(&message);
    if (start == nullptr) {
        return run_on_library_thread([kept = std::move(message)]() mutable { dispatch(kept); });
    }
    Server::instance().start = *start;
    initialise_library(*start);
    Server::instance().send(Listening{version_of_library()});
}

void serve(int channel) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // a stopped process would not see the channel close
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);  // if this fails, fewer ranks can connect
    }
    Server::instance().channel = channel;
    std::string input;
    static std::array<char, 65536> block;  // libpmix needs the stack, which ulimit -s may keep small
    while (true) {
        const ssize_t count = uninterrupted([&] { return read(channel, block.data(), block.size()); });
        if (count <= 0) return;
        input.append(block.data(), static_cast<std::size_t>(count));
        take_frames<ToServer>(input, accept_message);
    }
}

}  // namespace
}  // namespace iolaus::pmix

int main(int argc, char** argv) {
    try {
        const auto channel = argc == 2 ? iolaus::parse_number<int>(argv[1]) : std::nullopt;
        if (!channel) iolaus::fail("this program is started by iolaus-proxy");
        iolaus::pmix::serve(*channel);
    } catch (const std::exception& error) {
        iolaus::pmix::give_up(error.what());
    }
    _exit(0);  // finalizing the library can hang, and its files go with the scratch directory
}
