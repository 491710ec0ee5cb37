// The files that a host sends back, unpacked beside a directory that they must not reach.
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/owned_paths.hpp"
#include "base/text.hpp"
#include "tests/fuzz/targets.hpp"
#include "tree/stage/tree_writer.hpp"

namespace iolaus::fuzz {

void results(std::string_view input) {
    auto chunk = wire::decode<stage::Chunk>(input);
    ScratchDirectory scratch(random_token(8));
    const std::string top = scratch.path() + "/top";
    require(make_directories(top + "/inside") == 0 && make_directories(top + "/outside") == 0 &&
                symlink("../outside", (top + "/inside/exit").c_str()) == 0 &&
                add_owned_path(scratch.path(), top),
            "the directories can be made");
    // If the writer had a fault, the damage must stay within the scratch directory.
    for (stage::Record& record : chunk.records) {
        if (record.kind == stage::Record::Kind::link) record.content = top + "/outside";
        if (record.name.starts_with('/')) record.name = top + "/outside/absolute";
        if (record.name.find("..") != std::string::npos && record.name != "..")
            record.name = "../outside/relative";
    }
    const auto check = [&] {
        require(list_directory(top).size() == 2 && list_directory(top + "/outside").empty(),
                "nothing is written outside the destination");
    };
    try {
        // The second host's names are all taken.
        for (const char* host : {"first", "second"}) stage::TreeWriter(top + "/inside", host).write(chunk);
    } catch (...) {
        check();
        throw;
    }
    check();
}

}  // namespace iolaus::fuzz
