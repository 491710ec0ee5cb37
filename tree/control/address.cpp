#include "tree/control/address.hpp"

#include <fmt/core.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "base/text.hpp"

namespace iolaus::control {
namespace {

Address make_address(const LaunchId& launch, const std::string& proxy_suffix) {
    std::string name = fmt::format("iolaus/{}/{}/{}{}", geteuid(), launch.pid, launch.token, proxy_suffix);
    if (!launch.batch_job.empty()) name += "/" + launch.batch_job;
    return {.name = std::move(name), .user = geteuid(), .launch = launch, .is_proxy = !proxy_suffix.empty()};
}

std::optional<Address> parse_address(std::string_view name) {
    const auto parts = split(name, '/');
    if (parts.size() != 4 && parts.size() != 5) return std::nullopt;
    const auto user = parse_number<uid_t>(parts[1]);
    const auto pid = parse_number<int>(parts[2]);
    if (!user || !pid) return std::nullopt;
    const auto random_parts = split(parts[3], '-');
    return Address{
        .name = std::string(name),
        .user = *user,
        .launch = {*pid, std::string(random_parts[0]), std::string(parts.size() == 5 ? parts[4] : "")},
        .is_proxy = random_parts.size() > 1};
}

}  // namespace

Fd abstract_socket(const std::string& name, int flags, int (*attach)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
    const auto call = [&] { return attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), size); };
    if (fd && uninterrupted(call) != 0) fd.reset();
    return fd;
}

LaunchId LaunchId::of_this_process() {
    LaunchId launch{.pid = getpid(), .token = random_token(6)};
    for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID"}) {
        const char* id = std::getenv(variable);
        if (id != nullptr && launch.batch_job.empty()) launch.batch_job = short_batch_job_id(id);
    }
    return launch;
}

LaunchId LaunchId::of_this_pool() {
    LaunchId launch = of_this_process();
    launch.token.insert(0, "pool");
    return launch;
}

std::string short_batch_job_id(std::string_view id) {
    constexpr std::size_t longest = 32;
    return std::string(id.substr(0, std::min(longest, id.find_first_not_of("0123456789[]_+-"))));
}

Address Address::for_launcher(const LaunchId& launch) {
    return make_address(launch, "");
}

Address Address::for_proxy(const LaunchId& launch) {
    return make_address(launch, "-" + random_token(6));
}

std::vector<Address> Address::find_all(std::string_view socket_table) {
    constexpr std::string_view listening = "00010000";  // the flag __SO_ACCEPTCON
    constexpr std::string_view prefix = "@iolaus/";
    std::vector<Address> found;
    for (const std::string_view line : split(socket_table, '\n')) {
        if (line.find(prefix) == line.npos) continue;
        const auto fields = split_words(line);  // number, references, protocol, flags, type, state, inode, name
        if (fields.size() != 8 || fields[3] != listening || !fields[7].starts_with(prefix)) continue;
        if (auto address = parse_address(fields[7].substr(1))) found.push_back(std::move(*address));
    }
    return found;
}

Fd Address::listen() const {
    Fd fd = abstract_socket(name, SOCK_NONBLOCK, ::bind);
    if (fd && ::listen(fd.get(), SOMAXCONN) != 0) fd.reset();
    return fd;
}

Fd Address::connect() const {
    return abstract_socket(name, SOCK_NONBLOCK, ::connect);
}

std::optional<ucred> peer_of(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
    return peer;
}

}  // namespace iolaus::control
