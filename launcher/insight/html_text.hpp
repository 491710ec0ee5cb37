// Users' text on a page.
#pragma once

#include <string>
#include <string_view>

namespace iolaus::insight {

/// Makes text safe for an element or a quoted attribute, and cuts it after `longest` bytes.
std::string html_text(std::string_view text, std::size_t longest = 2000);

}  // namespace iolaus::insight
