// A rank, and the reader of mpiexec's stdout, which checks what ranks wrote.
#pragma once

#include "base/spawn.hpp"
#include "tests/simulation/os/process.hpp"
#include "tests/simulation/programs/address_exchange.hpp"

namespace iolaus::simulation {

/// Each rank initialises PMI, exchanges keys through a barrier, writes its lines, computes, finalizes and
/// exits.
struct RankProgram {
    /// Without one, a rank in every `one_put_in` puts a short key, and each rank gets one.
    std::optional<AddressExchange> exchange;
    std::uint32_t one_put_in = 1;
    std::uint32_t lines = 1;
    std::uint32_t line_bytes = 32;
    Duration between_lines{};
    Duration computes{};
    bool ignores_sigterm = false;
    SignalSet counted_signals = 0;  ///< it catches these, and goes on
    bool leaves_daemon = false;  ///< in a process group of its own, with no stream of the rank's
};

class Rank;

/// What the ranks of one program have done.
struct RankRecords {
    RankProgram program;
    std::uint32_t size = 0;
    std::vector<Rank*> ranks;  ///< by rank; null until it starts
    std::vector<Process*> daemons;
    std::vector<std::uint32_t> lines_delivered;  ///< by rank: whole, and in order
    std::uint32_t started = 0;
    std::uint32_t past_fence = 0;
    std::uint32_t ended = 0;
    Duration last_started{};
    Duration last_past_barrier{};  ///< of an AddressExchange
    Duration last_past_fence{};  ///< with the keys that it wanted
    Duration last_ended{};

    std::uint64_t all_lines_delivered() const;
};

/// By the name of the program, with which each of its lines begins.
using RankPrograms = std::map<std::string, RankRecords, std::less<>>;

class Rank final : public Model {
public:
    Rank(Process& process, const SpawnSpec& spec, RankRecords& records);

    Process& process() const { return process_; }
    /// As MPI_Abort does.
    void abort(int code);
    bool has_begun_to_finalize() const { return next_stage_ > Stage::finalize; }
    std::uint32_t signals_counted() const { return signals_counted_; }

private:
    enum class Stage : std::uint8_t {
        init,
        exchange,
        put,
        barrier,
        get,
        check,
        write,
        compute,
        finalize,
        exit
    };

    void handle(int /*signal*/) override { ++signals_counted_; }
    void step() override;
    void begin_next_stage();
    void continue_exchange();
    void note_past_fence();
    void request(std::string_view command);
    bool take_reply();
    void write_some();
    void sleep(Duration time);
    RankId owner_of_wanted_key() const;

    RankRecords& records_;
    RankId id_;
    int pmi_fd_;
    Stage next_stage_ = Stage::init;
    bool is_busy_ = true;
    bool awaits_reply_ = false;
    std::uint32_t lines_begun_ = 0;
    std::uint32_t signals_counted_ = 0;
    std::unique_ptr<ExchangeSteps> exchange_;
    std::string reply_;
    std::string unwritten_;
};

/// It reads its stdin.
class OutputReader final : public Model {
public:
    OutputReader(Process& process, RankPrograms& programs);

    void step() override;

    std::uint64_t damaged_lines = 0;  ///< or out of order

private:
    void check(std::string_view line);

    RankPrograms& programs_;
    std::string unfinished_;
};

}  // namespace iolaus::simulation
