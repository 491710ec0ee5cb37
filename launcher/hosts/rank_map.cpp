#include "launcher/hosts/rank_map.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

class RankMapParser {
public:
    RankMapParser(std::string_view text, std::size_t hosts) : rest_(text), hosts_(hosts) {}

    std::vector<SlotRun> parse() {
        const bool is_wrapped = take("(vector,");  // as PMI_process_mapping is written
        read_items(0);
        if (is_wrapped) expect(")");
        if (!trim(rest_).empty()) expect(",");
        return std::move(runs_);
    }

private:
    static constexpr int max_depth = 16;

    void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

    bool take(std::string_view token) {
        skip_spaces();
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    [[noreturn]] void fail_for_lack_of(std::string_view what) const {
        fail("expected {} at {}; write a map as in 0,1,(2,4,8),[0,1]x2", what,
             rest_.empty() ? "the end" : excerpt(rest_));
    }

    void expect(std::string_view token) {
        if (!take(token)) fail_for_lack_of(excerpt(token));
    }

    std::uint32_t number_from(std::uint32_t least) {
        skip_spaces();
        const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
        const auto number = parse_number<std::uint32_t>(digits);
        if (!number || *number < least) fail_for_lack_of(least == 0 ? "a host's number" : "a count");
        rest_.remove_prefix(digits.size());
        return *number;
    }

    void read_items(int depth) {
        if (depth > max_depth) fail("brackets are nested deeper than the limit of {}", max_depth);
        do {
            if (take("[")) {
                read_repeat(depth);
            } else if (take("(")) {
                read_block();
            } else {
                add_block(number_from(0), 1, 1);
            }
        } while (take(","));
    }

    void read_block() {
        const std::uint32_t first = number_from(0);
        expect(",");
        const std::uint32_t hosts = number_from(1);
        expect(",");
        const std::uint32_t each = number_from(1);
        expect(")");
        add_block(first, hosts, each);
    }

    void read_repeat(int depth) {
        const std::size_t start = runs_.size();
        const std::uint64_t ranks_before = ranks_;
        read_items(depth + 1);
        expect("]");
        if (!take("X")) expect("x");
        const std::uint64_t copies = number_from(1) - 1;
        const std::size_t length = runs_.size() - start;
        make_room(copies * length, copies * (ranks_ - ranks_before));
        for (std::size_t i = 0; i < copies * length; ++i) runs_.push_back(runs_[start + i]);
    }

    void add_block(std::uint32_t first, std::uint64_t hosts, std::uint32_t each) {
        if (first + hosts > hosts_) {
            fail("there is no host {}: the list has {}, numbered from 0", first + hosts - 1,
                 counted(hosts_, "host"));
        }
        make_room(hosts, hosts * each);
        for (std::uint32_t host = first; host < first + hosts; ++host) runs_.push_back({host, each});
    }

    void make_room(std::uint64_t runs, std::uint64_t ranks) {
        if (runs_.size() + runs > max_runs) {
            fail("more than the limit of {} items when written out; a short map repeats by itself", max_runs);
        }
        ranks_ += ranks;
        if (ranks_ > max_job_ranks) fail("more than the limit of {} ranks", max_job_ranks);
    }

    std::string_view rest_;
    std::size_t hosts_;
    std::uint64_t ranks_ = 0;
    std::vector<SlotRun> runs_;
};

HostEntry host_of_rank_line(std::string_view text, const std::vector<std::string>& listed) {
    if (lower_case(text).starts_with("+n")) {
        const auto position = parse_number<std::size_t>(text.substr(2));
        if (!position || *position >= listed.size()) {
            fail("there is no host {}: the list has {}, numbered from +n0", excerpt(text),
                 counted(listed.size(), "host"));
        }
        return {.name = listed[*position]};
    }
    HostEntry entry = parse_host_item(text);
    if (entry.slots != 0 || HostPattern(entry.name).count() != 1)
        fail("a rank runs on one host; give its name alone");
    entry.slots = 1;
    return entry;
}

std::string cores_of_rank_line(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string key = lower_case(word.substr(0, equals));
    const std::string_view cores = word.substr(equals + 1);
    if ((key != "slot" && key != "slots") || cores.empty() ||
        cores.find_first_not_of("0123456789:,;-*") != cores.npos) {
        fail("{} is not a list of cores; write slot=0-3, or slot=1:0-3 for those of package 1", excerpt(word));
    }
    return std::string(cores);
}

}  // namespace

std::vector<SlotRun> parse_rank_map(std::string_view text, std::size_t hosts) {
    try {
        return RankMapParser(text, hosts).parse();
    } catch (const Error& error) {
        fail("-rankmap: {}", error.what());
    }
}

RankFile parse_rank_file(std::string_view bytes, std::string_view path,
                         const std::vector<std::string>& listed) {
    RankFile file;
    std::map<RankId, HostEntry> hosts;
    for_each_line(bytes, path, [&](std::string_view line, std::uint32_t number) {
        const std::vector<std::string> words = words_of_line(line);
        const bool has_shape = (words.size() == 2 || words.size() == 3) && lower_case(words[0]) == "rank";
        const std::size_t equals = has_shape ? words[1].find('=') : std::string::npos;
        const auto rank =
            equals == std::string::npos ? std::nullopt : parse_number<RankId>(words[1].substr(0, equals));
        if (!rank) fail("not a rank's place; write a line as in rank 0=HOST slot=0-3");
        if (*rank >= max_hosts) fail("more than the limit of {} ranks in a rank file", max_hosts);

        const auto [place, is_new] =
            hosts.try_emplace(*rank, host_of_rank_line(words[1].substr(equals + 1), listed));
        if (!is_new) fail("rank {} is also on line {}; keep one", *rank, place->second.line);
        place->second.line = number;
        if (words.size() == 3) file.cores[*rank] = cores_of_rank_line(words[2]);
    });

    HostListBuilder list(path);
    RankId next = 0;
    for (auto& [rank, host] : hosts) {
        if (rank != next) fail("{} has no line for rank {}; add one", path, next);
        list.add(std::move(host));
        ++next;
    }
    file.hosts = list.finish();
    return file;
}

}  // namespace iolaus::planning
