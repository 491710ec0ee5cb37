#include "launcher/insight/html_text.hpp"

#include "base/text.hpp"

namespace iolaus::insight {

std::string html_text(std::string_view text, std::size_t longest) {
    std::string html;
    for (const char character : printable(text.substr(0, longest), "\n")) {
        switch (character) {
        case '&': html += "&amp;"; break;
        case '<': html += "&lt;"; break;
        case '>': html += "&gt;"; break;
        case '"': html += "&quot;"; break;
        case '\'': html += "&#39;"; break;
        default: html += character;
        }
    }
    return text.size() > longest ? html + "&hellip;" : html;
}

}  // namespace iolaus::insight
