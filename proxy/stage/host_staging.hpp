// A host's side of staging: it receives items, points jobs at them, and at the end sends back the results.
#pragma once

#include "base/worker.hpp"
#include "proxy/service.hpp"
#include "proxy/stage/local_directory.hpp"
#include "tree/stage/tree_reader.hpp"

namespace iolaus::stage {

class HostStaging {
public:
    explicit HostStaging(ProxyCore& core);

    void receive(const Envelope& envelope);
    std::unique_ptr<HostJobPart> attach(LocalJob& job);
    /// Has the results copied, removes the directory, and calls `done`.
    void prepare_to_finish(Callback done);

private:
    /// What a task on the worker thread wants sent to mpiexec.
    using Reply = std::optional<Envelope>;

    void handle(const OpenDirectory& order);
    void handle(const Offer& offer);
    void handle(const Withdraw& order);
    void handle(const UsePrograms& order) { programs_[order.job] = order.programs; }
    void handle(const SendResults& credit);
    void handle(const ResultsSettled& settled) { remove_directory(/*keeps_results=*/!settled.were_copied); }
    void run(Worker& worker, TransferId transfer, std::function<Reply()> task);
    void remove_directory(bool keeps_results);

    struct Results {
        std::optional<TreeReader> reader;
        bool is_over = false;
    };

    ProxyCore& core_;
    std::string path_;  ///< empty until the directory exists
    bool has_results_ = false;
    std::map<JobId, std::vector<StagedProgram>> programs_;
    Callback done_;
    Timer removal_overdue_;

    // A transfer may be waiting for another job of the pool, so the end has a thread of its own.
    std::shared_ptr<LocalDirectory> directory_;
    Worker receiver_;
    std::shared_ptr<Results> results_ = std::make_shared<Results>();
    Worker finisher_;
};

}  // namespace iolaus::stage
