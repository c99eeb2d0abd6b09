// What a warp's addresses cost: 32-byte sectors in global and local memory, and wavefronts in shared memory.
// The rules are those that an H100 shows for the patterns in bench/probes.
#pragma once

#include <array>

#include "isa/effects.h"
#include "isa/instruction.h"

namespace warpgrind::count {

// It fills a host register, in which it is returned.
struct alignas(8) AccessCost {
  isa::u16 actual = 0;
  isa::u16 ideal = 0;  // if the lanes were adjacent; not for local memory
  // What the L1 counts: sectors of global memory, the wavefronts of shared memory that it does not call conflicts, or
  // requests, one for each word, of local memory.
  isa::u16 in_l1 = 0;
};

AccessCost global_cost(const isa::Access& access, const isa::MemoryUse& use);
AccessCost local_cost(const isa::Access& access, const isa::MemoryUse& use);
AccessCost shared_cost(const isa::Access& access, const isa::MemoryUse& use);

// A copy from global to shared memory costs by both its addresses at once.
struct CopyCost {
  AccessCost global, shared;
};
CopyCost copy_cost(const isa::Access& global, const isa::Access& shared, const isa::MemoryUse& use,
                   bool can_ignore_source);

// A copy that passes L1 by asks L2 for one piece at a time. Gives each lane's, numbered in the order of their first
// lanes.
std::array<isa::u8, isa::kWarpSize> copy_pieces(const isa::Access& global, const isa::Access& shared);

}  // namespace warpgrind::count
