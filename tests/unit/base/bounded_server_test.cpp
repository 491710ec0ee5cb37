#include "base/bounded_server.hpp"

#include <gtest/gtest.h>

namespace iolaus {
namespace {

/// It stops the loop when it is destroyed.
struct TestClient {
    EventLoop& loop;
    Fd socket;

    TestClient(EventLoop& its_loop, Fd its_socket) : loop(its_loop), socket(std::move(its_socket)) {}
    ~TestClient() { loop.stop(); }
};

class BoundedServerTest : public testing::Test {
protected:
    void connect_and_run(ServerLimits limits, int clients) {
        server_.emplace(loop_, listen_tcp(ListenOn::loopback, 0), limits, [this](ClientId /*id*/, Fd socket) {
            return std::make_unique<TestClient>(loop_, std::move(socket));
        });
        for (int count = 0; count < clients; ++count)
            connect_tcp("127.0.0.1", server_->port(), std::chrono::seconds(9));
        loop_.run();
    }

    EventLoop loop_;
    std::optional<BoundedServer<TestClient>> server_;
};

TEST_F(BoundedServerTest, TheOldestClientMakesRoom) {
    connect_and_run({.most_clients = 2}, 3);
    EXPECT_EQ(server_->find(1), nullptr);
    EXPECT_NE(server_->find(2), nullptr);
    EXPECT_NE(server_->release(3), nullptr);
    EXPECT_EQ(server_->find(3), nullptr);
}

TEST_F(BoundedServerTest, AClientIsDroppedAtItsDeadline) {
    connect_and_run({.most_clients = 2, .timeout = std::chrono::milliseconds(1)}, 1);
    EXPECT_EQ(server_->find(1), nullptr);
}

}  // namespace
}  // namespace iolaus
