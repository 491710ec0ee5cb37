#include "proxy/pmi/job_mapping.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"
#include "pmi/process_mapping.hpp"

namespace iolaus {
namespace {

std::optional<pmi::MappingReader> mapping_reader_in(pid_t pid) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid), 16 << 20).value_or("");
    for (const std::string_view line : split(maps, '\n')) {
        if (const auto reader = pmi::MappingReader::of_library(line.substr(line.rfind('/') + 1))) return reader;
    }
    return std::nullopt;
}

/// All libraries open with the same requests, so only the files that a rank has loaded tell them apart.
pmi::MappingReader mapping_reader_of(const LocalRank& rank) {
    if (const auto reader = mapping_reader_in(rank.pid)) return *reader;
    for (const Process& process : ProcessTable::read().descendants(rank.pid)) {
        if (const auto reader = mapping_reader_in(process.pid)) return *reader;
    }
    return {};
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
