#include "launcher/options/intel_pinning.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/cli11.hpp"

namespace iolaus::options {
namespace {

constexpr std::uint32_t most_listed_cpus = 65'536;

constexpr std::pair<std::string_view, std::string_view> domain_objects[] = {
    {"cell", "hwthread"},  {"core", "core"},     {"socket", "socket"},  {"sock", "socket"},
    {"numa", "numa"},      {"node", "machine"},  {"cache1", "l1cache"}, {"cache2", "l2cache"},
    {"cache3", "l3cache"}, {"cache", "l3cache"},
};

IntelPinning::Order parse_pin_order(std::string_view text) {
    const std::string name = lower_case(text);
    if (name == "bunch" || name == "range" || name == "platform") return IntelPinning::Order::bunch;
    if (name == "compact") return IntelPinning::Order::compact;
    if (name == "spread") return IntelPinning::Order::spread;
    if (name == "scatter") return IntelPinning::Order::scatter;
    fail("expected bunch, compact, range, scatter or spread, not '{}'", text);
}

/// One domain for each CPU, in the order of the list.
std::vector<RangeSet> single_cpus(std::string_view list) {
    std::vector<RangeSet> domains;
    for (const std::string_view item : split(list, ',')) {
        for (const std::uint32_t cpu : parse_cpu_list(item).members()) domains.push_back({cpu});
        if (domains.size() > most_listed_cpus) fail("more than the limit of {} CPUs", most_listed_cpus);
    }
    return domains;
}

bool is_list_of_numbers(std::string_view text) {
    return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

/// Applies a processor list such as `allcores:map=scatter`.
void pin_to_processor_set(IntelPinning& pinning, std::string_view text) {
    pinning.domain_size = 1;
    pinning.takes_first_objects = text == "allcores";
    pinning.one_cpu_per_core = true;
    pinning.order = IntelPinning::Order::compact;
    for (const std::string_view part : split(text, ':')) {
        if (part == "all") {
            pinning.one_cpu_per_core = false;
        } else if (part == "allsocks" || part == "allsockets") {
            pinning.order = IntelPinning::Order::scatter;
        } else if (part.starts_with("map=")) {
            pinning.order = parse_pin_order(part.substr(4));
        } else if (!part.empty() && part != "allcores") {
            fail("expected CPUs such as 0,4-7, or all, allcores or allsocks with :map=ORDER, not '{}'", part);
        }
    }
}

}  // namespace

RangeSet parse_cpu_list(std::string_view text) {
    const std::optional<RangeSet> cpus = RangeSet::parse(trim(text));
    if (!cpus || cpus->empty() || cpus->back() >= most_listed_cpus)
        fail("'{}' is not a list of CPUs such as 0,4-7", text);
    return *cpus;
}

RangeSet parse_cpu_mask(std::string_view text) {
    constexpr std::string_view hexadecimal = "0123456789abcdef";
    std::string digits = lower_case(trim(text));
    if (digits.starts_with("0x")) digits.erase(0, 2);
    RangeSet cpus;
    if (digits.find_first_not_of(hexadecimal) == std::string::npos && digits.size() <= most_listed_cpus / 4) {
        for (std::uint32_t cpu = 0; cpu < 4 * digits.size(); ++cpu) {
            if ((hexadecimal.find(digits[digits.size() - 1 - cpu / 4]) >> (cpu % 4) & 1U) != 0) cpus.add(cpu);
        }
    }
    if (cpus.empty()) fail("'{}' is not a mask of CPUs such as 0xf0", text);
    return cpus;
}

void apply_pin_domain(IntelRequest& request, std::string_view text) {
    IntelPinning pinning = request.pinning.value_or(IntelPinning());
    const std::string size = lower_case(text.substr(0, text.find(':')));
    for (const auto& [name, object] : domain_objects) {
        if (size == name) pinning.domain_object = object;
    }
    if (text.starts_with('[') && text.ends_with(']')) {
        for (const std::string_view mask : split(text.substr(1, text.size() - 2), ',')) {
            if (!mask.empty()) pinning.listed_domains.push_back(parse_cpu_mask(mask));
        }
    } else if (size == "omp") {
        pinning.domain_fits_threads = true;
    } else if (size != "auto" && pinning.domain_object.empty()) {
        pinning.domain_size = parse_number<std::uint16_t>(size).value_or(0);
        if (pinning.domain_size == 0) {
            fail(
                "expected auto, omp, a number of CPUs, core, socket, numa, node, cache3 or [MASK,...], not "
                "'{}'",
                text);
        }
    }
    if (size.size() < text.size()) pinning.order = parse_pin_order(text.substr(size.size() + 1));
    request.pinning = std::move(pinning);
    request.has_domain = true;
}

void apply_pin_order(IntelRequest& request, std::string_view text) {
    const IntelPinning::Order order = parse_pin_order(text);
    request.pin().order = order;
}

void apply_pin_cell(IntelRequest& request, std::string_view text) {
    const std::optional<std::string> cell = match_word(std::string(text), "core unit");
    if (!cell) fail("expected core or unit, not '{}'", text);
    request.pin().one_cpu_per_core = cell == "core";
}

void apply_processor_list(IntelRequest& request, std::string_view text) {
    // The list is only checked here, because its meaning depends on whether there is a domain too.
    const std::string list = lower_case(text);
    IntelPinning trial;
    is_list_of_numbers(list) ? void(single_cpus(list)) : pin_to_processor_set(trial, list);
    request.pin();
    request.processor_list = list;
}

void apply_intel_binding(IntelRequest& request, std::string_view text) {
    for (const std::string_view setting : split(text, ';')) {
        const std::size_t equals = setting.find('=');
        const std::string name = lower_case(trim(setting.substr(0, equals)));
        const std::string_view value = trim(setting.substr(equals + 1));
        if (const auto on = parse_switch(std::string(value)); name == "pin" && on) {
            request.pin();
            request.pinning_is_off = !*on;
        } else if (name == "domain" || (name == "map" && value.starts_with('['))) {
            apply_pin_domain(request, value);
        } else if (name == "map") {
            apply_processor_list(request, is_list_of_numbers(value) ? value : trim(setting));
        } else if (name == "order") {
            apply_pin_order(request, value);
        } else if (name == "cell") {
            apply_pin_cell(request, value);
        } else if (!name.empty()) {
            fail("expected pin=on or off, cell=, map=, domain= or order=, not '{}'", setting);
        }
    }
}

void resolve_intel_pinning(OptionsBuilder& builder) {
    IntelRequest& request = builder.intel;
    PlacementRequest& placement = builder.placement;
    if (request.pinning_is_off && placement.bind_to.empty()) placement.bind_to = "none";
    const bool asks_open_mpi = builder.mapping.cpus_to_bind > 0 || builder.mapping.is_from_parameter;
    const bool is_default = builder.dialect->binding == BindingRules::intel && !asks_open_mpi;
    if (!placement.bind_to.empty() || !(request.pinning || is_default)) return;

    IntelPinning& pinning = placement.intel.emplace(request.pin());
    if (is_list_of_numbers(request.processor_list)) {
        std::vector<RangeSet> cpus = single_cpus(request.processor_list);
        const auto is_out_of_order = [](const RangeSet& one, const RangeSet& next) {
            return one.front() >= next.front();
        };
        // Intel MPI 2021.17 sorts the list, but its manual promises the order, which must have been meant.
        if (!request.has_domain &&
            std::adjacent_find(cpus.begin(), cpus.end(), is_out_of_order) != cpus.end()) {
            pinning.listed_domains = std::move(cpus);
            return;
        }
        for (const RangeSet& cpu : cpus) pinning.included.add(cpu);
        pinning.takes_first_objects = !request.has_domain;
    } else if (!request.processor_list.empty() && !request.has_domain) {
        pin_to_processor_set(pinning, request.processor_list);
    }
}

}  // namespace iolaus::options
