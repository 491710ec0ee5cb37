#include "tree/start/cache_script.hpp"

#include <sys/utsname.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::start {
namespace {

/// It needs only sh, coreutils and find. Descriptor 3 leads to the parent proxy.
constexpr std::string_view cache_functions = R"sh(
refuse() {
    printf '%s\n' "it lacks Iolaus $version at $missing_path, and $1" >&2
    exit 1
}

# Prints the end of a tool's message, which is the system's reason.
reason() { printf '%s' "${1##*: }"; }

has_hash() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# Makes $cache in $base. Nobody else may be able to change it, or to put another in its place.
open_cache() {
    said=$(mkdir -p "$cache" 2>&1) || { reason "$said"; return 1; }
    case $(stat -L -c %u:%A "$base") in
    0:d????-??-? | "$user":d????-??-? | 0:d????????[tT] | "$user":d????????[tT]) ;;
    *) printf 'other users can change it'; return 1 ;;
    esac
    case $(stat -c %u:%A "$cache") in
    "$user":drwx--[-S]---) ;;
    *) printf '%s is not a private directory of yours' "${cache##*/}"; return 1 ;;
    esac
    said=$(mkdir -p "$entry/bin" "$entry/lib/iolaus/pool-bin" 2>&1 && touch "$entry" 2>&1) ||
        { reason "$said"; return 1; }
    for name in mpiexec mpirun mpiexec.hydra; do
        link=$entry/lib/iolaus/pool-bin/$name
        [ -L "$link" ] || said=$(ln -s ../../../bin/mpiexec.iolaus "$link" 2>&1) || [ -L "$link" ] ||
            { reason "$said"; return 1; }
    done
}

# Keeps the three entries that were used last, and those in use: a running program cannot be opened to write.
trim_cache() (
    cd "$cache" || exit
    for old in $(ls -t | tail -n +4); do
        proxy=./$old/bin/iolaus-proxy
        if [ ! -e "$proxy" ] || (: >>"$proxy"); then rm -rf "./$old"; fi
    done
    find . -name 'part.*' -mmin +60 -exec rm -f {} +
)

# receive INDEX SIZE HASH: fills $part. All of the file is read even if it cannot be stored.
receive() {
    chmod 700 "$part" && [ -x "$part" ] || { printf 'it is mounted noexec'; return 1; }
    printf '\niolaus-proxy wants file %s\n' "$1" >&3
    said=$(head -c "$2" | { cat 2>&1 >"$part" || { cat >/dev/null; false; }; }) ||
        { reason "${said:-a file cannot be written}"; return 1; }
    has_hash "$part" "$3" || { printf 'a file arrived damaged'; return 1; }
}

# need INDEX SIZE HASH NAME: a file gets its name only when it is whole, so launches need no lock.
need() {
    has_hash "$entry/$4" "$3" && [ -x "$entry/$4" ] && return
    part=$(mktemp "$entry/part.XXXXXX" 2>&1) || { reason "$part"; return 1; }
    receive "$@" || { rm -f "$part"; return 1; }
    if has_hash "$entry/$4" "$3" && [ -x "$entry/$4" ]; then
        rm -f "$part"
    else
        said=$(mv -f "$part" "$entry/$4" 2>&1) || { rm -f "$part"; reason "$said"; return 1; }
    fi
}

# Prints the path of a proxy that runs here.
cached_proxy() {
    describe_files
    export LC_ALL=C
    umask 077
    for tool in cat chmod find head id ln ls mkdir mktemp mv rm sha256sum stat tail touch uname; do
        command -v $tool >/dev/null || refuse "has no $tool, which is needed to send it; install Iolaus there"
    done
    [ "$(uname -m)" = "$machine" ] || refuse "its architecture is $(uname -m), so our copy for $machine\
 cannot run there; install Iolaus there, in PATH, and use -hybrid-hosts"
    user=$(id -u) problems=
    for base in "${TMPDIR:-/tmp}" "${XDG_CACHE_HOME:-$HOME/.cache}"; do
        cache=$base/iolaus.cache.$user
        entry=$cache/v1-$digest
        if problem=$(exec 2>/dev/null; open_cache && { trim_cache; need_files; }); then
            problem=$("$entry/bin/iolaus-proxy" --version 2>&1 </dev/null)
            case $? in
            0) printf '%s' "$entry/bin/iolaus-proxy"; return ;;
            126) problem=$(reason "$problem") ;;
            *) problem=$(printf '%s' "${problem:-it crashed}" | head -n 1)
               refuse "our copy cannot run there (${problem##*iolaus-proxy: }); install a build for that system" ;;
            esac
        fi
        problems="$problems${problems:+; }$base: $problem"
    done
    refuse "has no place to run a copy from ($problems); install Iolaus there, or have logins set TMPDIR"
}
)sh";

/// The work is done in a subshell, so that the proxy inherits the login's variables and umask unchanged.
constexpr std::string_view run_cached_proxy =
    R"sh(exec 3>&1; iolaus_proxy=$(cached_proxy) || exit; exec "$iolaus_proxy" --stdio 3>&-)sh";

}  // namespace

std::vector<std::string> cache_shell_command() {
    return {"/bin/sh", "-c", fmt::format("echo; echo {}; exec /bin/sh -s", trim(shell_marker))};
}

std::string file_marker(std::size_t index) {
    return fmt::format("\niolaus-proxy wants file {}\n", index);
}

std::string cache_script(const ProxyFiles& files, const std::string& missing_path) {
    utsname system{};
    if (uname(&system) != 0) fail_errno("cannot learn this host's architecture");
    std::vector<std::string> needs;
    for (const ProxyFile& file : files.files) {
        needs.push_back(fmt::format("need {} {} {} {}", needs.size(), file.content.size(), file.sha256,
                                    shell_quote(file.name)));
    }
    return fmt::format(
        "\ndescribe_files() {{ version={} machine={} digest={} missing_path={}; }}\n"
        "need_files() {{ {}; }}\n{}{}\n",
        IOLAUS_VERSION, shell_quote(std::string(system.machine)), files.digest, shell_quote(missing_path),
        join(needs, " && "), cache_functions, run_cached_proxy);
}

}  // namespace iolaus::start
