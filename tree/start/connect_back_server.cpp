#include "tree/start/connect_back_server.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

std::optional<HostId> stated_id(std::string_view identity) {
    const auto [kind, number] = split_first_word(identity);
    return kind == "id" ? parse_number<HostId>(number) : std::nullopt;
}

std::string lack_of_descriptors() {
    return fmt::format("it cannot reach {}: the proxy there is out of open files; raise ulimit -Hn",
                       this_host_name());
}

}  // namespace

std::string short_host_name(std::string_view name) {
    const bool is_an_address = name.find_first_not_of("0123456789.") == name.npos;
    return lower_case(is_an_address ? name : name.substr(0, name.find('.')));
}

ConnectBackServer::ConnectBackServer(StarterState& state, const std::vector<Subtree>& children)
    : state_(state) {
    for (const Subtree& child : children) add_member(child, root_host);
    state.children.raise_descriptor_limit();
    const StarterSettings& settings = state.settings;
    Listener listener = listen_for_proxies(settings.lowest_port, settings.highest_port, settings.interface);
    if (settings.interface.empty() && !settings.launch_host_address.empty())
        listener.endpoint.prefer(settings.launch_host_address);
    endpoints_[root_host] = listener.endpoint.text();
    trace("listening at {} for {}", endpoints_[root_host], counted(hosts_.size(), "host"));
    auth_listener_.emplace(state.loop, std::move(listener.socket), Credentials{secret_, root_host},
                           hosts_.size(), [this](auto connection, const std::string& identity) {
                               on_authenticated(std::move(connection), identity);
                           });
    auth_listener_->on_no_descriptor([this] { fail_if_none_can_join(); });
}

void ConnectBackServer::add_member(const Subtree& subtree, HostId parent) {
    hosts_[subtree.top] = subtree.hosts.front();
    by_short_name_.emplace(short_host_name(subtree.hosts.front().name), subtree.top);
    Member& member = awaited_[subtree.top];
    member.parent = parent;
    for (const Subtree& child : subtree.children(state_.fanout)) {
        if (child.hosts.front().is_local) continue;  // its parent will refer it to the root
        member.children.push_back(child.top);
        add_member(child, subtree.top);
    }
}

std::vector<std::string> ConnectBackServer::host_names() const {
    std::vector<std::string> names;
    names.reserve(hosts_.size());
    for (const auto& [id, host] : hosts_) names.push_back(host.name);
    return names;
}

Words ConnectBackServer::proxy_command() const {
    return {state_.settings.proxy_program,
            "--call",
            endpoints_.at(root_host),
            "--timeout",
            std::to_string(std::chrono::ceil<std::chrono::seconds>(state_.host_timeout).count()),
            "--attempts",
            std::to_string(state_.settings.connect_attempts)};
}

Environment ConnectBackServer::environment() const {
    Environment environment = state_.environment;
    environment.set(secret_variable, secret_);
    return environment;
}

const std::string& ConnectBackServer::secret_file() {
    if (!secret_file_.empty()) return secret_file_;
    // The likelier a directory is to be shared between hosts, the earlier it comes.
    for (const char* variable : {"HOME", "PWD", "TMPDIR", ""}) {
        const std::string directory =
            state_.environment.get(variable).value_or(*variable == '\0' ? "/tmp" : "");
        if (!directory.starts_with('/')) continue;
        const std::string path = fmt::format("{}/.iolaus-secret-{}", directory, random_token(6));
        const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
        if (!file) continue;
        secret_file_ = path;
        if (write_all(file.get(), secret_ + '\n') == 0) return secret_file_;
        remove_secret_file();
    }
    fail("cannot write the job's secret to the home, working or temporary directory");
}

void ConnectBackServer::remove_secret_file() {
    if (!secret_file_.empty()) unlink(std::exchange(secret_file_, {}).c_str());
}

std::optional<HostId> ConnectBackServer::find(std::string_view name) const {
    const auto [first, last] = by_short_name_.equal_range(short_host_name(name));
    for (auto entry = first; entry != last; ++entry) {
        const bool is_the_only_one = std::next(first) == last;
        if (is_the_only_one || lower_case(hosts_.at(entry->second).name) == lower_case(name))
            return entry->second;
    }
    return std::nullopt;
}

Helper* ConnectBackServer::helper_of(HostId host) const {
    const auto entry = helpers_.find(host);
    return entry != helpers_.end() ? entry->second : nullptr;
}

std::optional<HostId> ConnectBackServer::identify(std::string_view identity) const {
    const auto [kind, names] = split_first_word(identity);
    if (kind != "node") return stated_id(identity);
    for (const std::string_view name : split_words(names)) {
        if (const auto host = find(name)) return host;
    }
    return std::nullopt;
}

void ConnectBackServer::on_authenticated(std::unique_ptr<LineConnection> connection,
                                         const std::string& identity) {
    any_connected_ = true;
    const auto host = identify(identity);
    const auto entry = host ? awaited_.find(*host) : awaited_.end();
    if (entry == awaited_.end() || entry->second.connection) {
        connection->send(fmt::format("leave the job expects no proxy with {}", identity));
        return;
    }
    Member& member = entry->second;
    member.connection = std::move(connection);
    member.connection->listen([this, id = *host](const auto& line) { on_line(id, line); });
    if (member.children.empty()) {
        member.awaits_parent = true;
        send_to_parent(*host);
    } else {
        const StarterSettings& settings = state_.settings;
        member.connection->send(
            fmt::format("listen {} {} {}", settings.lowest_port, settings.highest_port, settings.interface));
    }
}

