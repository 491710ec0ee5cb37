// The variables that make each MPI library yield after an empty poll.
#pragma once

#include <string>

#include "base/environment.hpp"

namespace iolaus {

/// The settings to add to the `user`'s environment. They are for every library, as we cannot know which
/// one a rank will load, except those whose waiting the user has already decided.
Environment yield_settings(const Environment& user);
bool user_asked_to_yield(const Environment& user);

/// Adds to LD_PRELOAD, behind the user's libraries: those come first, as they would without us.
void add_preload(Environment& environment, const std::string& library);
/// The loader splits LD_PRELOAD at spaces and colons and expands what follows a $, with no way to quote.
bool fits_in_preload(std::string_view path);

}  // namespace iolaus
