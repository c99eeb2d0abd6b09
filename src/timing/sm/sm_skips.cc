// The executions that an experiment leaves out (timing/relief.h). A warp passes over them in no time.
#include <algorithm>

#include "timing/memory/footprint.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {
namespace {

// So that a loop of which nothing is left still lets time pass.
constexpr int kMostSkipsInARow = 1024;

ControlRecord take_records(ResidentWarp& warp, const InstructionTiming& timing) {
  if (timing.record == Record::Control) return warp.log.take<ControlRecord>();
  if (timing.record == Record::Branch) return {.next = warp.log.take<BranchRecord>().next};
  if (timing.record != Record::None) {
    const auto work = warp.log.take<WorkRecord>();
    if (timing.record == Record::Constants) warp.log.take_all<std::uint32_t>(work.count);
    warp.log.take_all<Footprint::Line>(work.global_lines);
    warp.log.take_all<AtomicWork>(is_atomic(timing.memory) ? work.global_lines : 0);
    warp.log.take_all<Footprint::Line>(work.local_lines);
  }
  return {.next = warp.at + 1};
}

}  // namespace

// They are drawn at random, since a regular pattern would fall into step with a loop.
bool Sm::skip_left_out(ResidentWarp& warp) {
  for (int skips = 0; skips < kMostSkipsInARow && warp.status == isa::WarpStatus::Ready; ++skips) {
    const InstructionTiming& timing = state_.instructions[warp.at];
    if (scatter(++draws_) >> 17 >= timing.skipped) break;
    if (timing.control.wait_mask) {
      const Arrivals arrivals = warp.scoreboards.zero_at(timing.control.wait_mask);
      if (arrivals.last() == kPending) break;
      if (arrivals.last() > std::max(warp.held_until, state_.now)) {
        warp.held_until = arrivals.last();
        warp.held_by = arrivals[Source::L1] == arrivals.last() ? Stall::LongScoreboard : Stall::ShortScoreboard;
      }
    }
    if (warp.ahead == 0 && !run_ahead_.step_now(warp)) return false;
    --warp.ahead;
    ++state_.worker->instructions;
    follow(warp, take_records(warp, timing), false);
    if (warp.ahead == 0) run_ahead_.advance(warp);
    if (state_.faulted) return false;
  }
  return true;
}

}  // namespace warpgrind::timing
