#include "proxy/insight/stack_sampler.hpp"

#include <algorithm>
#include <future>

#include "base/error.hpp"
#include "proxy/insight/python_frames.hpp"
#include "proxy/insight/stopped_threads.hpp"

namespace iolaus::insight {
namespace {

/// After this many samples, only first threads and those that have been seen in MPI are stopped.
constexpr std::uint64_t rounds_with_all_threads = 8;
constexpr std::uint64_t rounds_per_state_sample = 3;

}  // namespace

void StackSampler::choose_threads() {
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        auto& threads = samples_[index].threads;
        if (rounds_ == 0 && ranks_[index].pid != 0 && ranks_[index].uses_mpi) {
            for (const ProcessReading& process : processes_worth_showing(ranks_[index].pid)) {
                for (const ThreadReading& thread : process.threads)
                    threads[process.pid].push_back({.id = thread.id});
            }
        }
        if (rounds_ != rounds_with_all_threads) continue;
        for (auto& [process, its_threads] : threads) {
            std::erase_if(its_threads, [first = process](const SampledThread& thread) {
                return thread.id != first && !thread.last_call;
            });
        }
    }
}

void StackSampler::sample_states() {
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        if (ranks_[index].pid == 0) continue;
        std::string states;
        for (const ProcessReading& process : read_family(ranks_[index].pid)) {
            for (const ThreadReading& thread : process.threads) states += thread.state;
        }
        ++samples_[index].states;
        if (states.find('D') != states.npos && states.find('R') == states.npos) ++samples_[index].blocked;
    }
}

/// All ranks are stopped together. One at a time, each would make the others wait just as they are sampled.
void StackSampler::unwind_all(ThreadStacks& stacks) {
    std::vector<pid_t> stoppable;
    for (const auto& [thread, stack] : stacks) {
        // A thread that waits for a disk would keep all the others stopped.
        if (stack.state != 'D' && stack.state != 'Z' && stack.state != '?') stoppable.push_back(thread);
    }
    const StoppedThreads stopped(stoppable);
    for (RankSamples& rank : samples_) {
        for (const auto& [process, threads] : rank.threads) {
            for (const SampledThread& thread : threads) {
                if (!std::binary_search(stoppable.begin(), stoppable.end(), thread.id)) continue;
                try {
                    if (const std::string obstacle = stopped.obstacle(thread.id); !obstacle.empty())
                        throw Error(obstacle);
                    stacks[thread.id].backtrace = std::move(unwinder_->unwind(process, {thread.id}).front());
                } catch (const Error& error) {
                    rank.obstacle = fmt::format("it {}", error.what());
                }
            }
        }
    }
}

void StackSampler::count(RankSamples& rank, const ThreadStacks& stacks) {
    bool has_stack = false;
    bool is_in_call = false;
    for (auto& [process, threads] : rank.threads) {
        for (SampledThread& thread : threads) {
            const ThreadStack& stack = stacks.at(thread.id);
            if (!stack.backtrace) {
                has_stack |=
                    stack.state == 'D' && thread.id == process;  // it waits for a file, and not for a rank
                continue;
            }
            has_stack = true;
            ++thread.samples;
            const std::vector<Frame> frames = unwinder_->name(*stack.backtrace);
            rank.is_python |= std::any_of(frames.begin(), frames.end(), [](const Frame& frame) {
                return is_python_interpreter(frame.module);
            });
            std::optional<CallOnStack> found = find_mpi_call(frames);
            if (found && !found->call && thread.id != process)
                found.reset();  // the library's own progress thread
            const bool has_caller = found && found->caller < frames.size();
            const bool is_same_call =
                thread.tracker.observe(has_caller ? &(*stack.backtrace)[found->caller] : nullptr);
            if (!found) continue;

            thread.last_call = found->call;
            const bool is_test =
                found->call && preload::info_of(*found->call).group == preload::CallGroup::test;
            ++(is_test ? thread.in_tests : thread.in_other_calls);
            if (std::exchange(is_in_call, true)) continue;
            ++rank.in_call[found->call];
            if (is_same_call) ++rank.in_same_call;
            if (stack.state == 'S') ++rank.asleep_in_call;
        }
    }
    if (has_stack) ++rank.stacks;
}

Duration StackSampler::sample() {
    choose_threads();
    if (rounds_++ % rounds_per_state_sample == 0) sample_states();
    ThreadStacks stacks;
    for (const RankSamples& rank : samples_) {
        for (const auto& [process, threads] : rank.threads) {
            for (const SampledThread& thread : threads) stacks[thread.id].state = read_thread_state(thread.id);
        }
    }
    if (stacks.empty()) return {};
    Duration stopped_for{};
    try {
        if (!unwinder_) unwinder_.emplace(Unwinder::Use::sampling);
        const Clock::time_point began = Clock::now();
        // StoppedThreads needs a thread that ends afterwards.
        std::async(std::launch::async, [&] { unwind_all(stacks); }).get();
        stopped_for = std::chrono::duration_cast<Duration>(Clock::now() - began);
        for (RankSamples& rank : samples_) count(rank, stacks);
    } catch (const std::exception& error) {
        for (RankSamples& rank : samples_) rank.obstacle = error.what();
    }
    return stopped_for;
}

}  // namespace iolaus::insight
