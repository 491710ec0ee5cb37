// What is to be staged, and where in a host's directory it goes. It can block, so it is for a worker thread.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "launcher/options/options.hpp"
#include "tree/stage/tree_reader.hpp"

namespace iolaus::stage {

/// A --stage-in path, or a program with its libraries.
struct Item {
    std::string path;
    std::vector<Source> sources;
    TreeSummary summary;
    bool is_program = false;
};

struct JobFiles {
    std::vector<std::shared_ptr<const Item>> items;
    std::vector<StagedProgram> programs;  ///< one for each app
    std::vector<std::string> warnings;
};

/// An item is looked at once, and is the same object for every job that needs it.
class Catalogue {
public:
    /// Every host's directory has a name that begins with `directory_prefix`.
    Catalogue(StageRequest request, std::string directory_prefix)
        : request_(std::move(request)), directory_prefix_(std::move(directory_prefix)) {}

    /// Throws Error.
    JobFiles files_of(const std::vector<AppPlan>& apps, const Environment& inherited);
    /// A counter that grows as files_of() makes progress. Any thread may read it.
    std::uint64_t steps() const { return steps_; }

private:
    struct Program {
        std::shared_ptr<const Item> item;
        StagedProgram staged;
    };

    void add_inputs();
    Program program_of(const AppPlan& app, const Environment& inherited, std::vector<std::string>& warnings);
    Program add_program(const std::string& path, const Environment& environment, const std::string& directory);
    Program find_staged(const std::string& local_path) const;

    StageRequest request_;
    std::string directory_prefix_;
    std::optional<std::vector<std::shared_ptr<const Item>>> inputs_;
    std::map<std::pair<std::string, std::string>, Program> programs_;  ///< by path and LD_LIBRARY_PATH
    std::set<std::string> names_;  ///< those taken directly in a host's directory
    std::atomic<std::uint64_t> steps_ = 0;
};

}  // namespace iolaus::stage
