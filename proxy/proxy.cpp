#include "proxy/proxy.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

constexpr Duration background_writers_delay = std::chrono::seconds(2);

}  // namespace

Proxy::Proxy(EventLoop& loop, Children& children, ParentConnection connection, GuardianLink guardian)
    : loop_(loop),
      children_(children),
      guardian_(std::move(guardian)),
      guardian_died_(loop, guardian_.lifeline.get(), Until::readable,
                     [this] {
                         guardian_died_.stop();
                         links_.leave_parent();
                     }),
      advance_(loop, [this] { take_next_step(); }),
      output_overdue_(loop, [this] { name_background_writers(); }),
      leftovers_(loop),
      worker_(loop),
      links_(loop, children, std::move(connection), *this) {
    become_subreaper();
    leftovers_.on_unkillable = [this](const std::vector<Process>& left) {
        report_unkillable(*this, left);
        advance();
    };
    children_.after_reaping = [this] { advance(); };
    if (guardian_.lifeline) guardian_died_.start();
}

void Proxy::clean_up() {
    stop_tracing();
    children_.before_reaping = nullptr;
    jobs_.reset();
    services_.clear();
    links_.drop_starter();
    scratch_.reset();
    // Continue the guardian, which would never exit if somebody has stopped it.
    if (guardian_.pid != 0 && getppid() == guardian_.pid) kill(guardian_.pid, SIGCONT);
}

Proxy::~Proxy() {
    clean_up();
}

void Proxy::set_up(Setup setup) {
    setup_ = std::move(setup);
    if (host_id() == root_host) setup_.subtree.hosts.front().is_local = true;
    const StdioConfig& stdio_config = setup_.stdio_config;
    if (guardian_.times != nullptr)
        *guardian_.times = {settings().guardian_kill_after.value_or(default_kill_after),
                            settings().host_timeout};
    scratch_.emplace(host_id() == root_host ? setup_.scratch_token : guardian_.scratch_token);
    umask(stdio_config.umask);
    ignore_only(stdio_config.ignored_signals);
    // mpiexec removes duplicates, as a scheduler may signal every proxy, and sends the ranks one signal.
    own_signals_.emplace(
        loop_, (passed_signals | signal_set(SIGTSTP)) & ~stdio_config.ignored_signals,
        [this](int number) { number == SIGTSTP ? links_.expect_suspension() : report_signal(number); });

    ProxyCore& core = *this;
    const auto advance_soon = [this] { advance(); };
    sentinel_.emplace(core, [this](int number) { report_signal(number); });
    output_.emplace(core, stdio_config, links_, advance_soon);
    jobs_.emplace(HostResources{core, *output_, *sentinel_, worker_, login_, children_.raise_descriptor_limit(),
                                advance_soon},
                  services_);
    children_.before_reaping = [this](pid_t pid) {
        for (const auto& [id, job] : jobs()) job->note_started_ranks();
        for (const auto& service : services_) service->before_reaping(pid);
    };
    if (settings().verbose) {
        start_tracing(host().name, [this](std::string_view line) { output_->write_trace(line); });
    }
    links_.join(setup_);
    fences_.emplace(links_.router());
    for (const auto make :
         {make_stage_service, make_pool_service, make_placement_service, make_pmi_service, make_pmix_service,
          make_wait_service, make_torch_service, make_insight_service, make_control_service}) {
        services_.push_back(make(core));
    }
}

void Proxy::post(Envelope envelope) {
    envelope.from = host_id();
    if (envelope.to != host_id() && envelope.to != all_hosts)
        return links_.router().route_from_below(std::move(envelope));
    loop_.defer([this, envelope = std::move(envelope)] { links_.router().route_from_below(envelope); });
}

void Proxy::say(const std::string& text) {
    send(the_launcher, TreeReport(report::Notice{text}));
}

void Proxy::fail(const Error& error) {
    send(the_launcher, TreeReport(report::HostFailed{{error.status(), error.what()}}));
}

void Proxy::report_signal(int number) {
    if ((setup_.stdio_config.ignored_signals & signal_set(number)) == 0)
        send(the_launcher, TreeReport(report::Signalled{number}));
}

