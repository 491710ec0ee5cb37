#include "proxy/insight/mpi_frames.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace iolaus::insight {
namespace {

/// Turns PMPI_Recv, its Fortran forms such as mpi_recv_f08_, and the libraries' inner names for it into "recv".
/// Returns the empty text for a name of any other form.
std::string bare_call_name(std::string_view function) {
    const std::string lowered = lower_case(function.substr(0, function.find('.')));
    std::string_view name = lowered;
    const std::array<std::string_view, 5> prefixes = {"pmpi_", "mpi_", "ompi_mpi_", "ompi_", "internal_"};
    const auto* prefix = std::find_if(prefixes.begin(), prefixes.end(),
                                      [&](std::string_view text) { return name.starts_with(text); });
    if (prefix == prefixes.end()) return {};
    name.remove_prefix(prefix->size());
    for (const std::string_view suffix : {"_", "_", "_f08ts", "_f08", "_f"}) {
        if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    }
    return std::string(name);
}

std::optional<preload::MpiCall> call_named(std::string_view function) {
    static const auto calls = [] {
        std::map<std::string, preload::MpiCall> by_name;
        for (std::size_t index = 1; index < preload::call_table.size(); ++index)
            by_name[bare_call_name(preload::call_table[index].name)] = static_cast<preload::MpiCall>(index);
        return by_name;
    }();
    const auto found = calls.find(bare_call_name(function));
    return found != calls.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::optional<CallOnStack> find_mpi_call(const std::vector<Frame>& innermost_first) {
    const auto outermost = std::find_if(innermost_first.rbegin(), innermost_first.rend(), is_mpi_call);
    if (outermost == innermost_first.rend()) return std::nullopt;
    CallOnStack found{.caller = static_cast<std::size_t>(innermost_first.rend() - outermost)};
    for (auto frame = outermost; frame != innermost_first.rend() && !found.call; ++frame) {
        if (is_mpi_call(*frame)) found.call = call_named(frame->function);
    }
    const bool is_known_not_to_wait =
        has_mpi_name(*outermost) || outermost->function.find("time") != std::string::npos;
    if (!found.call && is_known_not_to_wait) return std::nullopt;
    return found;
}

}  // namespace iolaus::insight
