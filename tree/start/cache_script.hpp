// The shell script that puts a proxy into a host's cache and runs it.
#pragma once

#include "tree/start/proxy_files.hpp"

namespace iolaus::start {

/// The remote command. It prints `shell_marker`, and then runs the script that arrives on its stdin.
std::vector<std::string> cache_shell_command();
constexpr std::string_view shell_marker = "\niolaus-proxy wants the script\n";

/// The script prints `file_marker` for each file that the cache lacks, and reads the file from stdin. Nothing
/// else may be sent meanwhile, since sh and head may read ahead. It becomes the proxy, or fails with one line
/// on stderr. `missing_path` is where the host was expected to have the proxy.
std::string cache_script(const ProxyFiles& files, const std::string& missing_path);
std::string file_marker(std::size_t index);

}  // namespace iolaus::start
