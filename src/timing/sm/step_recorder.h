// Counts the steps that a host thread executes for the timing model, and writes their log.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "count/run_counter.h"
#include "timing/memory/footprint.h"
#include "timing/sm/instruction_timing.h"
#include "timing/sm/step_log.h"

namespace warpgrind::timing {

// An observer for exec::WarpRunner.
class StepRecorder {
 public:
  StepRecorder(const exec::Launch& launch, const ProgramTiming& program);

  // With what a warp has not yet read. It is long enough to be worth bringing its registers into the host's cache.
  static constexpr std::size_t kFullBytes = 1024;

  // Empties the log, for the steps of a warp that has `unread` bytes from before.
  void begin(const isa::Warp& warp, std::size_t unread = 0) {
    warp_ = &warp;
    extra_operations_ = warp.convergence.extra_operations;
    writer_ = LogWriter(buffer_.get());
    full_at_ = buffer_.get() + (kFullBytes - unread);
  }
  std::span<const std::byte> log() const { return {buffer_.get(), writer_.position()}; }
  bool is_full() const { return writer_.position() >= full_at_; }
  // After the counter has had the step.
  void record(const isa::Step& step, const isa::Effects& effects) {
    const Record kind = timing_of(step.instruction).record;
    if (kind == Record::Branch) return record_branch(step);
    if (kind == Record::Control) return record_control(step, effects);
    if (kind != Record::None) record_work(kind, step, effects);
  }

  // How far a warp runs ahead must not depend on what has been compiled. So it may stop only where it enters another
  // section of the program or goes back, and traces end there.
  static constexpr std::uint32_t kSection = 64;
  static bool leaves_section(const isa::Instruction& last, const isa::Instruction& next) {
    return &next <= &last || next.index / kSection != last.index / kSection;
  }
  bool stops_at(const isa::Instruction& instruction) const {
    return timing_of(instruction).at_issue || (instruction.index % kSection == 0 && is_full());
  }
  exec::TraceLimits trace_limits() const;

  void on_run(const isa::Instruction& first, isa::LaneMask active) { counter.on_run(first, active); }
  void on_stop(const isa::Instruction& next, isa::LaneMask active) { counter.on_stop(next, active); }
  template <class Simd>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    counter.on_step<Simd>(step, effects);
    record(step, effects);
  }
  void on_pattern(const isa::Instruction& instruction, const isa::Access& access);
  void on_repeat(const isa::Instruction& instruction, const exec::AccessPattern& pattern) {
    counter.on_repeat(instruction, pattern);
    record_repeat(instruction, pattern);
  }
  exec::Trace::Counter* counters_of(const exec::Trace& trace) { return counter.counters_of(trace); }
  void on_trace(const exec::Trace& trace, const exec::Trace::Exit& exit, const isa::Warp& warp,
                const exec::TraceFrame& frame) {
    for (const exec::Trace::Event& event : trace.events_before(exit)) {
      const isa::Instruction& in = *event.instruction;
      const Record kind = timing_of(in).record;
      if (kind == Record::None) continue;
      const bool executed = warp.active & frame.guards[event.guard];
      if (event.pattern) {
        record_repeat(in, *event.pattern);
      } else if (kind == Record::Branch) {
        writer_.put(BranchRecord{event.next_run->index, event.next_run != &in + 1});
      } else if (kind == Record::Control) {
        writer_.put(ControlRecord{.next = event.next_run->index, .executed = executed});
      } else {
        writer_.put(WorkRecord{.executed = executed});
      }
    }
  }

  count::RunCounter counter;

 private:
  // A pattern's lines, counted from that of its lowest address, when that address is at `phase` in its line.
  struct RepeatedLines {
    std::uint32_t phase = kLineBytes, wavefronts = 0;
    std::vector<Footprint::Line> lines;
  };
  using LinesBySector = std::array<RepeatedLines, kLineBytes / kSectorBytes>;

  const InstructionTiming& timing_of(const isa::Instruction& instruction) const { return timings_[instruction.index]; }
  void record_branch(const isa::Step& step) {
    const bool moved = warp_->next != &step.instruction + 1 || warp_->active != step.active;
    writer_.put(BranchRecord{warp_->next->index, moved});
  }
  void record_control(const isa::Step& step, const isa::Effects& effects);
  void record_work(Record kind, const isa::Step& step, const isa::Effects& effects);
  void record_access(const InstructionTiming& timing, const isa::Effects& effects);
  void record_texture(const isa::TextureAccess& access);
  void record_constants(const isa::Access& access, bool as_one);
  void record_repeat(const isa::Instruction& instruction, const exec::AccessPattern& pattern) {
    const InstructionTiming& timing = timing_of(instruction);
    if (timing.record == Record::None) return;  // an experiment has taken it away
    if (instruction.memory.space == isa::Space::Global) return record_global_repeat(instruction, pattern);
    const count::AccessCost cost = counter.repeated_cost(instruction);
    writer_.put(WorkRecord{.count = timing.conflict_free ? std::min(cost.ideal, cost.actual) : cost.actual});
  }
  void record_global_repeat(const isa::Instruction& instruction, const exec::AccessPattern& pattern);

  const InstructionTiming* timings_;
  std::uint32_t warps_per_sm_;
  std::uint8_t extra_operations_ = 0;  // the warp's, after its last step
  const isa::Warp* warp_ = nullptr;
  std::unique_ptr<std::byte[]> buffer_;
  LogWriter writer_;
  const std::byte* full_at_ = nullptr;
  std::vector<std::unique_ptr<LinesBySector>> repeated_;  // by Instruction::index
};

}  // namespace warpgrind::timing
