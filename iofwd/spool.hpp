// A queue of bytes. The older ones are in a temporary file, if they were spilled, and the rest are in memory,
// as a string.
#pragma once

#include <cstdint>
#include <string>

#include "base/fd.hpp"

namespace iolaus {

class Spool {
public:
    void append(std::string_view bytes) { memory_ += bytes; }
    std::size_t memory_size() const { return memory_.size(); }
    bool has_spilled_bytes() const { return read_ < written_; }
    std::string take_memory() { return std::exchange(memory_, {}); }

    // These two may block, and return 0 or an errno value.
    /// Moves the bytes in memory to the file. After a failure they are still in memory.
    int spill();
    /// Reads the next part of the file. After a failure the rest of the file is dropped.
    int take_spilled(std::string& bytes);

private:
    std::string memory_;
    Fd file_;
    std::uint64_t written_ = 0;
    std::uint64_t read_ = 0;
};

}  // namespace iolaus
