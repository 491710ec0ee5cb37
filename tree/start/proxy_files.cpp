#include "tree/start/proxy_files.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"

namespace iolaus::start {
namespace {

constexpr std::size_t largest_proxy_file = std::size_t{512} << 20;  // a build with sanitizers is large

std::string sha256_of(const std::string& bytes) {
    std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
    crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    std::array<char, 2 * crypto_hash_sha256_BYTES + 1> text{};
    return sodium_bin2hex(text.data(), text.size(), hash.data(), hash.size());
}

ProxyFile read_proxy_file(std::string name, const std::string& path) {
    std::optional<std::string> content = read_file(path, largest_proxy_file);
    if (!content) fail_errno("cannot read {}", path);
    std::string hash = sha256_of(*content);
    return {std::move(name), std::move(*content), std::move(hash)};
}

/// Which helpers a job needs is known only when its ranks run, so all that a proxy can use are included.
ProxyFiles read_proxy_files() try {
    ProxyFiles result;
    result.files.push_back(read_proxy_file("bin/iolaus-proxy", installed_program("iolaus-proxy")));
    // The tasks and ranks of a pool call mpiexec on their own hosts.
    const std::string launcher = installed_program("mpiexec.iolaus");
    if (std::error_code error; std::filesystem::is_regular_file(launcher, error))
        result.files.push_back(read_proxy_file("bin/mpiexec.iolaus", launcher));
    std::vector<std::string> names = list_directory(installed_private_file(""));
    std::erase(names, "iolaus-tm");  // only the launch host runs it
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) {
        const std::string path = installed_private_file(name);
        if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
            result.files.push_back(read_proxy_file("lib/iolaus/" + name, path));
        }
    }
    std::string listing;
    for (const ProxyFile& file : result.files) listing += file.sha256 + file.name + '\n';
    result.digest = sha256_of(listing).substr(0, 32);
    return result;
} catch (const std::exception& error) {
    return {.problem = error.what()};
}

}  // namespace

void ProxyFileReader::when_read(HostId host, Callback done) {
    if (is_read_) return done();
    waiting_[host] = std::move(done);
    if (worker_) return;
    files_ = std::make_shared<ProxyFiles>();
    worker_.emplace(loop_).run([result = files_] { *result = read_proxy_files(); },
                               [this] {
                                   is_read_ = true;
                                   while (!waiting_.empty()) waiting_.extract(waiting_.begin()).mapped()();
                               });
}

}  // namespace iolaus::start
