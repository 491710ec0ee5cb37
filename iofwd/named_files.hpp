// Writes to any number of files through a bounded number of descriptors.
#pragma once

#include "base/fd.hpp"
#include "iofwd/threaded_sink.hpp"

namespace iolaus {

class NamedFiles {
public:
    static constexpr std::size_t most_open = 64;

    NamedFiles(mode_t mode, bool make_missing_directories)
        : mode_(mode), make_missing_directories_(make_missing_directories) {}

    /// This can block.
    WriteFailure write(const Batch& batch, bool then_close);

private:
    Fd open_file(const std::string& name, bool truncates) const;
    int apply(const std::string& name, const FileWrite& change);

    mode_t mode_;
    bool make_missing_directories_;
    std::map<std::string, Fd> open_;
};

}  // namespace iolaus
