// What descriptors refer to. No call blocks: each returns a count, or a negated errno value.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/os/scheduler.hpp"

namespace iolaus::simulation {

struct Node;

/// As it stands, this is /dev/null.
class File {
public:
    File() = default;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    virtual ~File() = default;

    virtual mode_t type() const { return S_IFCHR; }
    virtual bool is_readable() const { return true; }
    virtual bool is_writable() const { return true; }
    virtual ssize_t read(char* /*buffer*/, std::size_t /*size*/) { return 0; }
    virtual ssize_t write(std::string_view bytes) { return static_cast<ssize_t>(bytes.size()); }

    /// Appends all that can be read. Returns false at end of file.
    bool read_all(std::string& text);
    void add_waiter(Waiter& waiter);
    void remove_waiter(Waiter& waiter) { std::erase(waiters_, &waiter); }
    void wake_waiters() const;

private:
    std::vector<Waiter*> waiters_;
};

class TextFile final : public File {
public:
    explicit TextFile(std::string text) : text_(std::move(text)) {}

    mode_t type() const override { return S_IFREG; }
    ssize_t read(char* buffer, std::size_t size) override;

private:
    std::string text_;
};

/// One end of a pipe, a socket pair or a TCP connection.
class Stream final : public File {
public:
    using Ends = std::pair<std::shared_ptr<Stream>, std::shared_ptr<Stream>>;

    /// The end for reading comes first.
    static Ends pipe();
    static Ends socket_pair();
    /// What is written arrives after the network's latency, and never once either node is cut off.
    static Ends connection(Node& one, Node& other);
    ~Stream() override;

    mode_t type() const override { return in_ && out_ ? S_IFSOCK : S_IFIFO; }
    bool is_readable() const override;
    bool is_writable() const override;
    ssize_t read(char* buffer, std::size_t size) override;
    ssize_t write(std::string_view bytes) override;

    std::size_t waiting() const;
    bool is_on_network() const;
    void shut_down_writing();
    /// From now on, the other end's writes fail with this errno value.
    void refuse_input(int error);

    bool is_connecting = false;
    int connect_error = 0;

private:
    struct Buffer;

    static void join(Stream& writer, Stream& reader, std::size_t capacity);

    std::shared_ptr<Buffer> in_;
    std::shared_ptr<Buffer> out_;
};

}  // namespace iolaus::simulation
