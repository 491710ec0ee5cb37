#include "iofwd/threaded_sink.hpp"

#include <algorithm>
#include <utility>

namespace iolaus {
namespace {

constexpr Duration gathering_time = std::chrono::milliseconds(80);
constexpr std::size_t file_batch = 1 << 20;
constexpr std::size_t device_batch = 32 << 10;

}  // namespace

ThreadedSink::ThreadedSink(EventLoop& loop, WriteBatch write_batch, Kind kind)
    : OutputSink(loop),
      write_batch_(std::make_shared<const WriteBatch>(std::move(write_batch))),
      kind_(kind),
      gathering_(loop, [this] { write_if_due(); }),
      worker_(loop) {}

bool ThreadedSink::accepts_more() const {
    return filling_size_ + filling_names_size_ < (kind_ == file ? file_batch : device_batch);
}

/// A batch without bytes counts too, since it creates files.
std::size_t ThreadedSink::backlog() const {
    return std::max<std::size_t>(filling_size_, filling_.empty() ? 0 : 1) + writing_size_;
}

void ThreadedSink::enqueue(std::string_view name, std::string_view bytes) {
    auto entry = filling_.find(name);
    if (entry == filling_.end()) {
        entry =
            filling_.emplace(name, FileWrite{.truncates = truncates_files_ && truncated_.emplace(name).second})
                .first;
        filling_names_size_ += name.size();
    }
    entry->second.bytes += bytes;
    filling_size_ += bytes.size();
    write_if_due();
}

void ThreadedSink::flush_soon() {
    is_urgent_ = !filling_.empty();
    write_if_due();
}

void ThreadedSink::discard() {
    filling_.clear();
    filling_size_ = filling_names_size_ = 0;
}

void ThreadedSink::write_if_due() {
    if (broken() || writing_size_ > 0) return;
    if (filling_.empty() && !(input_has_ended() && unconfirmed_)) return;
    // The first write after a pause goes at once; those that follow it closely are gathered.
    if (gathering_.active() && accepts_more() && !is_urgent_ && !input_has_ended()) return;
    if (kind_ == file) gathering_.start(gathering_time);

    is_urgent_ = false;
    unconfirmed_ = kind_ == file && !input_has_ended();
    writing_size_ = std::max<std::size_t>(std::exchange(filling_size_, 0), 1);
    filling_names_size_ = 0;
    auto failure = std::make_shared<WriteFailure>();
    worker_.run([write_batch = write_batch_, batch = std::exchange(filling_, {}), is_last = input_has_ended(),
                 failure] { *failure = (*write_batch)(batch, is_last); },
                [this, failure] {
                    if (failure->error != 0 && !broken()) failed(failure->error, failure->file);
                    writing_size_ = 0;
                    write_if_due();
                    progressed();
                });
}

}  // namespace iolaus
