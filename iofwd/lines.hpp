// Cuts one stream into whole lines, and labels them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// Longer lines go out in pieces.
constexpr std::size_t longest_line = 1 << 20;

/// Results point into the arguments or into `scratch`, which many assemblers may share.
class LineAssembler {
public:
    static constexpr std::size_t piece = 16 << 10;

    /// Returns the lines that `bytes` completes, and holds back the unfinished one.
    std::string_view add(std::string_view bytes, std::string_view label, std::string& scratch);
    /// Returns the held tail and `bytes`, even if the line is unfinished. The rest of that line gets no label.
    std::string_view release(std::string_view bytes, std::string_view label, std::string& scratch);

    std::size_t held() const { return held_; }
    /// The held tail, if it is no longer than a piece.
    std::string_view short_tail() const { return tail_.empty() ? std::string_view() : tail_.front(); }
    /// Forgets the held tail, which the caller has written itself.
    void drop_held();

private:
    void hold(std::string_view bytes);
    void append_labelled(std::string_view bytes, std::string_view label, std::string& out);

    /// The unfinished line. It is kept in pieces, since many strings that double would waste half the heap.
    std::vector<std::string> tail_;
    std::size_t held_ = 0;
    bool at_line_start_ = true;  ///< whether the output so far ends with a newline
};

}  // namespace iolaus
