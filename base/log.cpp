#include "base/log.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "base/text.hpp"

#ifdef FMT_HEADER_ONLY
// fmt is compiled in here, once. Other files include only fmt/core.h, and find these at link time.
[[gnu::used]] constexpr auto kept_vformat =
    static_cast<std::string (*)(fmt::string_view, fmt::format_args)>(&fmt::vformat);
#endif

namespace iolaus {
namespace {

/// spdlog has a callback sink of its own only from 1.11 on, and that one does not apply the pattern.
class CallbackSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    explicit CallbackSink(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        spdlog::memory_buf_t line;
        formatter_->format(message, line);
        write_({line.data(), line.size()});
    }
    void flush_() override {}

    std::function<void(std::string_view)> write_;
};

thread_local std::unique_ptr<spdlog::logger> tracer;

}  // namespace

void start_tracing(const std::string& name, std::function<void(std::string_view)> write) {
    tracer =
        std::make_unique<spdlog::logger>(printable(name), std::make_shared<CallbackSink>(std::move(write)));
    tracer->set_pattern("[%H:%M:%S.%f %n] %v");
}

void stop_tracing() {
    tracer.reset();
}

bool tracing() {
    return tracer != nullptr;
}

void trace_line(std::string_view text) {
    tracer->info(printable(text));
}

}  // namespace iolaus
