// A Counter for drivers that execute whole runs of instructions: a run costs it one addition, whatever its length.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "count/counter.h"
#include "exec/untimed_driver.h"

namespace warpgrind::count {

class RunCounter : private Counter {
 public:
  explicit RunCounter(const exec::Launch& launch);

  using Counter::last_shared_wavefronts;
  using Counter::on_block;
  void on_warp(const isa::Warp& warp) {
    const std::uint32_t subpartition = subpartition_of(warp);
    sheet_ = &sheets_[subpartition % sheets_.size()];
    if (sheet_->subpartition != subpartition || ++sheet_->turns == kTurnsOnASheet) [[unlikely]] {
      reassign(*sheet_, subpartition);
    }
    sums_ = sheet_->sums.data();
    begun_ = sheet_->begun.data();
  }

  void on_run(const isa::Instruction& first, isa::LaneMask active) {
    sums_[first.index].runs += pass_of(active);
    begun_[first.index / kChunk] = Begun::Yes;
  }
  // The run did not get to `next`.
  void on_stop(const isa::Instruction& next, isa::LaneMask active) { sums_[next.index].runs -= pass_of(active); }
  // For a step that is part of no run. It needs no `on_warp`.
  template <class Simd>
  void on_lone_step(const isa::Warp& warp, const isa::Step& step, const isa::Effects& effects) {
    Counter::on_warp(warp);
    Counter::on_step<Simd>(step, effects);
  }

  // For the steps that are not uneventful.
  template <class Simd>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    const isa::Instruction& instruction = step.instruction;
    on_guard(instruction, step.active, step.executed);
    if (!step.executed) return;
    if (RememberedCosts::has_one_space(instruction.memory)) {
      const AccessCost cost = costs_.of<Simd>(instruction, effects);
      sums_[instruction.index].add(cost, 1);
      last_shared_wavefronts_ = cost.actual;
    } else if (is_irregular(instruction, effects)) {
      select(sheet_->subpartition);
      on_irregular(instruction, effects);
    }
  }

  static exec::TraceLimits trace_limits() { return {.counts_suffice = true}; }
  exec::Trace::Counter* counters_of(const exec::Trace& trace) {
    if (trace.number >= sheet_->counters_by_trace.size() || !sheet_->counters_by_trace[trace.number]) [[unlikely]] {
      list(*sheet_, trace);
    }
    return sheet_->counters_by_trace[trace.number];
  }

  void on_pattern(const isa::Instruction& instruction, const isa::Access& access);
  void on_repeat(const isa::Instruction& instruction, const exec::AccessPattern&) {
    ++sums_[instruction.index].repeats;
  }
  AccessCost repeated_cost(const isa::Instruction& instruction) const { return pattern_costs_[instruction.index]; }

  LaunchCounts take();

 private:
  struct alignas(32) Sums {
    std::uint64_t runs = 0;  // that start here, with their threads in the upper half
    std::uint32_t issues_off = 0, threads_off = 0;
    std::uint32_t actual = 0, ideal = 0, in_l1 = 0;
    std::uint32_t repeats = 0;  // whose costs are not yet in those three

    void add(AccessCost cost, std::uint32_t times) {
      actual += times * cost.actual;
      ideal += times * cost.ideal;
      in_l1 += times * cost.in_l1;
    }
  };
  // A step adds at most 128 to a sum, so these cannot overflow.
  static constexpr std::uint32_t kTurnsOnASheet = (1U << 31) / 128 / (exec::kLapsInATurn + 1);

  // So that a few runs of a long program are quick to transfer.
  static constexpr std::size_t kChunk = 16;
  enum class Begun : std::uint8_t { No, Yes };

  // One sub-partition's sums, by Instruction::index. The driver mostly stays on one SM for several blocks.
  struct Sheet {
    std::uint32_t subpartition = ~0U, turns = 0;
    std::vector<Sums> sums;
    std::vector<Begun> begun;  // whether a run began in each chunk of instructions
    // The traces that have run, and what they have counted.
    std::vector<const exec::Trace*> traces;
    std::vector<std::vector<exec::Trace::Counter>> storage;  // by Trace::number
    std::vector<exec::Trace::Counter*> counters_by_trace;    // null unless it is listed
  };

  // What a pass through one of a trace's exits adds to a column of its sub-partition's counts.
  struct Term {
    std::uint32_t column, per_pass, per_thread;
  };
  struct Sum {
    std::uint64_t times = 0, threads = 0;
  };
  struct KnownTrace {
    const exec::Trace* trace = nullptr;
    std::vector<std::vector<Term>> terms;  // by exit, once it has been taken
    std::vector<Sum> passes;               // by exit, as far as the instructions' own tallies lack them
  };

  static std::uint64_t pass_of(isa::LaneMask active) { return std::uint64_t{1} * std::popcount(active) << 32 | 1; }
  void on_guard(const isa::Instruction& instruction, isa::LaneMask active, isa::LaneMask executed) {
    if (executed == active) return;
    sums_[instruction.index].threads_off += std::popcount(active & ~executed);
    sums_[instruction.index].issues_off += executed == 0;
  }
  void reassign(Sheet& sheet, std::uint32_t subpartition);
  void transfer(Sheet& sheet);
  std::size_t transfer_from(Sheet& sheet, std::size_t first);

  // run_counter_traces.cc
  void list(Sheet& sheet, const exec::Trace& trace);
  void transfer_traces(Sheet& sheet);
  void transfer_guards(const exec::Trace& trace, std::span<const exec::Trace::Counter> counters);
  void add_passes(const exec::Trace& trace, std::size_t exit, Sum sum,
                  const std::function<Tallies(const isa::Instruction&)>& to);
  std::vector<Term> terms_of(const exec::Trace& trace, std::size_t exit);
  void settle(KnownTrace& known);

  std::span<const isa::Instruction> instructions_;
  std::array<Sheet, 4> sheets_;
  Sheet* sheet_ = nullptr;
  Sums* sums_ = nullptr;
  Begun* begun_ = nullptr;
  std::vector<AccessCost> pattern_costs_;  // by Instruction::index
  std::vector<KnownTrace> traces_;         // by Trace::number
  std::multimap<const isa::Instruction*, std::uint32_t> traces_by_repeat_;
};

}  // namespace warpgrind::count
