// Every message that a process of ours receives passes through here, by the linker's --wrap.
#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {

Envelope real_unpack_envelope(std::string message) asm("__real_" IOLAUS_UNPACK_ENVELOPE);
Envelope unpack_and_note_envelope(std::string message) asm("__wrap_" IOLAUS_UNPACK_ENVELOPE);

Envelope unpack_and_note_envelope(std::string message) {
    Envelope envelope = real_unpack_envelope(std::move(message));
    spend(kernel().costs.message);
    const Charging nobody(nullptr);
    if (current_process() != nullptr && kernel().on_envelope)
        kernel().on_envelope(*current_process(), envelope);
    return envelope;
}

}  // namespace iolaus::simulation
