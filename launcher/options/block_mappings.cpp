#include "launcher/options/block_mappings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/options/open_mpi.hpp"

namespace iolaus::options {
namespace {

constexpr Traits of_own_block{.per_block = true};

/// Each has the name of the global option that it replaces.
constexpr Option block_rows[] = {
    {"-map-by", takes::text("WHAT"), "", [](OptionsBuilder& b, const Value& v) { b.block().map_by = v.text; },
     of_own_block},
    {"-bind-to", takes::text("WHAT"), "", [](OptionsBuilder& b, const Value& v) { b.block().bind_to = v.text; },
     of_own_block},
    {"--npernode", takes::integer(1, most_per_host), "",
     [](OptionsBuilder& b, const Value& v) { b.block().ranks_per_node = v.count(); }, of_own_block},
    {"-f", takes::file, "", [](OptionsBuilder& b, const Value& v) { b.block().host_file = v.text; },
     of_own_block},
};

bool has_own_mapping(const BlockBuilder& block) {
    return !block.map_by.empty() || !block.bind_to.empty() || block.ranks_per_node != 0;
}

/// The job's placement options, with the block's own in their place.
OptionsBuilder resolve_block(const OptionsBuilder& job, const BlockBuilder& block) {
    OptionsBuilder own;
    own.dialect = job.dialect;
    own.hosts = job.hosts;
    own.placement = job.placement;
    own.mapping = job.mapping;
    if (!block.map_by.empty()) {
        forget_mapping(own);
        apply_map_by(own, block.map_by);
    }
    if (block.ranks_per_node != 0) apply_ranks_per_node(own, block.ranks_per_node);
    if (!block.bind_to.empty()) apply_bind_to(own, block.bind_to);
    own.hosts.list.clear();
    return own;
}

}  // namespace

void keep_later_mappings_in_their_blocks(std::vector<GivenBlock>& blocks) {
    for (const Option& row : block_rows) {
        const GivenOption* of_job = nullptr;
        for (GivenBlock& block : blocks) {
            const GivenOption* last = nullptr;
            for (GivenOption& given : block.options) {
                if (given.option->name() != row.name()) continue;
                last = &given;
                if (of_job != nullptr && of_job->values != given.values) given.option = &row;
            }
            if (of_job == nullptr) of_job = last;
        }
    }
}

void resolve_mappings(OptionsBuilder& builder) {
    std::vector<BlockBuilder>& blocks = builder.block_builders;
    if (std::none_of(blocks.begin(), blocks.end(), has_own_mapping)) return resolve_open_mpi_placement(builder);

    std::vector<OpenMpiPolicy> policies;
    for (BlockBuilder& block : blocks) {
        OptionsBuilder own = resolve_block(builder, block);
        const std::optional<OpenMpiPolicy> policy = open_mpi_policy(own);
        if (!policy) fail("where blocks are mapped or bound differently, only Open MPI's policies can be used");
        policies.push_back(*policy);
        if (block.map_by.empty() && block.ranks_per_node == 0) continue;
        resolve_open_mpi_placement(own);
        block.mapping = std::make_shared<BlockMapping>(BlockMapping{own.hosts, own.placement.ranks_per_object});
    }
    resolve_open_mpi_placement(builder);
    builder.placement.bind_to.clear();
    builder.placement.cpus_per_rank.reset();
    builder.placement.open_mpi = std::move(policies);
}

}  // namespace iolaus::options
