#include "proxy/proxy.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/services.hpp"

namespace iolaus {
namespace {

constexpr Duration time_before_naming_writers = std::chrono::seconds(2);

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
      output_overdue_(loop,
                      [this] {
                          const auto holders = output_->holders(signals_->processes().list());
                          if (!holders.processes.empty() && signals_->stop_signal() == 0)
                              send(the_launcher, Report(holders));
                      }),
      links_(loop, children, std::move(connection), *this) {
    children_.after_reaping = [this] { advance(); };
    if (guardian_.lifeline) guardian_died_.start();
}

void Proxy::clean_up() {
    stop_tracing();
    services_.clear();
    links_.drop_starter();
    scratch_.reset();
    // A guardian that somebody has stopped would otherwise stay for ever.
    if (guardian_.pid != 0 && getppid() == guardian_.pid) kill(guardian_.pid, SIGCONT);
}

Proxy::~Proxy() {
    clean_up();
    ranks_.reset();
    input_.reset();
    if (output_)
        output_->close_streams();  // they may wait on the links' windows, as the links may on its sinks
}

void Proxy::set_up(Setup setup) {
    setup_ = std::move(setup);
    if (host_id() == root_host) setup_.subtree.hosts.front().is_local = true;
    const StdioConfig& stdio_config = setup_.stdio_config;
    if (guardian_.times != nullptr)
        *guardian_.times = {settings().kill_after.value_or(default_kill_after), settings().host_timeout};
    scratch_.emplace(host_id() == root_host ? setup_.scratch_token : guardian_.scratch_token);
    umask(stdio_config.umask);
    ignore_only(stdio_config.ignored_signals);
    // mpiexec sorts out the copies that a scheduler sends to all, and passes one on to the ranks.
    own_signals_.emplace(loop_, (passed_signals | signal_set(SIGTSTP)) & ~stdio_config.ignored_signals,
                         [this](int number) {
                             number == SIGTSTP ? links_.expect_suspension()
                                               : send(the_launcher, Report(report::Signalled{number}));
                         });

    ProxyCore& core = *this;
    const auto advance_soon = [this] { advance(); };
    output_.emplace(core, stdio_config, links_, advance_soon);
    input_.emplace(core, stdio_config.stdin_route);
    signals_.emplace(core, stdio_config.interactive(), advance_soon);
    ranks_.emplace(RankSupervisor::Parts{core, services_, *output_, *input_, *signals_}, advance_soon);
    if (settings().verbose) {
        start_tracing(host().name, [this](std::string_view line) { output_->write_trace(line); });
    }
    links_.join(setup_);
    fences_.emplace(links_.router());
    for (const auto make : {make_placement_service, make_pmi_service, make_pmix_service, make_wait_service,
                            make_insight_service}) {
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
    send(the_launcher, Report(report::Notice{text}));
}

void Proxy::fail(const Error& error) {
    send(the_launcher, Report(report::Failed{{error.status(), error.what()}}));
}

void Proxy::fence(const std::string& name, const RangeSet& hosts, std::string data, FenceRelay::Done done) {
    loop_.defer([=, this, data = std::move(data), done = std::move(done)]() mutable {
        fences_->enter(name, hosts, std::move(data), std::move(done));
    });
}

void Proxy::spawn(const SpawnRequest& request, std::function<void(const SpawnResult&)> done) {
    spawns_[++spawn_count_] = std::move(done);
    send(the_launcher, Report(report::SpawnWanted{spawn_count_, request}));
}

void Proxy::deliver(Envelope envelope) {
    switch (envelope.topic) {
    case Topic::job: return handle_command(envelope.open<Command>());
    case Topic::input: return input_->receive(envelope);
    case Topic::fence: return fences_->receive(envelope);
    default:
        for (const auto& service : services_) service->receive(envelope);
    }
}

void Proxy::handle_command(Command command) {
    std::visit(Overloaded{
                   [this](command::Prepare& prepare) { ranks_->prepare(std::move(prepare.plan)); },
                   [this](command::Start& start) { ranks_->start(start.job); },
                   [this](command::Cancel& cancel) { ranks_->cancel(cancel.job); },
                   [this](command::AnswerSpawn& answer) {
                       if (const auto waiting = spawns_.extract(answer.request))
                           waiting.mapped()(answer.result);
                   },
                   [this](command::PassSignal& signal) { pass_signal(signal.number); },
                   [this](command::Resize& size) { output_->resize(size); },
                   [this](command::NotifyRankFailed& dead) {
                       const auto job = jobs().find(dead.job);
                       if (job == jobs().end()) return;
                       for (const auto& service : services_) service->peer_died(job->second, dead.rank);
                   },
                   [this](command::Stop& order) { stop(order.kill_at_once); },
                   [this](command::BoundOutputWait& /*bound_output_wait*/) { output_->bound_wait(); },
                   [this](command::Finish& /*finish*/) { finishing_ = true; },
                   [this](command::Print& print) { output_->print(print); },
               },
               command);
    advance();
}

void Proxy::pass_signal(int number) {
    if (stage_ != Stage::running) return;  // what is left was detached from a job that is over
    signals_->pass(number);
    if (number == SIGTSTP || number == SIGCONT) ranks_->hold_starts(number == SIGTSTP);
    if (signals_->stop_signal() != 0) ranks_->abandon_unstarted();
}

void Proxy::stop(bool kill_at_once) {
    if (stage_ == Stage::running) signals_->stop(kill_at_once);
    ranks_->abandon_unstarted();
    links_.stop_growing();
}

void Proxy::parent_lost() {
    parent_is_gone_ = true;
    if (!ranks_) return loop_.stop();
    if (stage_ != Stage::leaving) {
        // Nobody else is left to tell the hosts below.
        for (const Command& command :
             {Command(command::Stop{}), Command(command::BoundOutputWait{}), Command(command::Finish{})}) {
            links_.router().route_from_parent({Topic::job, host_id(), all_hosts, true, wire::encode(command)});
        }
    }
    advance();
}

bool Proxy::ranks_and_output_are_over() {
    if (signals_->stop_signal() != 0) {
        if (!processes_are_gone_) {
            if (!ranks_->all_jobs_ended() && !signals_->is_ending()) return false;
            if (!signals_->all_gone()) return false;
            processes_are_gone_ = true;
            output_->close_when_empty();
        }
    } else if (!ranks_->all_jobs_ended()) {
        return false;
    }
    output_->wind_up();
    if (!output_->streams_closed() && !std::exchange(awaited_writers_, true)) {
        output_overdue_.start(time_before_naming_writers);
    }
    return output_->streams_closed();
}

// The ending: the ranks and their streams; then the children, and what the sinks hold; then the
// helpers; then Goodbye, which the parent answers by closing the link.
void Proxy::take_next_step() {
    if (!finishing_) return;
    if (stage_ == Stage::running) {
        if (!ranks_and_output_are_over()) return;
        stage_ = Stage::draining;
        for (const auto& service : services_) service->finish();
    }
    if (stage_ == Stage::draining && links_.drained() && output_->drained()) {
        stage_ = Stage::dismissing;
        output_->report_abandoned_output();
        links_.finish_starter([this] {
            stage_ = Stage::leaving;
            if (host_id() != root_host) stop_tracing();
            links_.say_goodbye();
            advance();
        });
    }
    if (stage_ == Stage::leaving && parent_is_gone_ && output_->drained()) loop_.stop();
}

}  // namespace iolaus
