// Python's frames, MPI calls as stacks show them, and the time that a batch job has left.
#include <gmock/gmock.h>

#include "launcher/insight/time_left.hpp"
#include "proxy/insight/mpi_frames.hpp"
#include "proxy/insight/py_spy.hpp"

namespace iolaus::insight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(PythonFrames, TakeTheirPlacesBetweenThoseOfExtensions) {
    const Frame evaluation = {"libpython3.11.so.1.0", 1, "_PyEval_EvalFrameDefault"};
    const std::vector<Frame> native = {
        evaluation, {"solver.so", 2, "integrate", "solver.c:9"}, evaluation, {"libc.so.6", 3}};
    const PythonBacktrace python = {{"callback", "a.py:2"}, {"main", "a.py:5", false}, {"<module>", "a.py:7"}};
    EXPECT_THAT(
        describe_frames(with_python_frames(native, python)),
        ElementsAre("callback (a.py:2)", "integrate (solver.c:9)", "main (a.py:5)", "<module> (a.py:7)"));
    EXPECT_THAT(describe_frames(with_python_frames({evaluation}, python)),
                ElementsAre("callback (a.py:2)", "main (a.py:5)", "<module> (a.py:7)"));
}

TEST(PythonFrames, WithoutThreadIdsTheLastThreadIsTheFirstOne) {
    const PythonStacks stacks = parse_py_spy_dump(R"([WARN] something
[
  {"os_thread_id": null, "frames": [{"name": "side", "short_filename": "a.py", "line": 1}]},
  {"os_thread_id": null, "frames": [{"name": "f", "short_filename": null, "filename": "/b.py", "line": 2}]}
])",
                                                  42);
    ASSERT_EQ(stacks.threads.size(), 1U);
    EXPECT_EQ(stacks.threads.at(42).at(0).source, "/b.py:2");
}

std::string call_in(const Frame& frame) {
    const auto found = find_mpi_call({{"libucp.so.0", 1}, frame, {"app", 2, "main"}});
    if (!found) return "outside";
    EXPECT_EQ(found->caller, 2U);
    return found->call ? preload::info_of(*found->call).name : "unnamed";
}

TEST(MpiFrames, CallsAreKnownInCAndFortran) {
    EXPECT_EQ(call_in({"static_app", 0, "PMPI_Allreduce"}), "MPI_Allreduce");
    EXPECT_EQ(call_in({"libmpifort.so.12", 0, "mpi_recv_f08ts_"}), "MPI_Recv");
    EXPECT_EQ(call_in({"libmpi_mpifh.so.40", 0, "ompi_barrier_f"}), "MPI_Barrier");
    EXPECT_EQ(call_in({"libmpi.so.40", 0, "ompi_mpi_finalize"}), "MPI_Finalize");
    EXPECT_EQ(call_in({"libmpi.so.12", 0}), "unnamed");
    EXPECT_EQ(call_in({"libmpi.so.12", 0, "PMPI_Wtime"}), "outside");
    EXPECT_EQ(call_in({"app", 0, "internal_wait"}), "outside");
}

TEST(TimeLeft, FromSlurm) {
    EXPECT_EQ(parse_squeue_time_left("8 1010\n7 1059\n", "7", 1000), 59s);
    EXPECT_EQ(parse_squeue_time_left("7 990\n", "7", 1000), 0s);
    EXPECT_EQ(parse_squeue_time_left("7 NONE\n", "7", 1000), no_time_limit);
    EXPECT_EQ(parse_squeue_time_left("", "7", 1000), std::nullopt);
    EXPECT_EQ(time_left_by_variable({{"SLURM_JOB_END_TIME", "1100"}}, 1000), 100s);
    EXPECT_EQ(time_left_by_variable({{"SLURM_JOB_END_TIME", "900"}}, 1000), std::nullopt);
}

TEST(TimeLeft, FromPbs) {
    const std::string running = "Job Id: 7.a\n    job_state = R\n";
    const std::string limited =
        running + "    Resource_List.walltime = 100:00:00\n    resources_used.walltime = 99:00:00\n";
    EXPECT_EQ(parse_qstat_time_left(limited, 0), 3600s);
    // It was suspended for years.
    EXPECT_EQ(parse_qstat_time_left(limited + "    stime = Sat Jan  1 00:00:00 2000\n", 2'000'000'000), 3600s);
    EXPECT_EQ(parse_qstat_time_left(limited + "    Walltime.Remaining = 77\n", 0), 77s);
    EXPECT_EQ(parse_qstat_time_left(running, 0), no_time_limit);
    EXPECT_EQ(parse_qstat_time_left("", 0), std::nullopt);
}

}  // namespace
}  // namespace iolaus::insight