void Proxy::fence(const std::string& name, const RangeSet& hosts, std::string data, FenceRelay::Done done) {
    loop_.defer([=, this, data = std::move(data), done = std::move(done)]() mutable {
        fences_->enter(name, hosts, std::move(data), std::move(done));
    });
}

void Proxy::deliver(Envelope envelope) {
    if (envelope.job) return jobs_->receive(envelope);
    if (envelope.topic == Topic::tree) return handle(envelope.open<TreeCommand>());
    if (envelope.topic == Topic::fence) return fences_->receive(envelope);
    for (const auto& service : services_) service->receive(envelope);
}

void Proxy::handle(const TreeCommand& command) {
    std::visit(Overloaded{
                   [this](const command::Resize& size) {
                       output_->resize(size);
                       for (const auto& [id, job] : jobs()) job->output().resize();
                   },
                   [this](const command::BoundOutputWait& /*bound*/) { output_->bound_wait(); },
                   [this](const command::Shutdown& shutdown) { shut_down(shutdown.ends_leftovers); },
                   [this](const command::CutOff& /*cut_off*/) {
                       is_cut_off_ = true;
                       jobs_->stop_all();
                       output_->bound_wait();
                       shut_down(/*ends_leftovers=*/true);
                   },
                   [this](const command::Print& print) { output_->print(print); },
                   [this](const command::ShowStatus& status) { output_->show_status(status.text); },
               },
               command);
    advance();
}

void Proxy::parent_lost() {
    parent_is_gone_ = true;
    if (!jobs_) return loop_.stop();
    // Our parent is gone, so we must tell the hosts below to stop.
    if (stage_ != Stage::parent)
        links_.router().route_from_parent(make_envelope(all_hosts, TreeCommand(command::CutOff{}), true));
    advance();
}

void Proxy::shut_down(bool ends_leftovers) {
    stage_ = std::max(stage_, Stage::jobs);
    ends_leftovers_ |= ends_leftovers;
    jobs_->close();
    links_.stop_growing();
}

void Proxy::name_background_writers() {
    for (const auto& [id, job] : jobs()) {
        if (job->signals().ending() != Ending::none) continue;
        const report::StillWaiting holders = job->output().holders(job->signals().processes());
        if (!holders.processes.empty()) send(the_launcher, TreeReport(holders));
    }
}

bool Proxy::jobs_have_ended() {
    if (!jobs_->processes_are_gone()) return false;
    output_->end_input();
    if (!jobs_->all_drained() && !std::exchange(awaits_writers_, true))
        output_overdue_.start(background_writers_delay);
    return jobs_->all_drained();
}

bool Proxy::leftovers_are_gone() {
    if (!ends_leftovers_ || !jobs_->has_released_jobs()) return true;
    leftovers_.end(settings().guardian_kill_after.value_or(default_kill_after));
    return leftovers_.all_gone();
}

void Proxy::take_next_step() {
    if (!jobs_) return;
    jobs_->advance();
    if (stage_ == Stage::jobs && jobs_have_ended()) {
        stage_ = Stage::leftovers;
        jobs_->release_all();
    }
    if (stage_ == Stage::leftovers && leftovers_are_gone()) {
        stage_ = Stage::services;
        busy_services_ = services_.size();
        const Callback done = [this] {
            --busy_services_;
            advance();
        };
        for (const auto& service : services_) service->prepare_to_finish(done);
    }
    if (stage_ == Stage::services && (busy_services_ == 0 || is_cut_off_)) {
        stage_ = Stage::output;
        for (const auto& service : services_) service->finish();
    }
    // No signal is passed on to a job that has been stopped, so the sentinel can exit along with its ranks.
    const bool sentinel_is_gone = stage_ != Stage::running && jobs_->all_stopped() && sentinel_->finish();
    if (stage_ == Stage::output && links_.drained() && output_->drained()) {
        stage_ = Stage::helpers;
        output_->report_abandoned_output();
        links_.finish_starter([this] {
            stage_ = Stage::parent;
            if (host_id() != root_host) stop_tracing();
            links_.say_goodbye();  // the parent answers by closing the link
            advance();
        });
    }
    if (stage_ == Stage::parent && parent_is_gone_ && sentinel_is_gone && output_->drained()) loop_.stop();
}

}  // namespace iolaus
