// The parent's side of the cache script: it sends the script, and then each file that the script asks for.
#pragma once

#include "tree/start/proxy_files.hpp"

namespace iolaus::start {

class ProxySender {
public:
    /// `output` is the login's stdin, and is non-blocking. It and `files` must outlive this. Throws Error.
    ProxySender(EventLoop& loop, int output, const ProxyFiles& files, const std::string& missing_path);

    /// If the login's latest output holds a request, removes it, starts to answer, and returns true.
    bool answer_request(std::string& login_output);

private:
    bool answer(std::string& login_output, std::string_view marker, std::string_view bytes);
    void write_some();

    int output_;
    const ProxyFiles& files_;
    std::string script_;
    std::string_view unsent_;
    Watch writable_;
};

}  // namespace iolaus::start
