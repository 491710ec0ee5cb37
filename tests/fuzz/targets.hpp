// A function for each thing that we parse. It may throw Error, which refuses the input; all else is a bug.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::fuzz {

using Target = void (*)(std::string_view input);

/// A stream must mean the same whether it is read at once, or this many bytes at a time.
constexpr std::size_t small_read = 7;

/// By the name of its directory in corpus/.
const std::map<std::string, Target>& targets();
/// Valid inputs in today's wire format, which add to the target's directory in corpus/.
std::vector<std::string> generated_seeds(std::string_view target);
/// Returns whether the input was accepted.
bool try_input(Target target, std::string_view input);
/// Aborts where a promise of the parser does not hold.
void require(bool holds, const char* promise);

/// A word a line. Lines before the first option that hold `=` are variables.
void command_line(std::string_view input);
void config_file(std::string_view input);
/// A word a line, then an empty line, then the file that the word `FILE` stands for.
void dialect_file(std::string_view input);
void site_file(std::string_view input);
/// Each line is a value of Intel MPI's -binding, or of I_MPI_PIN_PROCESSOR_LIST.
void intel_pinning(std::string_view input);
void host_file(std::string_view input);
void host_list(std::string_view input);
void rank_map(std::string_view input);
void rank_file(std::string_view input);
/// NAME=VALUE lines, then an empty line, then the file that a value of `FILE` stands for.
void allocation(std::string_view input);
/// The value of -bind-to, and on a second line that of -map-by.
void binding(std::string_view input);
/// A program, which is searched for its libraries, and patched as --stage does.
void elf_file(std::string_view input);

void task_file(std::string_view input);
void task_log(std::string_view input);
/// A word a line.
void task_options(std::string_view input);
/// What a pool's socket carries.
void pool_request(std::string_view input);
void pool_reply(std::string_view input);

void squeue_output(std::string_view input);
void qstat_output(std::string_view input);
/// mpiexec's variables as NAME=VALUE lines, then an empty line, then those of a proxy.
void gpu_lists(std::string_view input);
void py_spy_output(std::string_view input);
/// /proc/PID/stat or /proc/net/unix.
void proc_files(std::string_view input);
/// A name or a command, for a message or a page.
void shown_text(std::string_view input);

void pmi1(std::string_view input);
void pmi2(std::string_view input);
void name_request(std::string_view input);
void pmix_greeting(std::string_view input);
/// A caller's two lines.
void handshake(std::string_view input);
/// Text for each cipher to carry, and then bytes that a forger sends on the same connection.
void records(std::string_view input);
/// The line by which a parent offers --links tcp.
void tcp_offer(std::string_view input);

/// What follows a link's greeting; or the greeting too, where it starts with a letter.
void frames(std::string_view input);
/// A byte for the topic, then an envelope's body.
void message(std::string_view input);
/// What a running job answers the iolaus command.
void control_reply(std::string_view input);
/// A chunk of the files that a host sends back for --stage-out.
void results(std::string_view input);

}  // namespace iolaus::fuzz
