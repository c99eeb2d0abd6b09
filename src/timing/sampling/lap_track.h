// What an SM keeps in order to time only some laps of long loops. loop_sampler.h gives the idea.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "timing/sampling/loops.h"

namespace warpgrind::timing {

// What a window showed, or those of all SMs with one number of warps.
struct Pace {
  std::uint64_t instructions = 0, cycles = 0;
  std::uint64_t warps = 0, positions = 0;

  void operator+=(const Pace& more) {
    *this = {instructions + more.instructions, cycles + more.cycles, warps + more.warps, positions + more.positions};
  }
  double per_cycle() const { return 1.0 * instructions / cycles; }
};

// The driver changes it between epochs.
struct LapPlan {
  Loops loops;
  std::uint64_t stride = 0;  // a warp's instructions between two looks at it; 0 while every lap is timed
  std::uint32_t round = 0;   // a new one lets the SMs jump that have measured a window
  bool warms_l2 = true;
  double jump = 0, goal = 0;            // for so many cycles, so as to have skipped so many
  std::map<std::uint32_t, Pace> paces;  // by the number of warps
};

// Of a warp, or of a block with its warps' instructions added up.
struct LapTrack {
  std::uint64_t position = 0;  // instructions executed
  std::uint64_t due = 0;       // the first lap to end from here on is looked at
  bool at_lap_end = false;     // it executes no more until the model has caught up

  std::uint32_t window = 0;             // the last that it was there for from the start, by the SM's count
  std::uint32_t looks = 0;              // since then
  std::uint64_t marked = 0;             // the instructions that it had issued when that began
  std::uint64_t pace = 0;               // those that it has issued in it
  std::uint64_t jump = 0, landing = 0;  // the length of the one that it is yet to make, and the position after it
  double reach = -1;                    // of a block: the share of their jumps that its warps make, once one has

  std::uint64_t steps_left() const { return std::max(due, position) - position; }
};

// Ends a warp's running ahead at the end of a lap that is due.
struct LapWatch {
  const Loops& loops;
  std::uint64_t warp_steps = 0, block_steps = 0;
  Lap ended = Lap::None;

  bool stops_after(const isa::Instruction& last, const isa::Warp& warp, std::uint64_t steps) {
    if (steps < (last.flow == isa::Flow::Barrier ? block_steps : warp_steps)) return false;
    ended = loops.lap_ended_by(last, warp);
    return ended != Lap::None;
  }
};

// What an SM has executed without timing it, and how long that would have taken it.
struct Skipped {
  std::uint64_t instructions = 0;
  double cycles = 0, warp_cycles = 0;
};

}  // namespace warpgrind::timing
