// cp.async.bulk between global and shared memory, which libcu++'s memcpy_async uses for aligned copies from sm_90 on.
// One instruction moves more than an Access can describe, so it has no MemoryUse and sets no Effects.
#pragma once

#include <optional>

#include "isa/warp.h"

namespace warpgrind::isa {

struct BulkCopy {
  bool to_shared = false;
  DeviceAddr global = 0;
  u32 shared = 0, bytes = 0;
  u32 barrier = 0;  // in shared memory; a copy to there completes its bytes on it
};

bool is_bulk_copy(const Instruction& in);
// What such an instruction moves. It changes no register, so this holds before and after it.
BulkCopy bulk_copy_of(const Warp& warp, const Instruction& in);

}  // namespace warpgrind::isa
