#include "pmi/process_mapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "pmi/key_store.hpp"

namespace iolaus::pmi {
namespace {

/// Packs runs of ranks into as few triples as it can.
class MappingWriter {
public:
    void add(std::uint32_t host, std::uint32_t ranks) {
        const std::uint32_t node = nodes_.try_emplace(host, nodes_.size()).first->second;
        if (node != run_.first) end_run();
        run_ = {node, 1, run_.each + ranks};
    }

    std::size_t length() const { return text_.size(); }

    std::string finish() {
        end_run();
        end_block();
        return text_ + ')';
    }

private:
    void end_run() {
        if (run_.each == block_.each && run_.first == block_.first + block_.count) {
            ++block_.count;
        } else {
            end_block();
            block_ = run_;
        }
        run_ = {};
    }

    void end_block() {
        if (block_.count > 0) text_ += fmt::format(",({},{},{})", block_.first, block_.count, block_.each);
    }

    std::unordered_map<std::uint32_t, std::uint32_t> nodes_;
    MappingBlock run_;  ///< the latest ranks, all on one host
    MappingBlock block_;  ///< the runs before it that make one triple
    std::string text_ = "(vector";
};

std::optional<std::string> spell_out_mapping(const std::vector<MappingBlock>& cycle, std::uint32_t ranks,
                                             std::size_t limit) {
    if (cycle.empty() || ranks == 0) return std::nullopt;
    MappingWriter writer;
    for (std::size_t turn = 0; ranks > 0 && writer.length() <= limit; ++turn) {
        const MappingBlock& block = cycle[turn % cycle.size()];
        for (std::uint32_t offset = 0; offset < block.count && ranks > 0; ++offset) {
            const std::uint32_t taken = std::min(block.each, ranks);
            writer.add(block.first + offset, taken);
            ranks -= taken;
        }
    }
    std::string text = writer.finish();
    if (text.size() > limit) return std::nullopt;
    return text;
}

}  // namespace

std::optional<MappingReader> MappingReader::of_library(std::string_view file_name) {
    if (file_name == "libmpi.so.12.0.0") return MappingReader{.longest = 3688};  // Intel MPI
    if (file_name.starts_with("libmpich.so.") || file_name == "libmpi.so.0.0.0") {
        return MappingReader{.repeats = true};  // Debian's MPICH; MVAPICH 4
    }
    constexpr std::string_view mpich = "libmpi.so.12.";
    constexpr int revision_of_mpich_5 = 6;
    if (!file_name.starts_with(mpich)) return std::nullopt;
    const int revision = parse_number<int>(split(file_name.substr(mpich.size()), '.').front()).value_or(0);
    if (revision >= revision_of_mpich_5) return MappingReader{.longest = longest_value - 1, .repeats = true};
    return MappingReader{.repeats = revision > 0};
}

std::optional<std::string> process_mapping(const std::vector<MappingBlock>& cycle, std::uint32_t ranks,
                                           const MappingReader& reader) {
    if (auto whole = spell_out_mapping(cycle, ranks, reader.longest)) return whole;
    std::uint64_t one_turn = 0;
    for (const MappingBlock& block : cycle) one_turn += std::uint64_t{block.count} * block.each;
    if (!reader.repeats || one_turn >= ranks) return std::nullopt;
    return spell_out_mapping(cycle, static_cast<std::uint32_t>(one_turn), reader.longest);
}

}  // namespace iolaus::pmi
