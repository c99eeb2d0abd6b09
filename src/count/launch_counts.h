// The counted events of one launch, kept twice: for each instruction, and for each sub-partition.
#pragma once

#include <cstdint>
#include <vector>

#include "count/tally.h"
#include "count/unit_counts.h"

namespace warpgrind::count {

struct LaunchCounts {
  std::vector<Tally> by_instruction;  // by Instruction::index
  UnitCounts by_subpartition;
  std::vector<std::uint64_t> warps_launched;   // by sub-partition, those of SM 0 first
  std::vector<std::uint64_t> blocks_launched;  // by SM

  // For counts of the same launch. These may be empty.
  void absorb(LaunchCounts other);
};

}  // namespace warpgrind::count
