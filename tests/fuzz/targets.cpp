#include "tests/fuzz/targets.hpp"

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"

namespace iolaus::fuzz {

const std::map<std::string, Target>& targets() {
    static const std::map<std::string, Target> all = {
        {"allocation", allocation},
        {"binding", binding},
        {"command_line", command_line},
        {"config_file", config_file},
        {"control_reply", control_reply},
        {"dialect_file", dialect_file},
        {"elf_file", elf_file},
        {"frames", frames},
        {"gpu_lists", gpu_lists},
        {"handshake", handshake},
        {"host_file", host_file},
        {"host_list", host_list},
        {"intel_pinning", intel_pinning},
        {"message", message},
        {"name_request", name_request},
        {"pmi1", pmi1},
        {"pmi2", pmi2},
        {"pmix_greeting", pmix_greeting},
        {"pool_reply", pool_reply},
        {"pool_request", pool_request},
        {"proc_files", proc_files},
        {"py_spy_output", py_spy_output},
        {"qstat_output", qstat_output},
        {"rank_file", rank_file},
        {"rank_map", rank_map},
        {"records", records},
        {"results", results},
        {"shown_text", shown_text},
        {"site_file", site_file},
        {"squeue_output", squeue_output},
        {"task_file", task_file},
        {"task_log", task_log},
        {"task_options", task_options},
        {"tcp_offer", tcp_offer},
    };
    return all;
}

bool try_input(Target target, std::string_view input) {
    try {
        target(input);
        return true;
    } catch (const Error& error) {
        require(*error.what() != '\0', "a refusal says why");
        return false;
    }
}

void require(bool holds, const char* promise) {
    if (holds) return;
    std::fprintf(stderr, "broken: %s\n", promise);
    std::abort();
}

}  // namespace iolaus::fuzz
