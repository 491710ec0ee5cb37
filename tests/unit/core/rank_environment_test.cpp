#include "proxy/rank_environment.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "proxy/gpu_lists.hpp"
#include "tree/start/variables.hpp"

namespace iolaus {
namespace {

constexpr const char* cuda = "CUDA_VISIBLE_DEVICES";

/// A remote rank's value of `name`, followed by "!" if the user is told that it differs from mpiexec's.
std::string remote_value(const std::string& name, const Environment& of_mpiexec, const Environment& login,
                         StarterKind starter, const AppPlan& app = {}) {
    const Environment of_rank =
        user_environment({.inherited = of_mpiexec}, app, {.name = "far"}, login, starter);
    const auto withheld = find_withheld_gpu_list(of_mpiexec, app, of_rank, login);
    return of_rank.get(name).value_or("unset") + (withheld && withheld->notice ? "!" : "");
}

/// `record` is SLURM_JOB_GPUS on the launch host, and `own` is the other host's list. Null means unset.
std::string under_srun(const char* record, const char* list, const char* own) {
    Environment of_mpiexec = {{"SLURM_JOB_ID", "1"}, {cuda, list}};
    Environment login = {{"SLURM_JOB_ID", "1"}};
    if (record != nullptr) of_mpiexec.set("SLURM_JOB_GPUS", record);
    if (own != nullptr) login.merge({{"SLURM_STEP_GPUS", own}, {cuda, own}});
    return remote_value(cuda, of_mpiexec, login, StarterKind::slurm);
}

TEST(GpuLists, SlurmsListStaysOnItsHost) {
    EXPECT_EQ(under_srun("0,1", "0,1", "2,3"), "2,3");
    EXPECT_EQ(under_srun("2,3", "0,1", "0,1,2"), "0,1,2");
    EXPECT_EQ(under_srun("0", "MIG-aa", "MIG-bb"), "MIG-bb");
    EXPECT_EQ(under_srun("0,1", "0,1", nullptr), "unset");
    EXPECT_EQ(under_srun(nullptr, "NoDevFiles", "1"), "1");
    EXPECT_EQ(under_srun(nullptr, "", "1"), "1");
}

TEST(GpuLists, AScriptMayChooseAmongTheJobsGpus) {
    EXPECT_EQ(under_srun("0,1,2", "2,1,0", "0,1,2"), "2,1,0");
    EXPECT_EQ(under_srun("0,1", "1", "0,1"), "1");
    EXPECT_EQ(under_srun("0,1", "-1", "0,1"), "-1");
    EXPECT_EQ(under_srun("0,1", "", "0,1"), "");
    EXPECT_EQ(under_srun("0,1", "1", "2,3"), "2,3!");
    EXPECT_EQ(under_srun("0,1", "1", nullptr), "unset!");
    EXPECT_EQ(under_srun(nullptr, "1", nullptr), "1");
}

TEST(GpuLists, EveryKindStaysOnItsHostUnderEveryLauncherOfABatchJob) {
    using Kind = StarterKind;
    for (const StarterKind starter : {Kind::ssh, Kind::rsh, Kind::pbs, Kind::lsf, Kind::sge, Kind::manual}) {
        for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                 "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
            const Environment of_mpiexec = {{"PBS_JOBID", "7.none"}, {name, "0"}};
            EXPECT_EQ(remote_value(name, of_mpiexec, {{name, "0,1"}}, starter), "0,1");
            EXPECT_EQ(remote_value(name, of_mpiexec, {}, starter), "unset!");
            EXPECT_EQ(remote_value(name, of_mpiexec, {{name, "1"}}, starter, {.variables = {{name, "5"}}}),
                      "5");
            EXPECT_EQ(remote_value(name, of_mpiexec, {{name, "0"}}, starter, {.inheritance = {true}}), "0");
            EXPECT_FALSE(without_host_variables(of_mpiexec).has(name));
        }
    }
}

TEST(GpuLists, OutsideABatchJobNumbersArePassedOnAndUuidsAreNot) {
    EXPECT_EQ(remote_value(cuda, {{cuda, "1"}}, {}, StarterKind::ssh), "1");
    EXPECT_EQ(remote_value(cuda, {{cuda, "1"}}, {{cuda, "0"}}, StarterKind::ssh), "1");
    EXPECT_EQ(remote_value(cuda, {{cuda, "1"}}, {{cuda, "0"}}, StarterKind::manual), "0");
    EXPECT_EQ(remote_value(cuda, {{cuda, "GPU-aa"}}, {}, StarterKind::ssh), "unset!");
    const std::string container = "NVIDIA_VISIBLE_DEVICES";
    EXPECT_EQ(remote_value(container, {{container, "void"}}, {{container, "all"}}, StarterKind::ssh), "all");
}

TEST(GpuLists, GenvnoneKeepsTheSchedulersListOnTheLaunchHost) {
    const auto local_value = [](const Environment& of_mpiexec) {
        return user_environment({.inherited = of_mpiexec}, {.inheritance = {true}}, {.is_local = true}, {},
                                StarterKind::ssh)
            .get(cuda);
    };
    EXPECT_EQ(local_value({{"SLURM_JOB_ID", "1"}, {cuda, "2"}}), "2");
    EXPECT_EQ(local_value({{cuda, "2"}}), std::nullopt);
}

TEST(HostNames, AreTheRanksOwn) {
    const Environment named = {{"HOSTNAME", "first.example"}, {"HOST", "first"}};
    EXPECT_EQ(remote_value("HOSTNAME", named, {}, StarterKind::ssh), this_host_name());
    EXPECT_EQ(remote_value("HOST", named, {{"HOST", "far"}}, StarterKind::ssh), "far");
    EXPECT_EQ(remote_value("HOST", {{"HOST", "x86_64-conda-linux-gnu"}}, {}, StarterKind::ssh),
              "x86_64-conda-linux-gnu");
    EXPECT_EQ(remote_value("SLURMD_NODENAME", {{"SLURMD_NODENAME", "first"}}, {}, StarterKind::ssh), "unset");
}

}  // namespace
}  // namespace iolaus
