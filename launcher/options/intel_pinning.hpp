// Parses Intel MPI's I_MPI_PIN_* variables and its -binding option. The functions throw Error.
#pragma once

#include "launcher/options/builder.hpp"

namespace iolaus::options {

/// `socket`, `4`, `omp:compact`, `auto` or `[0x3,0xc]`.
void apply_pin_domain(IntelRequest& request, std::string_view text);
void apply_pin_order(IntelRequest& request, std::string_view text);
void apply_pin_cell(IntelRequest& request, std::string_view text);
/// `0,4-7`, or `allcores:map=scatter`.
void apply_processor_list(IntelRequest& request, std::string_view text);
/// `pin=on;domain=socket;order=compact`.
void apply_intel_binding(IntelRequest& request, std::string_view text);

/// The CPUs whose bits are set in a hexadecimal number of any length.
RangeSet parse_cpu_mask(std::string_view text);
RangeSet parse_cpu_list(std::string_view text);

/// Sets the placement's pinning, if the dialect or a request asks for it.
void resolve_intel_pinning(OptionsBuilder& builder);

}  // namespace iolaus::options
