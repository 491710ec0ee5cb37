// Makes files, links and directories from chunks of records. It can block, so it is for worker threads.
//
// The records may be hostile. Each entry is made new, by a single name, in a directory that is held open and
// was entered without following a link. So nothing is overwritten, and nothing is made outside the destination.
#pragma once

#include <functional>

#include "base/fd.hpp"
#include "tree/stage/messages.hpp"

namespace iolaus::stage {

bool is_single_name(std::string_view name);

class TreeWriter {
public:
    /// Directories of the same name are merged. Any other entry whose name is taken gets ".SUFFIX" added, and
    /// then a number. Throws Error.
    TreeWriter(const std::string& destination, std::string suffix);
    TreeWriter(const TreeWriter&) = delete;
    TreeWriter& operator=(const TreeWriter&) = delete;
    /// Removes a file that is incomplete.
    ~TreeWriter();

    /// Throws Error, and may not be called again after that.
    void write(const Chunk& chunk);

    std::size_t renamed_count() const { return renamed_count_; }
    /// The path of the first entry that could not have its own name.
    const std::string& first_renamed() const { return first_renamed_; }

private:
    struct OpenEntry {
        Fd fd;
        std::string name;
        std::uint32_t mode = 0;
        std::chrono::nanoseconds modified{};
    };

    void write(const Record& record);
    void enter_directory(const Record& record);
    void end_file();
    /// `make` returns false, with errno set, on failure. Returns the name with which it succeeded.
    std::string create(const std::string& name, const std::function<bool(const char*)>& make);
    std::string path_of(const std::string& name) const;
    int directory() const { return levels_.back().fd.get(); }

    std::string suffix_;
    std::vector<OpenEntry> levels_;  ///< the destination, and the directories entered below it
    OpenEntry file_;
    std::size_t renamed_count_ = 0;
    std::string first_renamed_;
};

}  // namespace iolaus::stage
