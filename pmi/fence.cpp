#include "pmi/fence.hpp"

#include <utility>

namespace iolaus {
namespace {

void append_to_pieces(std::vector<std::string>& pieces, std::string_view data) {
    while (!data.empty()) {
        if (pieces.empty()) pieces.emplace_back();
        if (pieces.back().size() == fence_piece_size) pieces.emplace_back().reserve(fence_piece_size);
        const std::string_view fitting = data.substr(0, fence_piece_size - pieces.back().size());
        pieces.back() += fitting;
        data.remove_prefix(fitting.size());
    }
}

}  // namespace

std::optional<FenceGatherer::Sum> FenceGatherer::add(const Fence& piece, const RangeSet& below) {
    const auto entry = open_.try_emplace(piece.name).first;
    OpenFence& fence = entry->second;
    if (!piece.data.empty()) append_to_pieces(fence.by_sender[piece.sender], piece.data);
    if (!piece.is_last) return std::nullopt;
    fence.arrived += piece.arrived;
    if (fence.arrived < piece.hosts.intersection(below).size()) return std::nullopt;

    Sum sum{fence.arrived, std::vector<std::string>(1)};
    for (auto& [sender, pieces] : fence.by_sender) {
        // Each piece is freed as soon as it is copied.
        for (std::string& next : pieces) append_to_pieces(sum.pieces, std::string(std::move(next)));
    }
    open_.erase(entry);
    return sum;
}

}  // namespace iolaus
