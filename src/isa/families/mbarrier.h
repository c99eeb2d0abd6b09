#pragma once

#include "isa/decoder.h"

namespace warpgrind::isa {

// The operands of ATOMS.ARRIVE, which is how sm_80 to sm_89 arrive at an mbarrier.
Handler decode_shared_arrive(Decoder& d);

// Tells the barrier at that place in the host that a copy has delivered these bytes.
void complete_bytes(std::byte* barrier, u32 bytes);

}  // namespace warpgrind::isa
