// Prints mpiexec's own messages: through the root proxy's sinks while that runs, and directly afterwards.
#pragma once

#include <set>
#include <string>

#include "launcher/root_proxy.hpp"

namespace iolaus {

/// Puts "mpiexec: " before each line.
std::string as_message(std::string_view text, std::string_view program = "mpiexec");

class MessagePrinter {
public:
    explicit MessagePrinter(RootProxy& root) : root_(root) {}

    /// A message that has been said before is dropped.
    void say(const std::string& text);
    /// For the cause of a failure, which is never dropped. It is repeated if the proxy then fails.
    void say_verdict(const std::string& text);
    void print(bool to_stdout, std::string text);
    /// The proxy has exited. Writes the text that it did not get, and writes all later text directly.
    void print_directly();
    /// A reader that stalls is no longer waited for.
    void bound_output_wait() { wait_is_bounded_ = true; }

    /// The name that each line of a message begins with.
    std::string_view program = "mpiexec";
    /// Says whether the terminal is raw, and so needs a carriage return before each newline.
    std::function<bool()> needs_returns;

private:
    void write_directly(bool to_stdout, std::string_view text);

    RootProxy& root_;
    std::set<std::string> said_;
    std::string last_verdict_;
    std::vector<std::pair<bool, std::string>> late_;
    bool direct_ = false;
    bool wait_is_bounded_ = false;
    bool stalled_ = false;
};

}  // namespace iolaus
