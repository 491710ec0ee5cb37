#include "tests/simulation/programs/rank.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {
namespace {

std::uint32_t number_in(const SpawnSpec& spec, std::string_view variable) {
    return parse_number<std::uint32_t>(spec.environment.get(variable).value()).value();
}

std::string value_of(RankId owner) {
    return fmt::format("{:016}", owner);
}

/// The result has no newline.
std::string make_line(std::string_view name, const RankProgram& program, RankId rank, std::uint32_t number) {
    std::string line = fmt::format("{} {} {} ", name, rank, number);
    line.resize(program.line_bytes - 1, static_cast<char>('a' + rank % 26));
    return line;
}

}  // namespace

std::uint64_t RankRecords::all_lines_delivered() const {
    return std::accumulate(lines_delivered.begin(), lines_delivered.end(), std::uint64_t{0});
}

Rank::Rank(Process& process, const SpawnSpec& spec, RankRecords& records)
    : Model(process),
      records_(records),
      id_(number_in(spec, "PMI_RANK")),
      pmi_fd_(static_cast<int>(number_in(spec, "PMI_FD"))) {
    records.size = number_in(spec, "PMI_SIZE");
    records.ranks.resize(records.size);
    records.lines_delivered.resize(records.size);
    records.ranks.at(id_) = this;
    ++records.started;
    records.last_started = kernel().now();

    if (records.program.exchange) {
        exchange_ = std::make_unique<ExchangeSteps>(*records.program.exchange, process.node.index,
                                                    number_in(spec, "MPI_LOCALRANKID"),
                                                    number_in(spec, "MPI_LOCALNRANKS"));
    }
    if (records.program.leaves_daemon) {
        Process& daemon = kernel().create_process(process.node, &process);
        daemon.set_group(daemon.pid);
        records.daemons.push_back(&daemon);
    }
    if (records.program.ignores_sigterm) process.ignored |= signal_set(SIGTERM);
    process.caught = records.program.counted_signals;
    process.exit_cost = kernel().costs.rank / 2;
    process.on_exit = [&records] {
        ++records.ended;
        records.last_ended = kernel().now();
    };
    for (const int fd : {STDOUT_FILENO, pmi_fd_}) process.file(fd)->add_waiter(*this);
    process.node.machine.run({[] { return kernel().costs.rank / 2; }, [this] { sleep({}); }});
}

void Rank::abort(int code) {
    request(fmt::format("abort exitcode={}", code));
    process_.exit(W_EXITCODE(code, 0));
}

void Rank::step() {
    while (process_.is_alive() && !is_busy_) {
        if (!unwritten_.empty()) write_some();
        if (!unwritten_.empty() || (awaits_reply_ && !take_reply())) return;
        begin_next_stage();
    }
}

void Rank::begin_next_stage() {
    const RankProgram& program = records_.program;
    const Stage stage = std::exchange(next_stage_, static_cast<Stage>(static_cast<int>(next_stage_) + 1));
    switch (stage) {
    case Stage::init: return request("init pmi_version=1 pmi_subversion=1");
    case Stage::exchange:
        if (exchange_) continue_exchange();
        return;
    case Stage::put:
        if (id_ % program.one_put_in == 0) request(fmt::format("put key=k{} value={}", id_, value_of(id_)));
        return;
    case Stage::barrier: return request("barrier_in");
    case Stage::get: return request(fmt::format("get key=k{}", owner_of_wanted_key()));
    case Stage::check:
        if (reply_.find("value=" + value_of(owner_of_wanted_key())) == std::string::npos)
            kernel().defects.push_back(fmt::format("rank {} asked for a key and got '{}'", id_, trim(reply_)));
        return note_past_fence();
    case Stage::write:
        if (lines_begun_ == program.lines) return;
        unwritten_ = make_line(process_.name, program, id_, lines_begun_++) + '\n';
        next_stage_ = Stage::write;
        if (program.between_lines > Duration::zero()) sleep(program.between_lines);
        return;
    case Stage::compute: return sleep(program.computes);
    case Stage::finalize: return request("finalize");
    case Stage::exit: return process_.exit(0);
    }
}

void Rank::continue_exchange() {
    if (!exchange_->accepts(reply_))
        kernel().defects.push_back(fmt::format("rank {} got the reply '{}'", id_, trim(reply_)));
    const bool was_past_barrier = exchange_->is_past_barrier();
    const std::optional<std::string> next = exchange_->next_request();
    if (!was_past_barrier && exchange_->is_past_barrier()) records_.last_past_barrier = kernel().now();
    next_stage_ = next ? Stage::exchange : Stage::write;
    if (!next) return note_past_fence();
    is_busy_ = true;
    process_.node.machine.run({[] { return kernel().costs.reply; },
                               [this, command = *next] {
                                   is_busy_ = false;
                                   if (process_.is_alive()) request(command);
                               }});
}

void Rank::note_past_fence() {
    std::string().swap(reply_);
    ++records_.past_fence;
    records_.last_past_fence = kernel().now();
}

void Rank::request(std::string_view command) {
    reply_.clear();
    awaits_reply_ = true;
    process_.file(pmi_fd_)->write(fmt::format("cmd={}\n", command));  // If this fails, so does take_reply().
}

bool Rank::take_reply() {
    const bool is_open = process_.file(pmi_fd_)->read_all(reply_);
    awaits_reply_ = !reply_.ends_with('\n');
    if (awaits_reply_ && !is_open) process_.exit(W_EXITCODE(1, 0));
    return !awaits_reply_;
}

void Rank::write_some() {
    const ssize_t count = process_.file(STDOUT_FILENO)->write(unwritten_);
    if (count == -EPIPE) process_.signal(SIGPIPE);
    if (count > 0 && unwritten_.erase(0, static_cast<std::size_t>(count)).empty()) unwritten_.shrink_to_fit();
}

void Rank::sleep(Duration time) {
    is_busy_ = true;
    kernel().after(time, [this] {
        is_busy_ = false;
        if (process_.can_run()) step();
    });
}

/// The ranks of a host ask for different keys, and mostly for those of other hosts.
RankId Rank::owner_of_wanted_key() const {
    const std::uint32_t stride = records_.program.one_put_in;
    const std::uint32_t keys = (records_.size + stride - 1) / stride;
    return (id_ + keys / 2) % keys * stride;
}

OutputReader::OutputReader(Process& process, RankPrograms& programs) : Model(process), programs_(programs) {
    process.file(STDIN_FILENO)->add_waiter(*this);
}

void OutputReader::step() {
    const std::size_t searched = unfinished_.size();
    process_.file(STDIN_FILENO)->read_all(unfinished_);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unfinished_.find('\n', std::max(start, searched))) != std::string::npos;
         start = end + 1) {
        check(std::string_view(unfinished_).substr(start, end - start));
    }
    unfinished_.erase(0, start);
}

void OutputReader::check(std::string_view line) {
    const auto words = split_words(line.substr(0, 64));
    const auto program = words.size() > 1 ? programs_.find(words[0]) : programs_.end();
    const auto rank = program != programs_.end() ? parse_number<RankId>(words[1]) : std::nullopt;
    if (rank && *rank < program->second.size) {
        std::uint32_t& delivered = program->second.lines_delivered[*rank];
        if (line == make_line(program->first, program->second.program, *rank, delivered)) {
            ++delivered;
            return;
        }
    }
    ++damaged_lines;
}

}  // namespace iolaus::simulation
