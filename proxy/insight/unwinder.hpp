// Unwinding and naming frames with elfutils' libdw, which is loaded on first need.
// It reads programs and libraries, which may be on a slow file system: keep it off the loop.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>

#include "proxy/insight/frames.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace iolaus::insight {

/// An address in terms that hold for every process that maps the file.
struct CodeAddress {
    std::string path;
    std::uint64_t offset = 0;
};
using Backtrace = std::vector<CodeAddress>;

class Unwinder {
public:
    /// Throws Error where libdw is not installed.
    Unwinder();

    /// A backtrace for each of the threads, which the calling thread must hold stopped.
    /// Throws Error where the process cannot be read.
    std::vector<Backtrace> unwind(pid_t process, const std::vector<pid_t>& threads);
    /// The slow part, for when the threads run again. Each address is looked up once.
    const Frame& name(const CodeAddress& address);

private:
    /// A file as the first process that used it had it mapped.
    struct Module {
        std::shared_ptr<Dwfl> session;
        Dwfl_Module* handle = nullptr;
        std::uint64_t start = 0;
        std::map<std::uint64_t, Frame> frames;
    };

    CodeAddress locate(const std::shared_ptr<Dwfl>& session, std::uint64_t address);

    std::deque<pid_t> pids_;  ///< libdw points at them
    std::map<std::string, Module> modules_;
};

}  // namespace iolaus::insight
