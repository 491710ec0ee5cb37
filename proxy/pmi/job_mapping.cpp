#include "proxy/pmi/job_mapping.hpp"

#include "pmi/process_mapping.hpp"
#include "proxy/pmi/loaded_libraries.hpp"

namespace iolaus {
namespace {

/// All MPI libraries send the same first requests, so we identify one by the files that the rank has loaded.
pmi::MappingReader mapping_reader_of(const LocalRank& rank) {
    const auto is_known = [](std::string_view name) {
        return pmi::MappingReader::of_library(name).has_value();
    };
    const auto library = find_loaded_library_below(rank.pid, is_known);
    return library ? *pmi::MappingReader::of_library(library->file_name()) : pmi::MappingReader{};
}

}  // namespace

const std::optional<std::string>& JobMapping::for_rank(const LocalRank& asker) {
    if (program_ == asker.mpi_programs) return text_;
    program_ = asker.mpi_programs;

    const RankLayout& layout = asker.job.plan.layout;
    std::vector<pmi::MappingBlock> cycle;
    for (const auto& block : layout.cycle()) cycle.push_back({block.first_host, block.hosts, block.each});
    text_ = pmi::process_mapping(cycle, layout.size());
    if (!text_) text_ = pmi::process_mapping(cycle, layout.size(), mapping_reader_of(asker));
    return text_;
}

}  // namespace iolaus
