// Unwinding and naming frames with elfutils' libdw, which is loaded on first need.
// It reads programs and libraries, which may be on a slow file system: keep it off the loop.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>

#include "proxy/insight/frames.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace iolaus::insight {

/// An address relative to its file, so it is the same in every process that maps the file.
struct CodeAddress {
    std::string path;
    std::uint64_t offset = 0;
};

struct UnwoundFrame {
    CodeAddress code;
    std::uint64_t address = 0;  ///< where the frame goes on executing, in its own process
    /// True of the innermost frame, the return from a signal handler, and the frame that the signal
    /// interrupted.
    bool is_activation = false;
    // These are 0 before elfutils 0.188.
    std::uint64_t stack_pointer = 0;
    std::uint64_t saved_registers = 0;  ///< a hash of those that a call preserves
};
using Backtrace = std::vector<UnwoundFrame>;  ///< innermost first

class Unwinder {
public:
    enum class Use {
        snapshot,
        sampling,  ///< keeps what it has read of each process for the next time, and looks up no source lines
    };

    /// Throws Error where libdw is not installed.
    explicit Unwinder(Use use = Use::snapshot);

    /// A backtrace for each of the threads, which the calling thread must hold stopped.
    /// Throws Error where the process cannot be read.
    std::vector<Backtrace> unwind(pid_t process, const std::vector<pid_t>& threads);
    /// This is slow, so resume the threads first. Each address is looked up once.
    std::vector<Frame> name(const Backtrace& backtrace);

private:
    /// A file as the first process that used it had it mapped.
    struct Module {
        std::shared_ptr<Dwfl> session;
        Dwfl_Module* handle = nullptr;
        std::uint64_t start = 0;
        std::map<std::uint64_t, Frame> frames;
    };

    std::shared_ptr<Dwfl> open_session(pid_t process);
    const Frame& name(const CodeAddress& address);
    CodeAddress locate(const std::shared_ptr<Dwfl>& session, std::uint64_t address);

    Use use_;
    std::map<pid_t, std::shared_ptr<Dwfl>> sessions_;  ///< libdw points at the keys; null unless sampling
    std::map<std::string, Module> modules_;
};

}  // namespace iolaus::insight
