// What the targets share to turn their input into files, words and variables.
#pragma once

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "tests/fuzz/targets.hpp"

namespace iolaus::fuzz {

class FileInMemory {
public:
    explicit FileInMemory(std::string_view bytes) : fd_(memfd_create("input", MFD_CLOEXEC)) {
        require(fd_ && write_all(fd_.get(), bytes) == 0, "a file can be made");
    }
    std::string path() const { return fmt::format("/proc/self/fd/{}", fd_.get()); }

private:
    Fd fd_;
};

/// So that input can name no file outside the current directory.
inline std::string without_slashes(std::string_view input) {
    std::string text(input);
    std::replace(text.begin(), text.end(), '/', '_');
    return text;
}

/// No argument or variable can hold a NUL.
inline std::string_view up_to_nul(std::string_view text) {
    return text.substr(0, text.find('\0'));
}

/// What comes before the first empty line, and what comes after it.
inline std::pair<std::string_view, std::string_view> cut_at_empty_line(std::string_view input) {
    const std::size_t gap = input.find("\n\n");
    return {up_to_nul(input.substr(0, gap)), gap == input.npos ? "" : input.substr(gap + 2)};
}

/// From NAME=VALUE lines.
inline Environment variables_in(std::string_view lines) {
    Environment environment;
    for (const std::string_view line : split(up_to_nul(lines), '\n')) {
        const std::size_t equals = line.find('=');
        environment.set(std::string(line.substr(0, equals)), std::string(line.substr(equals + 1)));
    }
    return environment;
}

}  // namespace iolaus::fuzz
