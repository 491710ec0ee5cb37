// Cuts one stream into whole lines, and labels them.
#pragma once

#include <string>
#include <string_view>

namespace iolaus {

/// Longer lines go out in pieces.
constexpr std::size_t longest_line = 1 << 20;

/// Results point into the arguments or into `scratch`, which many assemblers may share.
class LineAssembler {
public:
    /// Returns the lines that `bytes` completes, and holds back the unfinished one.
    std::string_view add(std::string_view bytes, std::string_view label, std::string& scratch);
    /// Returns the held tail and `bytes`, wherever they end. The rest of that line gets no label.
    std::string_view release(std::string_view bytes, std::string_view label, std::string& scratch);

    std::string_view held() const { return tail_; }
    /// The held tail went out by another way.
    void drop_held() { std::string().swap(tail_); }

private:
    void append_labelled(std::string_view bytes, std::string_view label, std::string& out);

    std::string tail_;
    bool at_line_start_ = true;  ///< of what has gone out
};

}  // namespace iolaus
