// The proxy's side of the memory that it shares with the preloaded library.
#pragma once

#include <string>

#include "proxy/preload/wait_shm.hpp"

namespace iolaus {

class WaitShmFile {
public:
    /// Creates the file, which the destructor removes. Throws Error.
    WaitShmFile(std::string path, std::size_t slots);
    WaitShmFile(const WaitShmFile&) = delete;
    WaitShmFile& operator=(const WaitShmFile&) = delete;
    ~WaitShmFile();

    const std::string& path() const { return path_; }
    preload::WaitShm& shm() { return *shm_; }

private:
    std::string path_;
    std::size_t size_;
    preload::WaitShm* shm_ = nullptr;
};

}  // namespace iolaus
