#include "proxy/wait/wait_shm_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace iolaus {

WaitShmFile::WaitShmFile(std::string path, std::size_t slots)
    : path_(std::move(path)), size_(preload::WaitShm::size_for(slots)) {
    const Fd file(open(path_.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!file) fail_errno("cannot make its shared memory");
    // Written rather than truncated to size, so that a full disk is an error here and not SIGBUS in a rank.
    if (const int error = write_all(file.get(), std::string(size_, '\0')); error != 0) {
        fail("cannot make its shared memory: {}", error_text(error));
    }
    void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED) fail_errno("cannot map its shared memory");
    shm_ = static_cast<preload::WaitShm*>(memory);
}

WaitShmFile::~WaitShmFile() {
    munmap(shm_, size_);
    unlink(path_.c_str());
}

}  // namespace iolaus
