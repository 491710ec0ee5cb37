// Starts proxies through a pool. Each link is a connection to the pool's proxy on this host, which carries its
// bytes through the pool's own tree.
#pragma once

#include "tree/start/starter.hpp"

namespace iolaus::start {

std::unique_ptr<ProxyStarter> make_pool_starter(const StarterContext& context);

}  // namespace iolaus::start
