#include "base/connection.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace iolaus {
namespace {

struct PeekingConnection : testing::Test {
    PeekingConnection() { connection.avoid_waking_peer(); }

    EventLoop loop;
    std::pair<Fd, Fd> sockets = make_socket_pair();
    std::string received;
    Connection connection{loop, std::move(sockets.first), [this](std::string_view input) { received += input; },
                          [this] { loop.stop(); }};
};

TEST_F(PeekingConnection, SeesAnEndThatCameWithMuchInput) {
    const std::string sent(100'000, 'x');
    ASSERT_EQ(write_all(sockets.second.get(), sent), 0);
    sockets.second.reset();
    loop.run();
    EXPECT_TRUE(received == sent);
}

TEST_F(PeekingConnection, GivesEachByteOnceToAPeerThatFillsItsBufferWithTinyWrites) {
    std::string sent;
    for (int number = 0; number < 1000; ++number) sent += std::to_string(number);
    std::thread peer([&] {
        for (const char& byte : sent) write_all(sockets.second.get(), {&byte, 1});
        sockets.second.reset();
    });
    loop.run();
    peer.join();
    EXPECT_EQ(received, sent);
}

}  // namespace
}  // namespace iolaus
