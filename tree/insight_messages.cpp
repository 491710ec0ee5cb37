#include "tree/insight_messages.hpp"

#include <algorithm>
#include <ctime>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {

void keep_longest(std::vector<CallTime>& calls) {
    constexpr std::size_t most_calls = 5;
    std::stable_sort(calls.begin(), calls.end(),
                     [](const CallTime& left, const CallTime& right) { return left.seconds > right.seconds; });
    calls.resize(std::min(calls.size(), most_calls));
}

OwnUsage OwnUsage::of_this_process() {
    OwnUsage usage;
    if (timespec time{}; clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0) {
        usage.cpu = static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
    }
    // getrusage() would count the memory of whatever this process was before exec.
    const std::string status = read_file("/proc/self/status").value_or("");
    for (const std::string_view line : split(status, '\n')) {
        const auto words = split_words(line);
        if (words.size() < 2 || words[0] != "VmHWM:") continue;
        if (const auto kibibytes = parse_number<std::uint32_t>(words[1])) usage.max_rss = *kibibytes * 1024.0;
    }
    return usage;
}

}  // namespace iolaus
