// Executes warps for the timing model, on one host thread. Most instructions do the same whenever they run, so a warp
// runs ahead of its clock, at the speed of the counting driver, and the model then follows its log. It stops at those
// whose result depends on other warps or on the time, which execute in the cycle in which they issue.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "exec/warp_runner.h"
#include "timing/sampling/lap_track.h"
#include "timing/sm/step_recorder.h"

namespace warpgrind::timing {

// Once some lanes wait at the block's barrier, any instruction that the others wait in may bring the warp there.
inline bool has_lanes_at_barrier(const isa::Warp& warp) {
  const auto parked = std::span(warp.convergence.parked).first(warp.convergence.parked_count);
  return std::ranges::any_of(parked, [](const isa::ParkedLanes& group) { return group.wait == isa::Wait::Barrier; });
}

// Each call is for a Ready warp, may throw Fault, and replaces the log.
class WarpExecutor {
 public:
  // Once a warp is so far ahead it stops soon, which keeps an epoch short enough to be interrupted.
  static constexpr std::uint32_t kFarthest = 2048;

  WarpExecutor(const exec::Launch& launch, const ProgramTiming& program);

  // Returns the number of instructions, which may be 0. `unread` bytes of the warp's earlier log are left. `watch`
  // may be null.
  std::uint32_t run_ahead(isa::Warp& warp, std::size_t unread, LapWatch* watch) {
    return unread < StepRecorder::kFullBytes ? run_ahead_(*this, warp, unread, watch) : 0;
  }
  void step(isa::Warp& warp) { step_(*this, warp); }

  std::span<const std::byte> log() const { return runner_.observer.log(); }
  // Of the last `step`. A copy that it started has moved its data, and has not signalled.
  const isa::Effects& effects() const { return effects_; }
  // As isa::resume, for a Waiting warp. It leaves the log.
  bool resume(isa::Warp& warp) { return runner_.resume(warp); }
  count::RunCounter& counter() { return runner_.observer.counter; }

 private:
  struct RunAhead;
  struct Step;

  exec::WarpRunner<StepRecorder> runner_;
  bool crosses_barriers_;
  isa::Effects effects_;
  std::uint32_t (*run_ahead_)(WarpExecutor&, isa::Warp&, std::size_t, LapWatch*);
  void (*step_)(WarpExecutor&, isa::Warp&);
};

}  // namespace warpgrind::timing
