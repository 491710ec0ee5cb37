// What schedulers, py-spy and the kernel tell us, and text that we show.
#include "base/error.hpp"
#include "base/process_stat.hpp"
#include "launcher/command/batch_job.hpp"
#include "launcher/hosts/pbs_chunks.hpp"
#include "launcher/insight/html_text.hpp"
#include "launcher/insight/time_left.hpp"
#include "proxy/gpu_lists.hpp"
#include "proxy/insight/py_spy.hpp"
#include "proxy/placement/visible_gpus.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tree/control/address.hpp"

namespace iolaus::fuzz {
namespace {

constexpr std::time_t time_of_query = 1'800'000'000;

void check_time_left(insight::TimeLeft left) {
    require(!left || left->count() >= 0, "the time left is not negative");
}

void check_batch_job(const std::optional<insight::BatchJob>& job) {
    if (!job) fail("there is no such job");
    require(!job->first_host.empty() && !job->first_host.starts_with('-'), "ssh can be given the host");
}

std::vector<placement::Gpu> four_gpus(placement::GpuVendor vendor) {
    std::vector<placement::Gpu> gpus;
    for (std::uint32_t number = 0; number < 4; ++number) {
        gpus.push_back({.vendor = vendor,
                        .number = number,
                        .tiles = vendor == placement::GpuVendor::intel ? 2U : 0U,
                        .uuid = fmt::format("GPU-{}abc", number)});
    }
    return gpus;
}

}  // namespace

void squeue_output(std::string_view input) {
    check_time_left(insight::parse_squeue_time_left(input, "7", time_of_query));
    check_batch_job(insight::parse_slurm_job(input, "7"));
}

void qstat_output(std::string_view input) {
    check_time_left(insight::parse_qstat_time_left(input, time_of_query));
    for (const ThreadRun& run : planning::parse_pbs_chunks(input)) require(run.ranks > 0, "a run has ranks");
    check_batch_job(insight::parse_pbs_job(input, "7.server"));
}

void gpu_lists(std::string_view input) {
    const auto [ours, theirs] = cut_at_empty_line(input);
    const Environment of_mpiexec = variables_in(ours);
    const Environment login = variables_in(theirs);
    for (const std::string& name : placement::gpu_list_names(of_mpiexec))
        gpu_list_applies(name, of_mpiexec, login, StarterKind::ssh);
    using placement::GpuVendor;
    for (const GpuVendor vendor : {GpuVendor::nvidia, GpuVendor::amd, GpuVendor::intel}) {
        const std::vector<placement::Gpu> gpus = four_gpus(vendor);
        for (const bool by_tile : {false, true}) {
            const placement::VisibleGpus visible = placement::find_visible_gpus(gpus, of_mpiexec, by_tile);
            for (const placement::VisibleGpu& device : visible.devices)
                require(!device.name.empty() && (!device.gpu || device.gpu->number < 4), "a GPU is the host's");
        }
        placement::gpus_for_binding(gpus, of_mpiexec);
    }
}

void py_spy_output(std::string_view input) {
    const insight::PythonStacks stacks = insight::parse_py_spy_dump(input, 1);
    if (!stacks.advice.empty()) fail("{}", stacks.advice);
    const std::vector<insight::Frame> native = {{.module = "python3", .function = "_PyEval_EvalFrameDefault"}};
    for (const auto& [thread, python] : stacks.threads)
        require(insight::with_python_frames(native, python).size() >= python.size(), "no frame is lost");
}

void proc_files(std::string_view input) {
    const bool has_address = !control::Address::find_all(input).empty();
    if (!ProcessStat::parse(input) && !has_address) fail("this is neither");
}

void shown_text(std::string_view input) {
    const std::string shown = printable(input);
    const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < ' '; };
    require(std::none_of(shown.begin(), shown.end(), is_control), "no control character is shown");
    require(printable(shown) == shown, "what is shown is printable");
    require(insight::html_text(input, 100).find_first_of("<>\"'") == std::string::npos, "text is no markup");
}

}  // namespace iolaus::fuzz