void ConnectBackServer::on_line(HostId host, const std::optional<std::string>& line) {
    if (!line) return fail_host(host, "its proxy hung up before it had joined the tree");
    const auto [answer, detail] = split_first_word(*line);
    if (answer == "joined") return note_joined(host);
    Member& member = awaited_.at(host);
    // After "go", the cause is as likely to be at the parent, which the proxy knows only by its address.
    const bool was_sent_to_parent = member.children.empty() || !member.endpoint.empty();
    if (answer != "at" && was_sent_to_parent && member.parent != root_host)
        return fail_host(host, fmt::format("it cannot reach {}: {}", hosts_.at(member.parent).name, detail));
    if (answer != "at") return fail_host(host, std::string(detail));
    member.endpoint = detail;
    member.awaits_parent = true;
    send_to_parent(host);
}

void ConnectBackServer::send_to_parent(HostId host) {
    const auto entry = awaited_.find(host);
    if (entry == awaited_.end()) return;
    Member& member = entry->second;
    if (!member.awaits_parent || !endpoints_.contains(member.parent)) return;
    member.awaits_parent = false;
    if (member.parent != root_host) {
        member.connection->send(fmt::format("go {} {} {}", host, member.parent, endpoints_.at(member.parent)));
        return;
    }
    member.connection->send("stay");
    state_.reports.connected(host, member.connection->into_channel());
    note_joined(host);
}

/// A proxy answers its children only once it has joined. Sent to it earlier, they would fail for its cause.
void ConnectBackServer::note_joined(HostId host) {
    const auto entry = awaited_.find(host);
    if (entry == awaited_.end()) return;
    const std::vector<HostId> children = entry->second.children;
    if (!children.empty()) endpoints_[host] = entry->second.endpoint;
    remove_member(host);
    for (const HostId child : children) send_to_parent(child);
}

/// Descriptors are short. Only a proxy that is on its way to its parent will free one.
void ConnectBackServer::fail_if_none_can_join() {
    std::optional<HostId> unanswered;
    for (const auto& [host, member] : awaited_) {
        if (member.connection && !member.awaits_parent) return;
        if (!member.connection && !unanswered) unanswered = host;
    }
    // Deferred, since it may destroy the listener that has called us.
    if (unanswered) state_.loop.defer([this, host = *unanswered] { fail_host(host, lack_of_descriptors()); });
}

void ConnectBackServer::remove_member(HostId host) {
    if (awaited_.erase(host) == 0 || !awaited_.empty()) return;
    auth_listener_.reset();
    remove_secret_file();
    if (any_missing_) return;
    // What the helpers printed during a start that succeeded does not explain a later loss.
    const Helper* cleared = nullptr;
    for (const auto& [id, helper] : helpers_) {
        if (std::exchange(cleared, helper) != helper) helper->clear_stderr_tail();
    }
}

void ConnectBackServer::fail_host(HostId host, const std::string& reason) {
    if (!awaited_.contains(host)) return;
    state_.reports.failed(host, reason);
    any_missing_ = true;
    remove_member(host);
}

void ConnectBackServer::fail_all(const std::string& reason) {
    while (!awaited_.empty()) fail_host(awaited_.begin()->first, reason);
}

void ConnectBackServer::abandon(HostId host) {
    any_missing_ |= hosts_.contains(host);
    const auto entry = awaited_.find(host);
    if (entry == awaited_.end()) return;
    for (const HostId child : entry->second.children) abandon(child);
    remove_member(host);
}

void ConnectBackServer::cancel() {
    while (!awaited_.empty()) abandon(awaited_.begin()->first);
    if (!any_missing_) return;
    for (const auto& [host, helper] : helpers_) helper->dismiss();
}

ChildAcceptor::ChildAcceptor(StarterState& state, ListenInfo& listen_info, RangeSet children)
    : state_(state), awaited_(std::move(children)) {
    auth_listener_.emplace(state.loop, std::move(listen_info.listener),
                           Credentials{listen_info.secret, state.self}, awaited_.size(),
                           [this](auto connection, const std::string& identity) {
                               on_authenticated(std::move(connection), identity);
                           });
    auth_listener_->on_no_descriptor(
        [this] { state_.reports.failed(awaited_.front(), lack_of_descriptors()); });
}

void ChildAcceptor::on_authenticated(std::unique_ptr<LineConnection> connection, const std::string& identity) {
    const auto child = stated_id(identity);
    if (!child || !awaited_.contains(*child)) return;
    state_.reports.connected(*child, connection->into_channel());
    stop_awaiting(*child);
}

void ChildAcceptor::stop_awaiting(HostId child) {
    awaited_.remove({child});
    if (awaited_.empty()) auth_listener_.reset();
}

}  // namespace iolaus::start
