// When the host executes an SM's warps: ahead of their issue if it can, and otherwise at it. Nothing here is a rule of
// the hardware, and no figure depends on it unless laps are skipped.
#pragma once

#include <span>

#include "timing/sampling/lap_skipper.h"
#include "timing/sm/sm_state.h"

namespace warpgrind::timing {

class RunAhead {
 public:
  RunAhead(SmState& sm, bool enabled) : skipper(sm), sm_(sm), enabled_(enabled) {}

  // For a warp that has issued all that it has executed.
  void advance(ResidentWarp& warp);
  // False after a fault. The warp must read its log before any other executes.
  bool step_now(ResidentWarp& warp);
  // Asks the host's caches for what the warps that are due before `end` will need. False if nothing is due.
  bool prefetch_due(Cycles end, std::span<const Completion> completions) const;

  LapSkipper skipper;

 private:
  bool extend_log(ResidentWarp& warp);

  SmState& sm_;
  const bool enabled_;
};

// For a warp that has executed that instruction.
inline void prefetch_tags(const SmState& sm, const ResidentWarp& warp, const InstructionTiming& next) {
  if (next.port != Port::GlobalQueue || next.record != Record::Access) return;
  LogReader log = warp.log;
  if (log.take<WorkRecord>().global_lines) sm.load_store.prefetch_tags(log.take<Footprint::Line>().id);
}

inline void prefetch_step(const SmState& sm, const ResidentWarp& warp) {
  prefetch_bytes(warp.log.position(), 1);
  if (warp.ahead || warp.status != isa::WarpStatus::Ready) return;
  prefetch_bytes(warp.state, offsetof(isa::Warp, convergence) + 64);
  for (const std::uint16_t row : sm.instructions[warp.at].rows) prefetch(&warp.registers[row]);
}

}  // namespace warpgrind::timing
