#include "base/open_descriptors.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

constexpr const char* descriptor_directory = "/proc/self/fd";
/// Shells use descriptors below this number, unless a script asks for a higher one.
constexpr int usual_descriptors = 256;

void note_if_open(int fd, OpenDescriptors& found) {
    const int flags = fcntl(fd, F_GETFD);
    if (flags >= 0) ++found.count;
    if (flags == 0 && fd > STDERR_FILENO) found.inherited.add(static_cast<std::uint32_t>(fd));
}

OpenDescriptors probe_usual_descriptors(std::size_t most) {
    OpenDescriptors found;
    for (int fd = 0; fd < usual_descriptors && found.count < most; ++fd) note_if_open(fd, found);
    return found;
}

}  // namespace

OpenDescriptors open_descriptors() {
    struct stat directory {};
    if (stat(descriptor_directory, &directory) != 0) return probe_usual_descriptors(usual_descriptors);
    // Listing the directory makes an inode for each entry. Since Linux 6.2 its size is their number.
    const auto count = static_cast<std::size_t>(directory.st_size);
    if (OpenDescriptors found = probe_usual_descriptors(count); count > 0 && found.count == count) return found;

    OpenDescriptors found;
    for (const std::string& name : list_directory(descriptor_directory)) {
        note_if_open(parse_number<int>(name).value_or(-1), found);
    }
    return found;
}

}  // namespace iolaus
