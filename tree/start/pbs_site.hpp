// What a job can learn about the PBS that runs it.
#pragma once

#include <map>

#include "base/environment.hpp"

namespace iolaus::start {

/// A setting of pbs.conf, which the variable of the same name overrides. Jobs inherit none of them.
std::optional<std::string> pbs_setting(const Environment& environment, std::string_view name);

/// An attribute's value in the output of `qstat -f`, or an empty string.
std::string qstat_value(std::string_view listing, std::string_view name);

/// The job's node file, whose lines are TM's nodes.
class PbsNodes {
public:
    explicit PbsNodes(std::string_view text);
    /// The file that PBS wrote, even where the script has pointed PBS_NODEFILE at one of its own.
    static PbsNodes of_this_job(const Environment& environment);

    std::size_t size() const { return names_.size(); }
    const std::string& name(std::size_t line) const { return names_[line]; }
    /// The first line for the host, with or without its domain.
    std::optional<std::size_t> find(std::string_view host) const;

private:
    std::vector<std::string> names_;
    std::map<std::string, std::size_t> first_lines_;
};

/// The exit status of iolaus-tm where TM cannot be used, and nothing was started.
constexpr int tm_unavailable = 3;

}  // namespace iolaus::start
