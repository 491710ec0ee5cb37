#include "base/acceptor.hpp"

#include <sys/socket.h>

namespace iolaus {

Acceptor::Acceptor(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection)
    : socket_(std::move(socket)),
      on_connection_(std::move(on_connection)),
      readable_(loop, socket_.get(), Until::readable, [this] { accept_one(); }),
      resume_(loop, [this] { readable_.start(); }) {
    readable_.start();
}

void Acceptor::accept_one() {
    if (Fd connection{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        on_connection_(std::move(connection));
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        if (errno == EMFILE && on_no_descriptor) on_no_descriptor();
        // The client stays in the backlog. No event tells us when descriptors are free again, so we retry.
        readable_.stop();
        resume_.start(std::chrono::milliseconds(100));
    }
}

}  // namespace iolaus
