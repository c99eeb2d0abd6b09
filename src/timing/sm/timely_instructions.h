// Which instructions must execute in their cycle of issue, because other warps could tell if they ran earlier.
#pragma once

#include "timing/sm/instruction_timing.h"

namespace warpgrind::timing {

// Sets `crosses_barriers`, and each instruction's `ordered` and `at_issue`. Their routes must be known.
void mark_timely_instructions(const isa::Program& program, ProgramTiming& timings);

}  // namespace warpgrind::timing
