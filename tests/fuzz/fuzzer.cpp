// libFuzzer's entry points. `--target=NAME` comes first; libFuzzer ignores options with two dashes.
#include <cstdint>

#include "tests/fuzz/targets.hpp"

namespace {

iolaus::fuzz::Target chosen_target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    for (const auto& [name, target] : iolaus::fuzz::targets()) {
        if (*argc > 1 && (*argv)[1] == "--target=" + name) chosen_target = target;
    }
    iolaus::fuzz::require(chosen_target != nullptr, "the first argument is --target=NAME");
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    iolaus::fuzz::try_input(chosen_target, {reinterpret_cast<const char*>(data), size});
    return 0;
}
