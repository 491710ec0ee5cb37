// Puts a thread's Python frames in the place of the interpreter's own.
#pragma once

#include "proxy/insight/frames.hpp"

namespace iolaus::insight {

struct PythonFrame {
    std::string function;
    std::string source;  ///< "file.py:line"
    /// Whether native code called it. Since Python 3.11, one native frame runs all the frames up to such a one.
    bool is_entry = true;
};
using PythonBacktrace = std::vector<PythonFrame>;  ///< innermost first

/// Whether a program or library of this name holds CPython.
bool is_python_interpreter(std::string_view file_name);
/// Whether the native frames show Python code running, as they do not while the interpreter starts or ends.
bool is_in_python_code(const std::vector<Frame>& native);

/// The frames of extension modules and libraries stay. With no Python frames, all native ones do.
std::vector<Frame> with_python_frames(const std::vector<Frame>& native, const PythonBacktrace& python);

}  // namespace iolaus::insight
