// Passing a setting to a library that reads it only from the environment, while other threads run.
#pragma once

#include <mutex>
#include <string_view>
#include <vector>

namespace iolaus {

/// Makes getenv() find a variable for the lifetime of this object, unless the user has set it.
/// setenv() is unsafe here, because it may free the array that another thread's getenv() is reading.
/// This class installs a new array instead and never frees one, so use it only a few times in a process.
class TemporaryVariable {
public:
    /// `entry` is a literal of the form "NAME=VALUE". Waits while another TemporaryVariable exists.
    explicit TemporaryVariable(const char* entry);
    TemporaryVariable(const TemporaryVariable&) = delete;
    TemporaryVariable& operator=(const TemporaryVariable&) = delete;
    ~TemporaryVariable();

private:
    std::lock_guard<std::mutex> only_one_;
};

/// The "NAME=VALUE" entries of this process, without a temporary one, which no child should inherit.
std::vector<std::string_view> permanent_variables();

}  // namespace iolaus
