// libFuzzer's entry points. `--target=NAME` comes first, and then `--seeds=DIRECTORY`, into which the
// generated seeds are written. libFuzzer ignores options with two dashes.
#include <cstdint>
#include <fstream>

#include "tests/fuzz/targets.hpp"

namespace {

iolaus::fuzz::Target chosen_target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    for (const auto& [name, target] : iolaus::fuzz::targets()) {
        if (*argc > 1 && (*argv)[1] == "--target=" + name) chosen_target = target;
    }
    iolaus::fuzz::require(chosen_target != nullptr, "the first argument is --target=NAME");
    const auto value_of = [](std::string_view option) {
        return std::string(option.substr(option.find('=') + 1));
    };
    if (*argc < 3 || !std::string_view((*argv)[2]).starts_with("--seeds=")) return 0;
    int count = 0;
    for (const std::string& seed : iolaus::fuzz::generated_seeds(value_of((*argv)[1]))) {
        std::ofstream file(value_of((*argv)[2]) + "/generated-" + std::to_string(++count), std::ios::binary);
        iolaus::fuzz::require(static_cast<bool>(file << seed << std::flush), "the seeds can be written");
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    iolaus::fuzz::try_input(chosen_target, {reinterpret_cast<const char*>(data), size});
    return 0;
}
