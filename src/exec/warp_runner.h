// Executes a warp's instructions in the quickest way that each allows, and tells an observer what they did.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "exec/hot_code.h"
#include "exec/launch.h"

namespace warpgrind::exec {

// For observers that have no use for what traces count.
class UnreadCounters {
 public:
  Trace::Counter* counters_of(const Trace& trace) {
    if (counters_.size() < trace.counter_count()) [[unlikely]] {
      counters_.resize(trace.counter_count());
    }
    return counters_.data();
  }

 private:
  std::vector<Trace::Counter> counters_;
};

// The observer gets `on_step<Simd>(step, effects)` after each step, and `before_step()`, if it has that, before.
//
// An observer with `on_run(first, active)` is spared the uneventful steps. A run is the instructions from `first` up to
// the next one that may change the flow, or up to an `on_stop(instruction, active)`. All have the same active lanes.
// After `on_pattern(instruction, access)` it gets `on_repeat(instruction, pattern)` for accesses that cost the same as
// that one, which may be of an earlier launch.
//
// What a trace executes is in no run. The observer gives it `counters_of(trace)`, and may have
// `on_trace(trace, exit, warp, frame)`. Its `trace_limits()` say where one ends.
//
// An observer with `stops_at(instruction)` stops the warp there. It is not asked within a trace.
//
// Work that a step starts completes at once, unless the observer has `on_work(effects)`.
template <class Observer>
class WarpRunner : public TraceFrame {
 public:
  template <class... Args>
  explicit WarpRunner(const Launch& launch, Args&&... args)
      : observer(std::forward<Args>(args)...), hot_(hot_code(launch)) {
    effects = &effects_;
    if constexpr (kByRuns) {
      for (const isa::Instruction* in : hot_->accesses.learnt()) observer.on_pattern(*in, hot_->accesses.sample(*in));
    }
  }
  WarpRunner(const WarpRunner&) = delete;
  WarpRunner& operator=(const WarpRunner&) = delete;
  ~WarpRunner() {
    if (hot_) keep_hot_code(std::move(hot_));
  }

  // Executes a Ready warp up to an instruction that may change the flow, and perhaps past some, but not past the end of
  // its last lap. Returns that instruction, or null if the observer stopped it. Throws Fault.
  template <class Simd>
  const isa::Instruction* execute_runs(isa::Warp& warp) {
    for (bool is_in_run = false;;) {
      if constexpr (kByRuns) {
        if (const isa::Instruction* last = compute(warp, is_in_run)) return last;
      }
      if constexpr (kStops) {
        if (observer.stops_at(*warp.next)) return end_run(warp, is_in_run), nullptr;
      }
      begin_run(warp, is_in_run);
      ++steps;
      if constexpr (requires { observer.before_step(); }) observer.before_step();
      const isa::Step step = isa::step(warp, effects_);
      observer.template on_step<Simd>(step, effects_);
      if (kByRuns && step.instruction.guard.index != isa::Predicate::kTrue) hot_->native.note(step);
      if (step.instruction.facts.starts_work && step.executed) [[unlikely]] {
        take_work(warp);
      }
      if (step.instruction.flow != isa::Flow::Next) {
        laps_left -= warp.next <= &step.instruction;
        return &step.instruction;
      }
      if constexpr (kByRuns) {
        if (step.executed == isa::kAllLanes && hot_->accesses.learn(step.instruction, effects_))
          observer.on_pattern(step.instruction, hot_->accesses.sample(step.instruction));
      }
    }
  }

  // For a Waiting warp, as isa::resume.
  bool resume(isa::Warp& warp) {
    const bool is_over = isa::resume(warp, effects_);
    if constexpr (requires { observer.on_resume(warp, effects_); }) observer.on_resume(warp, effects_);
    return is_over;
  }

  // How long the run that has just ended asked to sleep.
  std::uint32_t take_sleep_nanoseconds() { return std::exchange(effects_.sleep_nanoseconds, 0); }

  Observer observer;

 private:
  static constexpr bool kByRuns = requires(Observer o, isa::Instruction in) { o.on_run(in, 0); };
  static constexpr bool kStops = requires(Observer o, isa::Instruction in) { o.stops_at(in); };

  std::unique_ptr<HotCode> hot_code(const Launch& launch) const {
    if constexpr (kByRuns) return take_hot_code(launch.constants(), observer.trace_limits());
    return nullptr;
  }

  [[gnu::noinline]] void take_work(isa::Warp& warp) {
    if constexpr (requires { observer.on_work(effects_); }) {
      observer.on_work(effects_);
    } else {
      isa::complete(effects_.work, *warp.block);
    }
  }

  void begin_run(const isa::Warp& warp, bool& is_in_run) {
    if constexpr (kByRuns) {
      if (!std::exchange(is_in_run, true)) observer.on_run(*warp.next, warp.active);
    }
  }
  void end_run(const isa::Warp& warp, bool& is_in_run) {
    if (std::exchange(is_in_run, false)) observer.on_stop(*warp.next, warp.active);
  }

  // Executes instructions for as long as there is a quicker way than `step`. Returns the last, if it may change the
  // flow.
  const isa::Instruction* compute(isa::Warp& warp, bool& is_in_run) {
    using Reason = Trace::Exit::Reason;
    for (bool may_be_affine = true;;) {
      if constexpr (kStops) {
        if (observer.stops_at(*warp.next)) return nullptr;
      }
      const Trace* trace = hot_->native.at(warp, std::exchange(may_be_affine, true));
      if (!trace) {
        begin_run(warp, is_in_run);
        if (interpret(warp)) continue;
        return nullptr;
      }
      end_run(warp, is_in_run);
      const Trace::Exit& exit = trace->exits[trace->execute(warp, *this, observer.counters_of(*trace))];
      steps += exit.steps;
      warp.next = exit.next;
      if constexpr (requires { observer.on_trace(*trace, exit, warp, *this); })
        observer.on_trace(*trace, exit, warp, *this);
      if (exit.reason == Reason::EndOfRun) return exit.last;
      if (exit.reason == Reason::NeedsStep) return nullptr;
      may_be_affine = exit.reason != Reason::NotAffine;
    }
  }

  // False if it takes a `step`.
  bool interpret(isa::Warp& warp) {
    const isa::Instruction& next = *warp.next;
    if (next.uneventful) {
      ++warp.next;
      next.handler(warp, next, warp.active | static_cast<isa::LaneMask>(next.widen), effects_);
    } else {
      AccessPattern* pattern = hot_->accesses.pattern(next);
      if (!pattern || (warp.active & warp.test(next.guard)) != isa::kAllLanes || !pattern->repeat_for(warp, next))
        return false;
      ++warp.next;
      observer.on_repeat(next, *pattern);
      hot_->native.note({next, isa::kAllLanes, isa::kAllLanes});
    }
    return ++steps, true;
  }

  std::unique_ptr<HotCode> hot_;  // null for an observer that sees every step
  isa::Effects effects_;
};

}  // namespace warpgrind::exec
