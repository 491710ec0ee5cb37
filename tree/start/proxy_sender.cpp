#include "tree/start/proxy_sender.hpp"

#include <unistd.h>

#include <cerrno>

#include "tree/start/cache_script.hpp"

namespace iolaus::start {

ProxySender::ProxySender(EventLoop& loop, int output, const ProxyFiles& files, const std::string& missing_path)
    : output_(output),
      files_(files),
      script_(cache_script(files, missing_path)),
      writable_(loop, output, Until::writable, [this] { write_some(); }) {}

bool ProxySender::answer_request(std::string& login_output) {
    for (std::size_t index = 0; index < files_.files.size(); ++index) {
        if (answer(login_output, file_marker(index), files_.files[index].content)) return true;
    }
    return answer(login_output, shell_marker, script_);
}

bool ProxySender::answer(std::string& login_output, std::string_view marker, std::string_view bytes) {
    const std::size_t at = login_output.find(marker);
    if (at == std::string::npos) return false;
    login_output.erase(0, at + marker.size());
    unsent_ = bytes;
    writable_.start();
    return true;
}

void ProxySender::write_some() {
    const ssize_t count = write(output_, unsent_.data(), unsent_.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // After an error the login is ending, and its exit will say why.
    unsent_.remove_prefix(count < 0 ? unsent_.size() : static_cast<std::size_t>(count));
    if (unsent_.empty()) writable_.stop();
}

}  // namespace iolaus::start
