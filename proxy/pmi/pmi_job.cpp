#include "proxy/pmi/pmi_job.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "proxy/placement/topology_file.hpp"
#include "proxy/pmi/death_notice.hpp"
#include "proxy/pmi/descriptor_shortage.hpp"
#include "proxy/pmi/second_program.hpp"
#include "tree/pmi_messages.hpp"

namespace iolaus {
namespace {

bool died_of_sigpipe(int wait_status) {
    return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) == SIGPIPE
                                    : WEXITSTATUS(wait_status) == exit_status::of_signal(SIGPIPE);
}

bool holds_descriptor(pid_t pid, int number) {
    return access(fmt::format("/proc/{}/fd/{}", pid, number).c_str(), F_OK) == 0;
}

}  // namespace

PmiJob::PmiJob(ProxyCore& core, HostJob& job, NameClient& names, StandaloneServer& standalone)
    : core_(core), job_(job), standalone_(standalone), host_(core, job, names) {}

void PmiJob::check() {
    for (std::size_t i = 0; i < job_.apps.size(); ++i) {
        LocalApp& app = job_.apps[i];
        if (!app.program.empty())
            app.protocols = protocols_for(app.program, app.environment, job_.plan.apps[i].directory);
    }
}

void PmiJob::checked() {
    const auto asks_for_topology = [](const LocalApp& app) { return app.protocols.asks_for_topology; };
    if (std::ranges::any_of(job_.apps, asks_for_topology)) prefetch_topology();
}

void PmiJob::setup_rank(LocalRank& rank, RankLaunch& launch) {
    Environment& variables = launch.spec.environment;
    if (!job_.plan.settings.pmi_port) {
        // Programs of any library may read these two.
        variables.set("PMI_RANK", std::to_string(rank.id));
        variables.set("PMI_SIZE", std::to_string(job_.plan.size()));
    }
    if (!job_.apps[rank.app].protocols.pmi) return standalone_.offer(variables);
    if (job_.plan.parent) variables.set("PMI_SPAWNED", "1");
    if (job_.plan.settings.pmi_port) {
        variables.set("PMI_PORT", fmt::format("127.0.0.1:{}", port()));
        variables.set("PMI_ID", std::to_string(rank.id));
        variables.unset("PMI_FD");  // clients would prefer it
        return;
    }
    auto [ours, theirs] = make_socket_pair();
    add_client(rank.id, std::move(ours)).connection->track_senders();
    launch.channel = std::move(theirs);
    variables.set("PMI_FD", std::to_string(core_.children().channel_number()));
}

std::uint16_t PmiJob::port() {
    if (!listener_) {
        listener_.emplace(core_.loop(), listen_tcp(ListenOn::loopback, 0), [this](Fd socket) {
            // Only our own user may connect, since PMI has no authentication and lets a client start programs.
            if (is_from_this_user(socket)) add_client(std::nullopt, std::move(socket));
        });
        listener_->on_no_descriptor = [this] { job_.fail(descriptor_shortage(core_, "-pmi-port")); };
    }
    return port_of(listener_->socket());
}

void PmiJob::started() {
    if (!job_.plan.singleton_port) return;
    const std::uint16_t port = *job_.plan.singleton_port;
    try {
        // The singleton was listening before it started us, so this does not block.
        session_of(add_client(0, connect_tcp("127.0.0.1", port, std::chrono::seconds(1)))).greet_singleton();
    } catch (const Error& error) {
        job_.fail(
            Error(fmt::format("cannot reach the program at port {} (-pmi_args): {}", port, error.what())));
        job_.rank_disconnected(job_.ranks.front());
    }
}

void PmiJob::exited(LocalRank& rank) {
    std::vector<Client*> its_clients;  // reading changes the table
    const auto [begin, end] = clients_.equal_range(rank.id);
    std::for_each(begin, end, [&](const auto& entry) { its_clients.push_back(entry.second.get()); });
    for (Client* client : its_clients) client->connection->read_pending();

    if (left_with_dead_socket_.contains(rank.id) && died_of_sigpipe(rank.exit->wait_status)) {
        rank.cause_of_death = "its MPI library shut PMI_FD down; to run a second MPI program, use -pmi-port";
    }
}

void PmiJob::peer_died(RankId rank) {
    host_.note_death(rank);
    world().note_death(rank);
    notify_survivors(job_, rank);
}

void PmiJob::ended() {
    if (job_.plan.settings.count_pmi_calls) core_.send(the_launcher, PmiMessage(PmiCallCount{requests_}));
}

void PmiJob::reaped() {
    listener_.reset();
    for (auto& entry : clients_) {
        entry.second->connection->close();
        core_.loop().dispose(std::move(entry.second));
    }
    clients_.clear();
    segments_by_store_.clear();
}

PmiJob::Client& PmiJob::add_client(std::optional<RankId> rank, Fd socket) {
    Client& client = *clients_.emplace(rank, std::make_unique<Client>())->second;
    client.rank = rank;
    client.connection.emplace(
        core_.loop(), std::move(socket), [this, &client](std::string_view input) { serve(client, input); },
        [this, &client] { drop(client); });
    return client;
}

pmi::PmiSession& PmiJob::session_of(Client& client) {
    if (!client.session) {
        if (client.connection->sender() != 0) client.connection->avoid_waking_peer();  // TCP has no sender.
        client.session = std::make_unique<pmi::PmiSession>(
            world(), client.rank, [&client](std::string_view reply) { client.connection->send(reply); });
        client.session->on_init = [this, &client] { note_init(client); };
    }
    return *client.session;
}

void PmiJob::note_init(const Client& client) {
    const pid_t process = client.connection->sender();
    if (process == 0 && client.session->in_use()) return;  // over TCP, this can only be another MPI Session
    LocalRank& rank = *job_.find(*client.session->rank());
    check_pmi_client(core_, rank, process);
    rank.pmi_client = process;
}

void PmiJob::serve(Client& client, std::string_view input) {
    pmi::PmiSession& session = session_of(client);
    const bool was_in_use = session.in_use();
    requests_ += session.receive(input);
    if (!was_in_use && session.in_use() && session.rank()) {
        const std::string store = world().store_name(*session.rank());
        segments_by_store_.try_emplace(store, core_.scratch(), store);
    }
    if (client.rank == session.rank() || !client.connection->is_open()) return;
    auto entry = clients_.extract(place_of(client));
    entry.key() = client.rank = session.rank();
    clients_.insert(std::move(entry));
}

void PmiJob::drop(Client& client) {
    core_.loop().dispose(std::move(clients_.extract(place_of(client)).mapped()));
    if (!client.session || !client.rank) return;
    LocalRank& rank = *job_.find(*client.rank);
    if (client.session->in_use()) rank.pmi_client.reset();
    if (job_.plan.singleton_port || client.session->in_use()) {
        job_.rank_disconnected(rank);
    } else if (!job_.plan.settings.pmi_port && holds_descriptor(rank.pid, core_.children().channel_number())) {
        left_with_dead_socket_.add(rank.id);
    }
}

PmiJob::Clients::iterator PmiJob::place_of(const Client& client) {
    const auto [begin, end] = clients_.equal_range(client.rank);
    return std::find_if(begin, end, [&](const auto& entry) { return entry.second.get() == &client; });
}

pmi::PmiWorld& PmiJob::world() {
    if (!world_) world_.emplace(host_.facts(), host_);
    return *world_;
}

}  // namespace iolaus
