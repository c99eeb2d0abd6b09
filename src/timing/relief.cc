#include "timing/relief.h"

#include <algorithm>
#include <cmath>

#include "timing/memory/footprint.h"
#include "timing/sm/instruction_timing.h"

namespace warpgrind::timing {
namespace {

using isa::Flow;

bool is_arithmetic(const InstructionTiming& timing) { return timing.route <= Route::Scoreboarded; }

// Others may be waiting for what the rest do.
bool can_be_left_out(const isa::Instruction& in, const InstructionTiming& timing) {
  const bool waits_for_nobody = in.flow == Flow::Barrier && in.guard.index == isa::Predicate::kTrue && in.guard.flip;
  if (in.flow >= Flow::Barrier) return waits_for_nobody;
  return timing.route < Route::Mbarrier && timing.route != Route::CommitCopies && !timing.count_mask && !in.polls;
}

void thin_out(const isa::Instruction& in, float kept, InstructionTiming& timing) {
  if (kept >= 1 || !can_be_left_out(in, timing)) return;
  // An instruction that is ordered among the SMs must wait for its turn, and so must issue.
  if (!timing.ordered) timing.skipped = std::lround((1 - std::max(kept, 0.0F)) * InstructionTiming::kAlwaysSkipped);
  if (kept > 0 || in.flow != Flow::Next) return;
  timing.port = Port::None;
  timing.route = Route::Plain;
  timing.record = Record::None;
  timing.ticks = timing.latency = 0;
  timing.control.stall = timing.issue_slots = 1;
}

void hide_latency(const isa::Instruction& in, ProgramTiming& timings) {
  InstructionTiming& timing = timings.instructions[in.index];
  timing.count_mask = 0;
  if (timing.route == Route::CommitCopies || timing.route >= Route::Barrier) return;
  timing.control.write_scoreboard = isa::Control::kNoScoreboard;
  if (is_arithmetic(timing)) timing.control.stall = std::min<std::uint8_t>(timing.control.stall, 1);
  if (!timings.registers.empty()) timings.registers[in.index].writes.clear();
}

void end_contention(InstructionTiming& timing) {
  if (!is_atomic(timing.memory)) return;
  timing.memory.op = timing.memory.op == isa::MemoryOp::Atomic ? isa::MemoryOp::Load : isa::MemoryOp::Store;
  timing.memory.coherent = timing.memory.bypasses_l1 = false;
  timing.conflict_free = true;
}

void narrow_to_fp32(const gpu::GpuSpec& gpu, InstructionTiming& timing) {
  const std::uint32_t heavy = pipe_lanes(gpu, gpu::Pipe::FmaHeavy);
  timing.port = gpu.units.fp32_lanes > heavy ? Port::EitherFma : Port::Heavy;
  timing.ticks = isa::kWarpSize * kPipeTicksPerCycle * gpu.sm.subpartitions / heavy;
  timing.latency = gpu.timing.latency.arithmetic;
  timing.control.stall = std::min<std::uint32_t>(timing.control.stall, timing.latency);
  // The stall count spaces FP64 instructions by their pipe's interval as well.
  if (timing.control.stall == 2) timing.control.stall = 1;
  for (BankUses& uses : timing.bank_uses) {
    for (std::uint8_t& reads : uses.reads) reads /= 2;
    uses = {uses.reads, uses.reads, static_cast<int>(gpu.timing.issue.register_read_cycles)};
  }
}

}  // namespace

void relieve(const gpu::GpuSpec& gpu, const isa::Program& program, std::span<const Relief> reliefs,
             ProgramTiming& timings) {
  for (std::size_t index = 0; index < reliefs.size(); ++index) {
    const Relief& relief = reliefs[index];
    const isa::Instruction& in = program.instructions[index];
    InstructionTiming& timing = timings.instructions[index];
    if (relief == Relief{} || program.refusal(in)) continue;
    timing.coalesced = relief.coalesced;
    timing.conflict_free = relief.conflict_free;
    if (relief.uncontended) end_contention(timing);
    const bool narrows = relief.as_fp32 && in.pipe == gpu::Pipe::Fp64;
    if (timing.route == Route::SharedFp64 && (narrows || relief.no_pipe)) timing.route = Route::Scoreboarded;
    if (narrows) narrow_to_fp32(gpu, timing);
    if (relief.no_pipe && is_arithmetic(timing)) {
      timing.port = Port::None;
      timing.ticks = 0;
      timing.issue_slots = 1;
    }
    if (relief.no_latency) hide_latency(in, timings);
    thin_out(in, relief.kept, timing);
    timings.has_skips |= timing.skipped != 0;
  }
}

}  // namespace warpgrind::timing
