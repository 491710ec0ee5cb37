// The command lines of the programs that run a proxy on one host.
#pragma once

#include "base/event_loop.hpp"
#include "tree/plan.hpp"

namespace iolaus::start {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more);
/// The user's extra arguments, except the one that Slurm adds for Hydra's srun.
Words extra_arguments(const StarterSettings& settings);
/// For a program that joins its arguments and hands them to a shell.
Words quoted_for_shell(const Words& words);

/// ssh, rsh or qrsh, running `command`, or by default a proxy that speaks over its stdio. Throws Error.
Words login_command(const StarterSettings& settings, const Host& host, Duration host_timeout, bool from_root,
                    const Environment& environment, const Words& command = {});
/// Whether this message of ssh's means that sshd dropped the connection, as it does beyond MaxStartups.
bool was_turned_away(std::string_view stderr_tail);

/// blaunch, running `proxy`. Throws Error.
Words blaunch_command(const StarterSettings& settings, const Host& host, const Words& proxy,
                      const Environment& environment);

}  // namespace iolaus::start
