// The counted events of one launch, kept twice: for each instruction, and for each sub-partition.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpgrind::count {

struct alignas(64) Tally {
  std::uint64_t instructions = 0;     // executions by a warp
  std::uint64_t threads = 0;          // its active lanes
  std::uint64_t threads_on = 0;       // those whose guard held
  std::uint64_t instructions_on = 0;  // executions in which some guard held
  std::uint64_t divergent = 0;        // branches whose lanes went to more than one place
  std::uint64_t global_requests = 0;
  std::uint64_t global_sectors = 0;  // that the addresses call for
  std::uint64_t global_sectors_ideal = 0;
  std::uint64_t l1_global_sectors = 0;  // as the L1 counts them, which differs for reductions and LDGSTS
  std::uint64_t local_requests = 0;
  std::uint64_t local_sectors = 0;
  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;
  std::uint64_t shared_wavefronts_ideal = 0;
  std::uint64_t local_sectors_ideal = 0;
  std::uint64_t branch_targets = 0;  // executions of branches that could have diverged

  Tally& operator+=(const Tally& other);
};

struct SubpartitionCounts {
  std::uint64_t warps_launched = 0;
  std::vector<Tally> by_kind;  // by Program::kinds; empty if it ran nothing

  SubpartitionCounts& operator+=(const SubpartitionCounts& other);
};

struct LaunchCounts {
  std::vector<Tally> by_instruction;              // by Instruction::index
  std::vector<SubpartitionCounts> subpartitions;  // those of SM 0 first
  std::vector<std::uint64_t> blocks_launched;     // by SM

  LaunchCounts& operator+=(const LaunchCounts& other);
};

}  // namespace warpgrind::count
