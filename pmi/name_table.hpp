// Published names: what MPI_Publish_name stores, in mpiexec or in the name server.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace iolaus::pmi {

/// The most that a name and its value may hold together. An MPI port takes under 1 KB.
constexpr std::size_t longest_publication = 256 << 10;
constexpr std::size_t name_table_capacity = 64 << 20;

class NameTable {
public:
    /// Fails if the name is taken or a limit is passed. With `read_once`, the first lookup removes it.
    bool publish(const std::string& name, const std::string& value, bool read_once = false);
    std::optional<std::string> lookup(const std::string& name);
    bool unpublish(const std::string& name);

private:
    struct Entry {
        std::string value;
        bool read_once = false;
    };

    std::map<std::string, Entry> entries_;
    std::size_t charged_ = 0;
};

}  // namespace iolaus::pmi
