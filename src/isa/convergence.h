// Divergence within a warp. One group of lanes runs; the others are parked, ready or waiting for their peers.
// The running group keeps the warp until it waits, yields or exits: ptxas relies on that when it uses uniform registers
// on both sides of a branch.
#pragma once

#include <array>

#include "isa/block_barriers.h"
#include "isa/instruction.h"

namespace warpgrind::isa {

enum class Wait : u8 {
  None,
  Yielded,     // ready, but behind all others, and no BSYNC waits for it
  Bsync,       // for the lanes in a convergence barrier
  WarpSync,    // for the lanes in a mask
  Exclusive,   // the same, to go on without any others
  Collective,  // the same, to run one instruction together
  Barrier,     // for the block
};

struct ParkedLanes {
  const Instruction* next = nullptr;  // they wait in the instruction before
  LaneMask lanes = 0;
  LaneMask peers = 0;  // the mask that they wait for; ready lanes with different ones do not run together
  Wait wait = Wait::None;
};

struct Convergence {
  LaneMask live = 0;       // the lanes that have not exited
  LaneMask repeating = 0;  // those that are to execute an indirect jump again
  u32 parked_count = 0;
  BarrierRequest barrier;                        // of the last BAR
  u32 barrier_reduction = 0;                     // which of POPC, AND and OR the last BAR.RED asked for
  std::array<ParkedLanes, kWarpSize> parked{};   // the last ready one runs next
  std::array<u32, kWarpSize> collective_exit{};  // where each lane goes at ENDCOLLECTIVE, by Instruction::index
};

// Takes `group.lanes` out of the running group. If that leaves none, call `switch_lanes`.
void park(Warp& warp, const ParkedLanes& group);
// Readies the groups whose peers have all arrived or exited.
void release_waiting(Warp& warp);
// For a warp with no running group: runs another, or sets the status that says why none can run.
void switch_lanes(Warp& warp, Effects& effects);
// For a warp whose block barrier has opened.
void leave_barrier(Warp& warp);
// Where a warp that is Ready or AtBarrier will go on.
const Instruction* resumption(const Warp& warp);

}  // namespace warpgrind::isa
