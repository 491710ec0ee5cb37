// What all the ways of starting a proxy share.
#pragma once

#include "tree/envelope.hpp"
#include "tree/start/event_queue.hpp"
#include "tree/start/helpers.hpp"
#include "tree/start/proxy_files.hpp"
#include "tree/start/variables.hpp"

namespace iolaus::start {

/// The proxy that starts others.
struct StarterState {
    explicit StarterState(const StarterContext& context)
        : loop(context.loop),
          children(context.children),
          settings(context.settings.starter),
          fanout(context.settings.fanout),
          host_timeout(context.settings.host_timeout),
          self(context.self),
          helpers(context.loop, context.children),
          reports(context.loop, context.events),
          proxy_files(context.loop) {}

    bool is_root() const { return self == root_host; }

    EventLoop& loop;
    Children& children;
    StarterSettings settings;
    std::uint32_t fanout;
    Duration host_timeout;
    HostId self;
    Environment environment = without_host_variables(Environment::of_this_process());
    Helpers helpers;
    StarterEventQueue reports;
    ProxyFileReader proxy_files;
    bool warned_of_fallback = false;  ///< from --links tcp
};

}  // namespace iolaus::start
