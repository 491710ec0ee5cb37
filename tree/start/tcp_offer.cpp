#include "tree/start/tcp_offer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

constexpr std::string_view offer_word = "call ";
/// The kernel accepts a connection however busy the parent is, so a longer silence means a firewall.
constexpr Duration firewall_timeout = std::chrono::milliseconds(500);
constexpr Duration longest_call = std::chrono::seconds(5);

/// The address that the login came from is the likeliest to be reachable. It is used only if the parent offers
/// it.
void prefer_login_address(Endpoint& endpoint) {
    const std::string connection = Environment::of_this_process().get("SSH_CONNECTION").value_or("");
    const std::string address(split_first_word(connection).first);
    if (std::count(endpoint.addresses.begin(), endpoint.addresses.end(), address) > 0) endpoint.prefer(address);
}

}  // namespace

ConnectRequest parse_offer(std::string_view line) {
    const auto words = split_words(line);
    if (words.size() != 6) fail("the parent's offer is malformed");
    const auto parent = parse_number<HostId>(words[2]);
    const auto milliseconds = parse_number<std::uint32_t>(words[3]);
    if (!parent || !milliseconds) fail("the parent's offer is malformed");
    return {.endpoint = Endpoint::parse(words[4]),
            .credentials = {.secret = std::string(words[5]), .listener = *parent},
            .identity = fmt::format("id {}", words[1]),
            .timeout = std::chrono::milliseconds(*milliseconds),
            .connect_timeout = firewall_timeout};
}

TcpOffers::TcpOffers(StarterState& state, std::size_t expected) : state_(state) {
    const StarterSettings& settings = state.settings;
    state.children.raise_descriptor_limit();
    Listener listener = listen_for_proxies(settings.lowest_port, settings.highest_port, settings.interface);
    if (state.is_root() && settings.interface.empty() && !settings.launch_host_address.empty())
        listener.endpoint.prefer(settings.launch_host_address);
    endpoint_ = listener.endpoint.text();
    trace("listening at {} for {}", endpoint_, counted(expected, "host"));
    listener_.emplace(state.loop, std::move(listener.socket), Credentials{secret_, state.self}, expected,
                      [this](auto connection, const std::string& identity) {
                          on_authenticated(std::move(connection), identity);
                      });
}

std::string TcpOffers::offer(HostId child, OnCall on_call) {
    awaited_[child] = std::move(on_call);
    const auto timeout =
        std::chrono::ceil<std::chrono::milliseconds>(std::min(longest_call, state_.host_timeout / 8));
    return fmt::format("\n{}{} {} {} {} {}\n", offer_word, child, state_.self, timeout.count(), endpoint_,
                       secret_);
}

void TcpOffers::on_authenticated(std::unique_ptr<LineConnection> connection, const std::string& identity) {
    const auto child = parse_number<HostId>(split_first_word(identity).second);
    if (const auto entry = child ? awaited_.find(*child) : awaited_.end(); entry != awaited_.end())
        entry->second(std::move(connection));
}

void warn_of_fallback(StarterState& state, const std::string& reason) {
    trace("the link stays on the login's stdio: {}", reason);
    if (std::exchange(state.warned_of_fallback, true)) return;
    // Parents below the root can be hundreds, and mpiexec prints equal messages once.
    state.reports.warn(
        "--links tcp falls back to ssh: " +
        (state.is_root() ? reason : "some hosts cannot reach their parents in the tree; -v says why"));
}

Channel take_tcp_offer(std::string_view preamble, Channel stdio) {
    const std::string_view line = trim(preamble);
    if (!line.starts_with(offer_word)) return stdio;
    try {
        ConnectRequest request = parse_offer(line);
        request.abort_on_close = stdio.input.get();
        prefer_login_address(request.endpoint);
        LineSocket parent = connect_to_listener(request);
        parent.send(joined_answer);
        return parent.into_channel();
    } catch (const Error& error) {
        if (const int cause = write_all(stdio.output.get(), fmt::format("{}{}\n", stay_answer, error.what())))
            fail("cannot write to the parent proxy: {}", error_text(cause));
        return stdio;
    }
}

}  // namespace iolaus::start
