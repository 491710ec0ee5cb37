// Owned descriptors. All that are made here are close-on-exec.
#pragma once

#include <cerrno>
#include <optional>
#include <string_view>
#include <utility>

namespace iolaus {

class Fd {
public:
    Fd() = default;
    explicit Fd(int number) : number_(number) {}
    Fd(Fd&& other) noexcept : number_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    ~Fd() { reset(); }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    int release() { return std::exchange(number_, -1); }
    void reset(int number = -1);

private:
    int number_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};

/// Returns nothing on failure, for a caller that can do without the pipe.
std::optional<Pipe> try_to_make_pipe();

// These throw Error on failure.
Pipe make_pipe();
std::pair<Fd, Fd> make_socket_pair();
Fd duplicate(int fd);
Fd open_null();
/// Replaces both with /dev/null.
void give_up_stdin_and_stdout();
/// Use it only on open files that we do not share: the flag applies to every duplicate of the descriptor.
void set_nonblocking(const Fd& fd);

/// Blocks until all is written, even on a non-blocking descriptor. Returns 0 or an errno value.
int write_all(int fd, std::string_view bytes);

/// Repeats a system call for as long as a signal interrupts it.
template <typename Call>
auto uninterrupted(Call call) {
    auto result = call();
    while (result == -1 && errno == EINTR) result = call();
    return result;
}

}  // namespace iolaus
