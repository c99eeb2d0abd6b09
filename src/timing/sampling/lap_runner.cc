#include "timing/sampling/lap_runner.h"

#include <algorithm>
#include <utility>

#include "count/run_counter.h"
#include "isa/simd.h"

namespace warpgrind::timing {
namespace {

class StoppingCounter : public count::RunCounter {
 public:
  StoppingCounter(const exec::Launch& launch, const ProgramTiming& program, const Loops& loops)
      : RunCounter(launch), loops_(loops) {
    for (const isa::Instruction& in : launch.program().instructions) {
      const bool stops =
          program.instructions[in.index].ordered || in.flow == isa::Flow::Barrier || in.flow == isa::Flow::Exit;
      may_stop_.push_back(stops);
    }
  }

  void follow(const isa::Warp& warp) {
    warp_ = &warp;
    on_warp(warp);
  }
  bool stops_at(const isa::Instruction& in) const {
    if (!may_stop_[in.index]) [[likely]]
      return false;
    const isa::LaneMask lanes = warp_->active & warp_->test(in.guard);
    return in.flow == isa::Flow::Exit ? lanes == warp_->convergence.live : lanes && !passes_barrier;
  }

  template <class Simd>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    RunCounter::on_step<Simd>(step, effects);
    if (!step.executed || !is_noted(step.instruction)) return;
    for (const std::uint32_t lane : isa::each_lane(effects.global.lanes))
      touched_->add(effects.global.address(lane), effects.global.address(lane));
  }
  void on_repeat(const isa::Instruction& in, const exec::AccessPattern& pattern) {
    RunCounter::on_repeat(in, pattern);
    note(in, pattern);
  }
  // A jump must end at the same place whatever has been compiled.
  exec::TraceLimits trace_limits() const {
    return {.ends_between = [this](const isa::Instruction& last, const isa::Instruction& next) {
      return last.flow != isa::Flow::Next && !loops_.stays_within_one(last.index, next.index);
    }};
  }
  void on_trace(const exec::Trace& trace, const exec::Trace::Exit& exit, const isa::Warp&, const exec::TraceFrame&) {
    if (!touched_->has_room()) return;
    for (const exec::Trace::Event& event : trace.events_before(exit)) {
      if (event.pattern) note(*event.instruction, *event.pattern);
    }
  }
  void begin_jump(TouchedLines& lines) {
    touched_ = &lines;
    last_wide_sector_ = 0;
  }

  bool passes_barrier = false;

 private:
  void note(const isa::Instruction& in, const exec::AccessPattern& pattern) {
    if (!is_noted(in)) return;
    const std::uint64_t first = pattern.last_lowest, last = first + pattern.span - 1;
    if (first / kLineBytes == last / kLineBytes) return touched_->add(first, last);
    // Threads that walk along rows of their own stay in their sectors for a while.
    if (std::exchange(last_wide_sector_, first / kSectorBytes) == first / kSectorBytes) return;
    for (std::uint32_t lane = 0; lane < isa::kWarpSize; ++lane)
      touched_->add(first + pattern.offsets[lane], first + pattern.offsets[lane]);
  }
  bool is_noted(const isa::Instruction& in) const {
    const bool is_load = in.memory.space == isa::Space::Global && in.memory.op == isa::MemoryOp::Load;
    return (is_load || in.memory.space == isa::Space::GlobalToShared) && touched_->has_room();
  }

  const Loops& loops_;
  TouchedLines* touched_ = nullptr;
  std::uint64_t last_wide_sector_ = 0;
  std::vector<std::uint8_t> may_stop_;  // by Instruction::index
  const isa::Warp* warp_ = nullptr;
};

bool is_whole_at_barrier(const isa::Warp& warp) {
  return warp.status == isa::WarpStatus::Ready && warp.next->flow == isa::Flow::Barrier &&
         (warp.active & warp.test(warp.next->guard)) == warp.convergence.live;
}

}  // namespace

struct LapRunner::State {
  State(const exec::Launch& of, const ProgramTiming& program, const Loops& its_loops)
      : launch(of),
        loops(its_loops),
        runner(of, of, program, its_loops),
        run_until(isa::compiled_for<State, bool, State&, isa::Warp&, std::uint64_t>(of.program().target)) {}

  // To the first end of a lap of its own after `runner.steps` has reached `until`, or to a barrier that the whole warp
  // is about to wait at. False if it stopped anywhere else.
  template <class Simd>
  static bool run(State& self, isa::Warp& warp, std::uint64_t until) {
    while (!self.launch.interrupted()) {
      self.runner.observer.follow(warp);
      for (self.runner.laps_left = exec::kLapsInATurn; self.runner.laps_left > 0;) {
        const isa::Instruction* last = self.runner.execute_runs<Simd>(warp);
        if (!last) return is_whole_at_barrier(warp);
        if (self.runner.observer.passes_barrier) return true;
        if (warp.status != isa::WarpStatus::Ready || self.loops.has_left(*self.loop, warp)) return false;
        if (self.runner.steps >= until && self.loops.lap_ended_by(*last, warp) == Lap::OfWarp) return true;
      }
    }
    return false;
  }

  bool advance(isa::Warp& warp, std::uint64_t until) {
    if (fault) return false;
    try {
      return run_until(*this, warp, until);
    } catch (isa::Fault& raised) {
      fault = exec::locate(std::move(raised), warp);
      return false;
    }
  }

  bool advance_all(exec::Block& block) {
    bool all = true;
    for (isa::Warp& warp : block.warps()) all &= warp.status == isa::WarpStatus::Exited || advance(warp, ~0ULL);
    return all;
  }

  const exec::Launch& launch;
  const Loops& loops;
  const Loops::Loop* loop = nullptr;
  exec::WarpRunner<StoppingCounter> runner;
  bool (*run_until)(State&, isa::Warp&, std::uint64_t);
  std::optional<exec::KernelFault> fault;
};

LapRunner::LapRunner(const exec::Launch& launch, const ProgramTiming& program, const Loops& loops)
    : state_(std::make_unique<State>(launch, program, loops)) {}
LapRunner::~LapRunner() = default;

std::uint64_t LapRunner::run_warp(isa::Warp& warp, std::uint64_t steps, TouchedLines& touched) {
  state_->runner.steps = 0;
  state_->runner.observer.begin_jump(touched);
  state_->loop = state_->loops.around(warp.next->index);
  if (state_->loop) state_->advance(warp, steps);
  return state_->runner.steps;
}

// The timing model counts arrivals, so a barrier is passed by all warps or by none.
std::uint64_t LapRunner::run_block(exec::Block& block, std::uint64_t steps, TouchedLines& touched) {
  State& state = *state_;
  state.runner.steps = 0;
  state.runner.observer.begin_jump(touched);
  const auto live = std::ranges::find(block.warps(), isa::WarpStatus::Ready, &isa::Warp::status);
  state.loop = state.loops.around(live->next->index);
  for (bool is_done = false; state.loop && !is_done && state.advance_all(block);) {
    is_done = state.runner.steps >= steps && state.loops.is_last_barrier(*live->next);
    state.runner.observer.passes_barrier = true;
    state.advance_all(block);
    state.runner.observer.passes_barrier = false;
  }
  return state.runner.steps;
}

std::optional<exec::KernelFault> LapRunner::take_fault() { return std::exchange(state_->fault, std::nullopt); }

count::LaunchCounts LapRunner::take_counts() { return state_->runner.observer.take(); }

}  // namespace warpgrind::timing
