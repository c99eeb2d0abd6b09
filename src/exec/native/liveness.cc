#ifdef __x86_64__
#include "exec/native/liveness.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/rounding.h"
#include "exec/native/recipes.h"

namespace warpgrind::exec {
namespace {

using gpu::Pipe;
using isa::Instruction;
using isa::Op;
using isa::Predicate;
using Bits = std::span<std::uint64_t>;

// What is sure of an instruction: nothing, that it reads only its own lanes' operands, or also that it replaces its
// results whole.
enum class Known : std::uint8_t { Nothing, Reads, Writes };

Known what_is_known(const Instruction& in, const isa::Program& program) {
  if (recipe_for(in, program)) return Known::Writes;
  if (program.refusal(in) || in.facts.starts_work || in.facts.op_class == isa::OpClass::InterThread)
    return Known::Nothing;
  switch (in.facts.op) {
    case Op::Access:
      return in.memory.op == isa::MemoryOp::Load && in.pipe == Pipe::Lsu ? Known::Writes
             : in.pipe == Pipe::Lsu                                      ? Known::Reads
                                                                         : Known::Nothing;
    case Op::ConstantLoad:
    case Op::ReadSpecial:
    case Op::Branch:
    case Op::Exit:
    case Op::Join:
    case Op::BlockBarrier: return Known::Reads;
    case Op::PackPredicates: return Known::Nothing;
    default: break;
  }
  const bool is_arithmetic = (in.pipe >= Pipe::Alu && in.pipe <= Pipe::Xu) || in.pipe == Pipe::Uniform;
  return is_arithmetic && in.flow == isa::Flow::Next ? Known::Reads : Known::Nothing;
}

void mark(Bits bits, std::uint32_t bit, bool is_live) {
  bits[bit / 64] = (bits[bit / 64] & ~(1ULL << bit % 64)) | std::uint64_t{is_live} << bit % 64;
}

void mark(Bits bits, isa::Operand operand, bool is_live) {
  for (std::uint32_t word = 0; operand.file == isa::File::Warp && word < operand.words; ++word)
    mark(bits, Predicate::kCount + operand.row + word, is_live);
}

// From what is live after the instruction.
void step_back(const Instruction& in, Known known, Bits bits) {
  if (known == Known::Nothing) return void(std::ranges::fill(bits, ~std::uint64_t{0}));
  if (known == Known::Reads || in.guard.always_holds()) {
    for (const isa::Operand result : in.dst) mark(bits, result, known == Known::Reads);
    for (const Predicate result : in.dst_predicate) mark(bits, result.index, known == Known::Reads);
  }
  for (const isa::Operand source : in.src) mark(bits, source, true);
  for (const Predicate source : in.src_predicate) mark(bits, source.index, true);
  mark(bits, in.guard.index, true);
}

}  // namespace

Liveness::Liveness(const isa::Program& program)
    : words_(divide_up<std::size_t>(Predicate::kCount + program.warp_rows, 64)),
      live_(words_ * (program.instructions.size() + 1)) {
  std::vector<Known> known;
  for (const Instruction& in : program.instructions) known.push_back(what_is_known(in, program));
  const auto before = [&](std::size_t index) { return Bits(&live_[index * words_], words_); };
  std::vector<std::uint64_t> bits(words_);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (std::size_t index = known.size(); index-- > 0;) {
      const Instruction& in = program.instructions[index];
      const bool jumps = in.facts.op == Op::Branch;
      const bool leaves = (jumps || in.facts.op == Op::Exit) && in.is_unconditional();
      for (std::size_t word = 0; word < words_; ++word)
        bits[word] = (leaves ? 0 : before(index + 1)[word]) | (jumps ? before(index + in.offset)[word] : 0);
      step_back(in, known[index], bits);
      has_changed |= !std::ranges::equal(bits, before(index));
      std::ranges::copy(bits, before(index).begin());
    }
  }
}

}  // namespace warpgrind::exec
#endif
