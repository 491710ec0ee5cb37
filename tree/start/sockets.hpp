// TCP, as far as proxies need it to find each other.
#pragma once

#include "tree/start/starter.hpp"

namespace iolaus::start {

/// Where a proxy listens: one port, at any of these addresses or names, the likeliest first.
struct Endpoint {
    std::vector<std::string> addresses;
    std::uint16_t port = 0;

    /// "10.0.0.1,fd00::1,127.0.0.1/4711", which no shell alters.
    std::string text() const;
    /// Puts the address first.
    void prefer(const std::string& address);
    /// Throws Error.
    static Endpoint parse(std::string_view text);
};

struct Listener {
    Fd socket;
    Endpoint endpoint;
};

/// Listens on a port of the range (0: any), on one interface or, given none, on all. Throws Error.
Listener listen_for_proxies(std::uint16_t lowest_port, std::uint16_t highest_port,
                            const std::string& interface);

/// A non-blocking socket on which two proxies take turns to send a short line, until it becomes their channel.
class LineSocket {
public:
    explicit LineSocket(Fd socket);

    int fd() const { return socket_.get(); }
    /// All that follows the lines that were sent and taken so far is encrypted.
    void encrypt(std::unique_ptr<Cipher> cipher);
    /// A line always fits the socket's buffer. If the peer has gone, the next receive reports it.
    void send(std::string_view line) const;
    /// Reads what has arrived. False at the end of the stream, and once it cannot be a line of ours.
    bool receive();
    std::optional<std::string> take_line();
    Channel into_channel();

private:
    bool add_input(std::string_view bytes);

    Fd socket_;
    std::unique_ptr<Cipher> cipher_;
    std::string input_;
};

}  // namespace iolaus::start

namespace iolaus {

struct ListenInfo {
    std::string secret;
    Fd listener;  ///< where this proxy's children have been told to connect, if it has any
};

}  // namespace iolaus
