#include "tree/start/pbs_site.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "tree/start/connect_back_server.hpp"

namespace iolaus::start {
namespace {

constexpr std::size_t largest_node_file = 256 << 20;

}  // namespace

std::optional<std::string> pbs_setting(const Environment& environment, std::string_view name) {
    std::optional<std::string> value = environment.get(name);
    if (value) return value;
    const std::string text = read_file(environment.get("PBS_CONF_FILE").value_or("/etc/pbs.conf")).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t equals = line.find('=');
        if (equals != line.npos && trim(line.substr(0, equals)) == name) value = trim(line.substr(equals + 1));
    }
    return value;
}

std::string qstat_value(std::string_view listing, std::string_view name) {
    // qstat prints "    NAME = VALUE", and continues a long value on lines that begin with a tab.
    const std::string label = fmt::format("    {} = ", name);
    const std::vector<std::string_view> lines = split(listing, '\n');
    auto line = std::find_if(lines.begin(), lines.end(),
                             [&](std::string_view text) { return text.starts_with(label); });
    if (line == lines.end()) return "";
    std::string value(trim(line->substr(label.size())));
    while (++line != lines.end() && line->starts_with('\t')) value += trim(*line);
    return value;
}

PbsNodes::PbsNodes(std::string_view text) {
    for (const std::string_view name : split_words(text)) {
        first_lines_.try_emplace(lower_case(name), names_.size());
        names_.emplace_back(name);
    }
    for (std::size_t line = 0; line < names_.size(); ++line) {
        first_lines_.try_emplace(short_host_name(names_[line]), line);
    }
}

PbsNodes PbsNodes::of_this_job(const Environment& environment) {
    const std::string home = pbs_setting(environment, "PBS_HOME").value_or("/var/spool/torque");
    const std::string original =
        fmt::format("{}/aux/{}", pbs_setting(environment, "PBS_MOM_HOME").value_or(home),
                    environment.get("PBS_JOBID").value_or(""));
    auto text = read_file(original, largest_node_file);
    if (!text) text = read_file(environment.get("PBS_NODEFILE").value_or(""), largest_node_file);
    return PbsNodes(text.value_or(""));
}

std::optional<std::size_t> PbsNodes::find(std::string_view host) const {
    auto entry = first_lines_.find(lower_case(host));
    if (entry == first_lines_.end()) entry = first_lines_.find(short_host_name(host));
    if (entry == first_lines_.end()) return std::nullopt;
    return entry->second;
}

}  // namespace iolaus::start
