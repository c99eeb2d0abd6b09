#include "timing/sm/timely_instructions.h"

#include "timing/sm/mnemonic.h"

namespace warpgrind::timing {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Space;

bool reaches_shared(const Instruction& in) {
  const Space space = in.memory.space;
  return space == Space::Shared || space == Space::Generic || space == Space::GlobalToShared;
}

// SASS does not mark volatile accesses to shared memory. But ptxas puts a YIELD in a loop that may wait through them.
bool lets_warps_talk(const Instruction& in, const Mnemonic& mnemonic) {
  const bool has_result = in.writes[0].count || in.dst_predicate[0].index != isa::Predicate::kDiscard;
  return (in.polls && in.flow != Flow::Next) || mnemonic.is("SYNCS") ||
         (reaches_shared(in) && in.memory.op == isa::MemoryOp::Atomic && has_result);
}

// The driver's own functions, such as printf, are reached by absolute calls.
bool lets_blocks_talk(const Instruction& in, const Mnemonic& mnemonic) {
  const Space space = in.memory.space;
  return (in.memory.coherent && space != Space::None && space != Space::Shared && space != Space::Local) ||
         (mnemonic.is("CALL") && mnemonic.has("ABS"));
}

// Whether memory ends up the same in whichever order the two come.
bool commute(const Instruction& in, const Mnemonic& mnemonic, const Instruction& first) {
  const isa::MemoryUse& use = in.memory;
  return use.space == Space::Global && use.op == isa::MemoryOp::Reduction && !use.floating && !mnemonic.has("INC") &&
         !mnemonic.has("DEC") && in.mode == first.mode && use.bytes == first.memory.bytes;
}

bool waits_for_whole_block(const isa::Program& program, const Instruction& in, const Mnemonic& mnemonic) {
  const auto is_zero = [&](isa::Operand operand) {
    const isa::LaunchRow* row = operand.file == isa::File::Launch ? &program.launch_rows[operand.row] : nullptr;
    return row && row->bank == isa::LaunchRow::kImmediate && row->value == 0;
  };
  return !mnemonic.has("ARV") && is_zero(in.src[0]) && is_zero(in.src[1]);
}

}  // namespace

void mark_timely_instructions(const isa::Program& program, ProgramTiming& timings) {
  bool warps_talk = false, order_matters = false, has_barriers = false, has_named_barriers = false;
  const Instruction* first_to_talk = nullptr;
  for (const Instruction& in : program.instructions) {
    if (in.uneventful) continue;
    const Mnemonic mnemonic(program.line(in).text);
    warps_talk |= lets_warps_talk(in, mnemonic);
    has_barriers |= in.flow == Flow::Barrier;
    has_named_barriers |= in.flow == Flow::Barrier && !waits_for_whole_block(program, in, mnemonic);
    if (!lets_blocks_talk(in, mnemonic)) continue;
    timings.instructions[in.index].ordered = true;
    if (!first_to_talk) first_to_talk = &in;
    order_matters |= !commute(in, mnemonic, *first_to_talk);
  }
  timings.crosses_barriers = has_barriers && !has_named_barriers && !warps_talk;
  for (const Instruction& in : program.instructions) {
    InstructionTiming& timing = timings.instructions[in.index];
    const bool moves_barriers = has_barriers && (in.flow == Flow::Barrier || in.flow == Flow::Exit);
    timing.ordered &= order_matters;
    timing.at_issue = timing.ordered || in.polls || (moves_barriers && !timings.crosses_barriers) ||
                      (warps_talk && reaches_shared(in)) || timing.route == Route::Match || program.refusal(in);
  }
}

}  // namespace warpgrind::timing
