#include "proxy/insight/crash_frames.hpp"

#include <algorithm>

#include "proxy/preload/crash_protocol.hpp"

namespace iolaus::insight {
namespace {

bool is_in_crash_library(const UnwoundFrame& frame) {
    return file_name_of(frame.code.path) == preload::crash_library_name;
}

/// A signal leaves two activation frames in a row: the return trampoline, and the frame that it interrupted.
/// Returns the index of the next such frame beyond `start`.
std::optional<std::size_t> find_interrupted_frame(const Backtrace& backtrace, std::size_t start) {
    for (std::size_t index = start + 2; index < backtrace.size(); ++index) {
        if (backtrace[index].is_activation && backtrace[index - 1].is_activation) return index;
    }
    return std::nullopt;
}

/// Whether the code from `start` sent the signal itself, as another library's handler does when it has
/// finished.
bool sends_signal_again(const std::vector<Frame>& frames, std::size_t start) {
    bool sends = false;
    for (std::size_t index = start; index < frames.size() && is_c_library(frames[index]); ++index) {
        const std::string& function = frames[index].function;
        if (function.ends_with("abort")) return false;
        sends |= function.ends_with("raise") || function == "gsignal" || function.ends_with("kill");
    }
    return sends;
}

}  // namespace

bool is_in_crash_handler(const Backtrace& backtrace) {
    return std::any_of(backtrace.begin(), backtrace.end(), is_in_crash_library);
}

std::vector<Frame> frames_at_fault(const Backtrace& backtrace, const std::vector<Frame>& frames) {
    std::size_t fault = 0;
    do {
        const std::optional<std::size_t> next = find_interrupted_frame(backtrace, fault);
        if (!next) break;
        fault = *next;
    } while (sends_signal_again(frames, fault));
    std::vector<Frame> kept;
    for (std::size_t index = fault; index < frames.size(); ++index) {
        if (!is_in_crash_library(backtrace[index])) kept.push_back(frames[index]);
    }
    return kept;
}

}  // namespace iolaus::insight
