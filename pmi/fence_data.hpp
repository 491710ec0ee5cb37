// The data of all hosts, as a completed fence hands it over.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// Bytes inside a string that others may hold too, such as a message that is queued for children.
struct SharedBytes {
    std::shared_ptr<const std::string> owner;
    std::string_view bytes;

    static SharedBytes holding(std::string text) {
        const auto owner = std::make_shared<const std::string>(std::move(text));
        return {owner, *owner};
    }
};

using FenceData = std::vector<SharedBytes>;

inline std::size_t size_of(const FenceData& data) {
    std::size_t size = 0;
    for (const SharedBytes& piece : data) size += piece.bytes.size();
    return size;
}

/// It lets go of each piece as soon as that is copied.
inline std::string join_pieces(FenceData data) {
    std::string whole;
    whole.reserve(size_of(data));
    for (SharedBytes& piece : data) {
        whole += piece.bytes;
        piece = {};
    }
    return whole;
}

}  // namespace iolaus
