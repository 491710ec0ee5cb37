#include "proxy/placement/gpus.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "proxy/placement/gpu_devices.hpp"
#include "proxy/placement/visible_gpus.hpp"
#include "tests/unit/placement/hosts.hpp"

namespace iolaus::placement {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// Each rank's devices, the first rank's variables, and any shortage.
std::string assigned(const GpuRequest& request, const std::vector<std::string>& bindings,
                     const Environment& environment, const std::vector<Gpu>& found = {},
                     const std::vector<std::string>& in_use = {}) {
    std::vector<GpuRank> ranks;
    ranks.reserve(bindings.size());
    for (const std::string& binding : bindings) ranks.push_back({&environment, cpus(binding)});
    const GpuShares shares = share_gpus(request, ranks, found, in_use);
    std::vector<std::string> words;
    for (const GpuShare& share : shares.ranks) words.push_back(join(share.devices, ","));
    for (const auto& [name, value] : shares.ranks[0].variables) words.emplace_back(name);
    if (shares.shortage) words.push_back(shares.shortage->arithmetic);
    return join(words, " ");
}

TEST(Gpus, AnInheritedListIsSharedOutInItsOrder) {
    EXPECT_EQ(assigned({2}, {"", ""}, {{"CUDA_VISIBLE_DEVICES", "7,GPU-ab,5,4"}}),
              "7,GPU-ab 5,4 CUDA_VISIBLE_DEVICES");
    EXPECT_EQ(assigned({1}, {"", ""}, {{"ROCR_VISIBLE_DEVICES", "2,3"}}), "2 3 ROCR_VISIBLE_DEVICES");
    EXPECT_EQ(assigned({1}, {"", ""}, {{"ROCR_VISIBLE_DEVICES", "2,3"}, {"HIP_VISIBLE_DEVICES", "0,1"}}),
              "0 1 HIP_VISIBLE_DEVICES");
    EXPECT_EQ(assigned({1}, {""}, {{"ZE_AFFINITY_MASK", "0,1"}}, {}, {"0"}), "1 ZE_AFFINITY_MASK");
}

TEST(Gpus, TheNearestComeFirst) {
    const std::vector<Gpu> found = gpu_host().gpus;
    EXPECT_THAT(assigned({1}, {"", "", "", ""}, {}, found),
                StartsWith("0 1 2 3 CUDA_DEVICE_ORDER CUDA_VISIBLE"));
    EXPECT_THAT(assigned({2}, {"0", "4"}, {}, found), StartsWith("2,3 0,1 "));
    EXPECT_THAT(assigned({1}, {"0", "1", "2", "4"}, {}, found), StartsWith("2 3 1 0 "));
}

TEST(Gpus, EachVendorHasItsVariable) {
    EXPECT_EQ(assigned({1}, {""}, {}, {{GpuVendor::amd}}), "0 HIP_VISIBLE_DEVICES");
    EXPECT_THAT(assigned({1, true}, {"", ""}, {}, {{GpuVendor::intel, 0, 2}}),
                StartsWith("0.0 0.1 ZE_AFFINITY_MASK"));
}

TEST(Gpus, TooFewAreSharedAndFlagged) {
    EXPECT_EQ(assigned({1}, {"", "", ""}, {{"CUDA_VISIBLE_DEVICES", "4,5"}}),
              "4 5 4 CUDA_VISIBLE_DEVICES 3 ranks x 1 GPU on 2 GPUs (CUDA_VISIBLE_DEVICES)");
    EXPECT_EQ(assigned({1}, {""}, {{"CUDA_VISIBLE_DEVICES", "-1"}}),
              " 1 rank x 1 GPU on 0 GPUs (CUDA_VISIBLE_DEVICES)");
    EXPECT_EQ(assigned({2}, {"", ""}, {}),
              "0,1 2,3 CUDA_VISIBLE_DEVICES 2 ranks x 2 GPUs on 0 GPUs (found by hwloc)");
}

/// The CPUs near each GPU that -bind-to gpu would count.
std::string binding_targets(const std::vector<Gpu>& found, const Environment& environment) {
    std::vector<std::string> words;
    for (const Gpu& gpu : gpus_for_binding(found, environment)) words.push_back(gpu.near_cpus.text());
    return join(words, " ");
}

TEST(Gpus, SlurmMayHaveRenumberedThem) {
    const std::vector<Gpu> found = gpu_host().gpus;
    const auto with_list = [&](const char* held, const char* list) {
        return binding_targets(found, {{"SLURM_JOB_GPUS", held}, {"CUDA_VISIBLE_DEVICES", list}});
    };
    EXPECT_EQ(with_list("2,3", "0,1"), "0-3 0-3");
    EXPECT_EQ(with_list("2,3", "2,3"), "0-3 0-3");
    EXPECT_EQ(with_list("1,3", "0,1"), "4-7 0-3");
    EXPECT_EQ(with_list("0,1", "0,1"), "4-7 4-7");
    EXPECT_EQ(
        binding_targets({found[0], found[1]}, {{"SLURM_STEP_GPUS", "2,3"}, {"CUDA_VISIBLE_DEVICES", "0,1"}}),
        "4-7 4-7");
    EXPECT_EQ(assigned({1}, {"0", "4"}, {{"SLURM_STEP_GPUS", "1,3"}, {"CUDA_VISIBLE_DEVICES", "0,1"}}, found),
              "1 0 CUDA_DEVICE_ORDER CUDA_VISIBLE_DEVICES");
}

TEST(Gpus, OnlyThoseThatCanBeOpenedAreCounted) {
    const std::filesystem::path root = std::filesystem::temp_directory_path() / random_token(8);
    const auto put = [&](const std::string& path, const std::string& text) {
        std::filesystem::create_directories((root / path).parent_path());
        std::ofstream(root / path) << text;
    };
    std::vector<Gpu> found = gpu_host().gpus;
    const auto inspect_all = [&] {
        for (Gpu& gpu : found) inspect_device(gpu, root);
    };
    for (const Gpu& gpu : found) {  // Minor numbers need not follow the bus.
        put("proc/driver/nvidia/gpus/" + gpu.bus_id + "/information",
            "GPU UUID: \t GPU-" + std::to_string(gpu.number) + "abc\nDevice Minor: \t " +
                std::to_string(3 - gpu.number) + "\n");
    }
    inspect_all();
    EXPECT_EQ(binding_targets(found, {}), "4-7 4-7 0-3 0-3");
    put("dev/nvidia0", "");
    put("dev/nvidia2", "");
    inspect_all();
    EXPECT_EQ(binding_targets(found, {}), "4-7 0-3");
    EXPECT_EQ(binding_targets(found, {{"CUDA_VISIBLE_DEVICES", "1"}}), "0-3");
    EXPECT_EQ(binding_targets(found, {{"CUDA_VISIBLE_DEVICES", "GPU-3abc,MIG-GPU-1abc/1/0"}}), "0-3 4-7");
    EXPECT_EQ(binding_targets(found, {{"CUDA_VISIBLE_DEVICES", "MIG-77"}}), "4-7 0-3");
    EXPECT_THAT(assigned({1}, {"0", "4", "5"}, {}, found),
                testing::AllOf(StartsWith("1 0 0 "), HasSubstr("on 2 GPUs")));

    for (Gpu& gpu : found) gpu.vendor = GpuVendor::amd;
    put("sys/bus/pci/devices/0000:c1:00.0/drm/renderD130/dev", "");
    put("dev/dri/renderD130", "");
    inspect_all();
    EXPECT_EQ(binding_targets(found, {{"ROCR_VISIBLE_DEVICES", "0"}}), "0-3");
    std::filesystem::remove_all(root);
}

TEST(Gpus, HipCountsWithinRocrsList) {
    std::vector<Gpu> found = gpu_host().gpus;
    for (Gpu& gpu : found) gpu.vendor = GpuVendor::amd;
    EXPECT_EQ(binding_targets(found, {{"ROCR_VISIBLE_DEVICES", "1,2"}, {"HIP_VISIBLE_DEVICES", "1"}}), "0-3");
}

TEST(Gpus, CudaNumbersOfMixedModelsFollowTheBusOnlyOnRequest) {
    std::vector<Gpu> found = gpu_host().gpus;
    found[3].model = 2;
    EXPECT_EQ(binding_targets(found, {{"CUDA_VISIBLE_DEVICES", "0"}}), "4-7 4-7 0-3 0-3");
    EXPECT_EQ(binding_targets(found, {{"CUDA_VISIBLE_DEVICES", "0"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}),
              "4-7");
}

TEST(Gpus, LevelZeroCountsTilesUnlessItIsComposite) {
    const std::vector<Gpu> found = described_by("HWLOC_XMLFILE", IOLAUS_TEST_DATA "/topologies/tiles.xml").gpus;
    const std::string composite = " ZE_AFFINITY_MASK ZE_ENABLE_PCI_ID_DEVICE_ORDER ZE_FLAT_DEVICE_HIERARCHY";
    EXPECT_EQ(assigned({1}, {"", ""}, {}, found), "0 1" + composite);
    EXPECT_EQ(assigned({1, true}, {"1", "1"}, {}, found), "1.0 1.1" + composite);
    EXPECT_EQ(assigned({1, true}, {"", ""}, {{"ZE_AFFINITY_MASK", "1"}, {"SLURM_JOB_GPUS", "1"}}, found),
              "1.0 1.1" + composite);

    const Environment flat = {{"ZE_FLAT_DEVICE_HIERARCHY", "FLAT"}};
    EXPECT_THAT(assigned({1}, {"", ""}, flat, found), StartsWith("0,1 2,3 "));
    EXPECT_THAT(assigned({1, true}, {"1", "0"}, flat, found), StartsWith("2 0 "));
    EXPECT_EQ(assigned({1}, {"", ""}, {{"ZE_AFFINITY_MASK", "1,2,3"}}, found), "1 2,3 ZE_AFFINITY_MASK");
    EXPECT_EQ(assigned({1, true}, {"", ""}, {{"ZE_AFFINITY_MASK", "0,1"}}, found), "0 1 ZE_AFFINITY_MASK");

    EXPECT_EQ(binding_targets(found, {{"ZE_AFFINITY_MASK", "1"}}), "0");
    EXPECT_EQ(binding_targets(found, {{"ZE_AFFINITY_MASK", "1"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}}),
              "1");
}

}  // namespace
}  // namespace iolaus::placement
