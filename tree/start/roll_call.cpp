#include "tree/start/roll_call.hpp"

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

}  // namespace

std::string short_host_name(std::string_view name) {
    const bool is_an_address = name.find_first_not_of("0123456789.") == name.npos;
    return lower_case(is_an_address ? name : name.substr(0, name.find('.')));
}

RollCall::RollCall(Site& site, const std::vector<Subtree>& children) : site_(site) {
    for (const Subtree& child : children) enrol(child, root_host);
    site.children.raise_descriptor_limit();
    const StarterSettings& settings = site.settings;
    Listener listener = listen_for_proxies(settings.lowest_port, settings.highest_port, settings.interface);
    if (settings.interface.empty() && !settings.launch_host_address.empty()) {
        auto& addresses = listener.endpoint.addresses;
        std::erase(addresses, settings.launch_host_address);
        addresses.insert(addresses.begin(), settings.launch_host_address);
    }
    endpoints_[root_host] = listener.endpoint.text();
    trace("listening at {} for {}", endpoints_[root_host], counted(hosts_.size(), "host"));
    gate_.emplace(site.loop, std::move(listener.socket), Credentials{secret_, root_host}, hosts_.size(),
                  [this](auto call, const std::string& identity) { greet(std::move(call), identity); });
}

void RollCall::enrol(const Subtree& subtree, HostId parent) {
    hosts_[subtree.top] = subtree.hosts.front();
    by_short_name_.emplace(short_host_name(subtree.hosts.front().name), subtree.top);
    Member& member = awaited_[subtree.top];
    member.parent = parent;
    for (const Subtree& child : subtree.children(site_.fanout)) {
        if (child.hosts.front().is_local) continue;  // its parent will refer it to the root
        member.children.push_back(child.top);
        enrol(child, subtree.top);
    }
}

Words RollCall::proxy_command() const {
    return {site_.settings.proxy_program,
            "--call",
            endpoints_.at(root_host),
            "--timeout",
            std::to_string(std::chrono::ceil<std::chrono::seconds>(site_.host_timeout).count()),
            "--attempts",
            std::to_string(site_.settings.connect_attempts)};
}

Environment RollCall::environment() const {
    Environment environment = site_.environment;
    environment.set(secret_variable, secret_);
    return environment;
}

const std::string& RollCall::secret_file() {
    if (!secret_file_.empty()) return secret_file_;
    // The likelier a directory is to be shared between hosts, the earlier it comes.
    for (const char* variable : {"HOME", "PWD", "TMPDIR", ""}) {
        const std::string directory = site_.environment.get(variable).value_or(*variable == '\0' ? "/tmp" : "");
        if (!directory.starts_with('/')) continue;
        const std::string path = fmt::format("{}/.iolaus-secret-{}", directory, random_token(6));
        const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
        if (!file) continue;
        secret_file_ = path;
        if (write_all(file.get(), secret_ + '\n') == 0) return secret_file_;
        remove_secret_file();
    }
    fail("cannot write the job's secret to the home, working or temporary folder");
}

void RollCall::remove_secret_file() {
    if (!secret_file_.empty()) unlink(std::exchange(secret_file_, {}).c_str());
}

std::optional<HostId> RollCall::find(std::string_view name) const {
    const auto [first, last] = by_short_name_.equal_range(short_host_name(name));
    for (auto entry = first; entry != last; ++entry) {
        const bool is_the_only_one = std::next(first) == last;
        if (is_the_only_one || lower_case(hosts_.at(entry->second).name) == lower_case(name))
            return entry->second;
    }
    return std::nullopt;
}

Helper* RollCall::helper_of(HostId host) const {
    const auto entry = helpers_.find(host);
    return entry != helpers_.end() ? entry->second : nullptr;
}

std::optional<HostId> RollCall::identify(std::string_view identity) const {
    const auto [kind, names] = split_first_word(identity);
    if (kind != "node") return stated_id(identity);
    for (const std::string_view name : split_words(names)) {
        if (const auto host = find(name)) return host;
    }
    return std::nullopt;
}

void RollCall::greet(std::unique_ptr<Call> call, const std::string& identity) {
    anyone_called_ = true;
    const auto host = identify(identity);
    const auto entry = host ? awaited_.find(*host) : awaited_.end();
    if (entry == awaited_.end() || entry->second.call) {
        call->send(fmt::format("leave the job expects no proxy with {}", identity));
        return;
    }
    Member& member = entry->second;
    member.call = std::move(call);
    member.call->listen([this, id = *host](const auto& line) { hear(id, line); });
    if (member.children.empty()) {
        member.awaits_directions = true;
        direct(*host);
    } else {
        const StarterSettings& settings = site_.settings;
        member.call->send(
            fmt::format("listen {} {} {}", settings.lowest_port, settings.highest_port, settings.interface));
    }
}

void RollCall::hear(HostId host, const std::optional<std::string>& line) {
    if (!line) return fail_host(host, "its proxy hung up before it had joined the tree");
    const auto [answer, detail] = split_first_word(*line);
    if (answer == "joined") return strike_off(host);
    if (answer != "at") return fail_host(host, std::string(detail));
    endpoints_[host] = detail;
    Member& member = awaited_.at(host);
    member.awaits_directions = true;
    for (const HostId child : member.children) direct(child);
    direct(host);
}

void RollCall::direct(HostId host) {
    const auto entry = awaited_.find(host);
    if (entry == awaited_.end()) return;
    Member& member = entry->second;
    if (!member.awaits_directions || !endpoints_.contains(member.parent)) return;
    member.awaits_directions = false;
    if (member.parent != root_host) {
        member.call->send(fmt::format("go {} {} {}", host, member.parent, endpoints_.at(member.parent)));
        return;
    }
    member.call->send("stay");
    site_.reports.connected(host, member.call->into_channel());
    strike_off(host);
}

void RollCall::strike_off(HostId host) {
    if (awaited_.erase(host) == 0 || !awaited_.empty()) return;
    gate_.reset();
    remove_secret_file();
}

void RollCall::fail_host(HostId host, const std::string& reason) {
    if (!awaited_.contains(host)) return;
    site_.reports.failed(host, reason);
    anyone_missing_ = true;
    strike_off(host);
}

void RollCall::fail_all(const std::string& reason) {
    while (!awaited_.empty()) fail_host(awaited_.begin()->first, reason);
}

void RollCall::abandon(HostId host) {
    anyone_missing_ |= hosts_.contains(host);
    const auto entry = awaited_.find(host);
    if (entry == awaited_.end()) return;
    for (const HostId child : entry->second.children) abandon(child);
    strike_off(host);
}

void RollCall::cancel() {
    while (!awaited_.empty()) abandon(awaited_.begin()->first);
    if (!anyone_missing_) return;
    for (const auto& [host, helper] : helpers_) helper->dismiss();
}

Reception::Reception(Site& site, ListenInfo& listen_info, RangeSet children)
    : site_(site), awaited_(std::move(children)) {
    gate_.emplace(site.loop, std::move(listen_info.listener), Credentials{listen_info.secret, site.self},
                  awaited_.size(),
                  [this](auto call, const std::string& identity) { greet(std::move(call), identity); });
}

void Reception::greet(std::unique_ptr<Call> call, const std::string& identity) {
    const auto child = stated_id(identity);
    if (!child || !awaited_.contains(*child)) return;
    site_.reports.connected(*child, call->into_channel());
    stop_awaiting(*child);
}

void Reception::stop_awaiting(HostId child) {
    awaited_.remove({child});
    if (awaited_.empty()) gate_.reset();
}

}  // namespace iolaus::start
