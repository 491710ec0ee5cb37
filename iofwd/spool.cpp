#include "iofwd/spool.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/temporary_file.hpp"

namespace iolaus {

int Spool::spill() {
    if (!file_) file_ = open_temporary_file();
    if (!file_) return errno;
    if (const int error = write_all(file_.get(), memory_); error != 0) return error;
    written_ += take_memory().size();
    return 0;
}

int Spool::take_spilled(std::string& bytes) {
    constexpr std::uint64_t part = 256 << 10;
    bytes.resize(std::min(part, written_ - read_));
    const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(read_));
    const int error = count > 0 ? 0 : count < 0 ? errno : EIO;
    bytes.resize(error == 0 ? static_cast<std::size_t>(count) : 0);
    read_ = error == 0 ? read_ + bytes.size() : written_;
    // Freeing a large file takes time, so it is closed here and not on the loop.
    if (!has_spilled_bytes()) file_.reset();
    return error;
}

}  // namespace iolaus
