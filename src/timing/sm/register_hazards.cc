#include "timing/sm/register_hazards.h"

namespace warpgrind::timing {

RegisterUse register_use(const isa::Program& program, const isa::Instruction& instruction) {
  const auto add_span = [](std::vector<std::uint16_t>& to, isa::RegisterSpan span) {
    for (unsigned i = 0; i < span.count; ++i) to.push_back(span.first + i);
  };
  const auto add_row = [](std::vector<std::uint16_t>& to, isa::Operand operand) {
    if (operand.file == isa::File::Warp) to.push_back(operand.row);
  };
  const auto add_predicate = [&](std::vector<std::uint16_t>& to, isa::Predicate predicate) {
    const bool real = predicate.index != isa::Predicate::kDiscard && !predicate.is_constant();
    if (real) to.push_back(program.warp_rows + predicate.index);
  };

  RegisterUse use;
  for (const isa::RegisterSpan span : instruction.writes) add_span(use.writes, span);
  for (const isa::Predicate predicate : instruction.dst_predicate) add_predicate(use.writes, predicate);
  use.needs = use.writes;
  // Spans name only general registers. A uniform instruction's result is known by its row.
  if (use.writes.empty() && instruction.pipe == gpu::Pipe::Uniform) add_row(use.writes, instruction.dst[0]);
  for (const isa::RegisterSpan span : instruction.reads) add_span(use.needs, span);
  for (const isa::Operand operand : instruction.src) add_row(use.needs, operand);
  for (const isa::Predicate predicate : instruction.src_predicate) add_predicate(use.needs, predicate);
  add_predicate(use.needs, instruction.guard);
  return use;
}

}  // namespace warpgrind::timing
