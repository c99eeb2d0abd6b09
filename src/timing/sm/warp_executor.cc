#include "timing/sm/warp_executor.h"

#include "isa/simd.h"

namespace warpgrind::timing {

struct WarpExecutor::RunAhead {
  template <class Simd>
  static std::uint32_t run(WarpExecutor& self, isa::Warp& warp, std::size_t unread, LapWatch* watch) {
    exec::WarpRunner<StepRecorder>& runner = self.runner_;
    runner.steps = 0;
    runner.observer.begin(warp, unread);
    if (!self.crosses_barriers_ && has_lanes_at_barrier(warp)) return 0;
    runner.observer.counter.on_warp(warp);
    static_assert(StepRecorder::kFullBytes / sizeof(BranchRecord) < exec::kLapsInATurn, "each lap leaves a record");
    for (runner.laps_left = exec::kLapsInATurn;;) {
      const isa::Instruction* last = runner.execute_runs<Simd>(warp);
      if (!last || warp.status != isa::WarpStatus::Ready) break;
      if (watch && watch->stops_after(*last, warp, runner.steps)) break;
      if (StepRecorder::leaves_section(*last, *warp.next) && (runner.observer.is_full() || runner.steps >= kFarthest))
        break;
    }
    return runner.steps;
  }
};

struct WarpExecutor::Step {
  template <class Simd>
  static void run(WarpExecutor& self, isa::Warp& warp) {
    StepRecorder& recorder = self.runner_.observer;
    recorder.begin(warp);
    const isa::Step step = isa::step(warp, self.effects_);
    if (step.instruction.facts.starts_work && step.executed) isa::move_data(self.effects_.work.copy, *warp.block);
    recorder.counter.on_lone_step<Simd>(warp, step, self.effects_);
    recorder.record(step, self.effects_);
  }
};

WarpExecutor::WarpExecutor(const exec::Launch& launch, const ProgramTiming& program)
    : runner_(launch, launch, program),
      crosses_barriers_(program.crosses_barriers),
      run_ahead_(isa::compiled_for<RunAhead, std::uint32_t, WarpExecutor&, isa::Warp&, std::size_t, LapWatch*>(
          launch.program().target)),
      step_(isa::compiled_for<Step, void, WarpExecutor&, isa::Warp&>(launch.program().target)) {}

}  // namespace warpgrind::timing
