// The files that a host without this version of Iolaus is sent: the proxy, and what it runs or loads.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ranges.hpp"
#include "base/worker.hpp"

namespace iolaus::start {

struct ProxyFile {
    std::string name;  ///< relative to the installation
    std::string content;
    std::string sha256;  ///< in hexadecimal
};

struct ProxyFiles {
    std::vector<ProxyFile> files;
    std::string digest;  ///< of all names and contents; it names their directory in a cache
    std::string problem;  ///< why they could not be read, or empty
};

/// Reads our own installation once, off the loop, when the first host needs it. A cache has the layout of an
/// installation, so a proxy that was sent finds the same files beside itself.
class ProxyFileReader {
public:
    explicit ProxyFileReader(EventLoop& loop) : loop_(loop) {}

    /// Calls back when `files()` may be used, which may be at once.
    void when_read(HostId host, Callback done);
    void cancel(HostId host) { waiting_.erase(host); }
    const ProxyFiles& files() const { return *files_; }

private:
    EventLoop& loop_;
    std::shared_ptr<ProxyFiles> files_;
    bool is_read_ = false;
    std::map<HostId, Callback> waiting_;
    std::optional<Worker> worker_;
};

}  // namespace iolaus::start
