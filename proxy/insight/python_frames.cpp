#include "proxy/insight/python_frames.hpp"

#include <algorithm>

namespace iolaus::insight {
namespace {

/// The compiler may split off a part of the function, and add a suffix such as ".cold" to its name.
bool evaluates_python(const Frame& frame) {
    return frame.function.starts_with("_PyEval_EvalFrameDefault");
}

/// These frames only pass a call of Python's on to MPI, whose own frame says the same.
bool is_mpi4py(const Frame& frame) {
    return frame.module.starts_with("MPI.") && frame.module.ends_with(".so");
}

}  // namespace

bool is_python_interpreter(std::string_view file_name) {
    // RHEL 8 calls its own interpreter platform-python.
    return file_name.starts_with("python") || file_name.starts_with("libpython") ||
           file_name.starts_with("platform-python");
}

bool is_in_python_code(const std::vector<Frame>& native) {
    const auto finalizes = [](const Frame& frame) { return frame.function.starts_with("Py_Finalize"); };
    return std::any_of(native.begin(), native.end(), evaluates_python) &&
           std::none_of(native.begin(), native.end(), finalizes);
}

std::vector<Frame> with_python_frames(const std::vector<Frame>& native, const PythonBacktrace& python) {
    if (python.empty()) return native;
    // If the two stacks do not pair up, as when the native one was cut short, Python's frames stay together.
    const bool is_paired =
        std::count_if(native.begin(), native.end(), evaluates_python) ==
        std::count_if(python.begin(), python.end(), [](const PythonFrame& frame) { return frame.is_entry; });
    std::vector<Frame> frames;
    auto next = python.begin();
    const auto take_python_frames = [&](bool only_to_entry) {
        while (next != python.end()) {
            frames.push_back({.function = next->function, .source = next->source, .is_python = true});
            if (next++->is_entry && only_to_entry) break;
        }
    };
    for (const Frame& frame : native) {
        if (is_python_interpreter(frame.module)) {
            if (!is_paired || evaluates_python(frame)) take_python_frames(is_paired);
            continue;
        }
        const bool starts_thread = next == python.end() && is_c_library(frame);
        if (!starts_thread && !is_mpi4py(frame)) frames.push_back(frame);
    }
    take_python_frames(false);
    return frames;
}

}  // namespace iolaus::insight
