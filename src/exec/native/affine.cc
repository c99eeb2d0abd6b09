#ifdef __x86_64__
#include "exec/native/affine.h"

#include <algorithm>
#include <set>

namespace warpgrind::exec {
namespace {

using isa::i32;
using isa::kWarpSize;
using isa::Row;
using isa::u32;
using Node = ScalarProgram::Node;
using enum LaneOp;
constexpr u32 kSign = 1U << 31;

Row distances_in(const Row& row) {
  Row distances;
  for (u32 lane = 0; lane < kWarpSize; ++lane) distances[lane] = row[lane] - row[0];
  return distances;
}

bool are_equal(const Row& a, const Row& b) { return std::ranges::equal(a.lane, b.lane); }

// As indices in a block are, and data is not.
bool is_regular(const Row& row) {
  constexpr std::size_t kMostStrides = 3;
  std::set<u32> strides;
  for (u32 lane = 1; lane < kWarpSize; ++lane) strides.insert(row[lane] - row[lane - 1]);
  return strides.size() <= kMostStrides;
}

std::pair<u32, u32> signed_extremes(const Row& row) {
  const auto [least, most] = std::ranges::minmax(row.lane, {}, [](u32 word) { return static_cast<i32>(word); });
  return {least, most};
}

}  // namespace

bool Affine::is_uniform() const { return are_equal(lanes, {}); }

Affine AffineBuilder::affine(const Value& value) const {
  return value.affine ? values_[*value.affine] : Affine{{.offset = value.constant}};
}

Value AffineBuilder::value_of(const Affine& value) {
  Value result = value.scalar.offset;
  if (value.is_constant()) return result;
  result.affine = values_.size();
  values_.push_back(value);
  return result;
}

Scalar AffineBuilder::node(const Node& wanted, u32 in_sample) {
  const u32 number = std::ranges::find(program_.nodes, wanted) - program_.nodes.begin();
  if (number < program_.nodes.size()) return {number};
  if (number == TraceFrame::kMostScalars) return fail(), Scalar{};
  program_.nodes.push_back(wanted);
  in_sample_.push_back(in_sample);
  return {number};
}

Scalar AffineBuilder::operate(LaneOp op, Scalar a, Scalar b) {
  const u32 result = evaluate(op, in_sample(a), in_sample(b));
  return a.node || b.node ? node({.op = op, .a = a, .b = b}, result) : Scalar{.offset = result};
}

bool AffineBuilder::require_between(const Affine& value, u32 first, u32 last) {
  const auto [least, most] = signed_extremes(value.lanes);
  const ScalarProgram::Limit limit{value.scalar + (least - first), last - first - (most - least)};
  if (most - least > last - first || in_sample(limit.value) > limit.most) return false;
  if (limit.value.node && limit.most != ~0U && !std::ranges::count(program_.limits, limit))
    program_.limits.push_back(limit);
  return true;
}

Value AffineBuilder::read(isa::Operand operand, u32 word) {
  const u32 row = operand.row + word;
  if (operand.file == isa::File::Launch) return constants_.rows[row][0];
  if (const auto found = written_.find({Place::Kind::Row, row}); found != written_.end())
    return found->second ? *found->second : fail();
  const Row& now = sample_.reg(row);
  if (row - constants_.program->first_uniform_row < constants_.program->uniform_rows)
    return value_of({node({Node::Kind::Row, row}, now[0])});
  if (!is_regular(now)) return fail();
  return value_of({node({Node::Kind::Row, row}, now[0]), program_.row_distances[row] = distances_in(now)});
}

Value AffineBuilder::test(isa::Predicate predicate) {
  const u32 flip = predicate.flip ? ~0U : 0;
  if (predicate.is_constant()) return ~flip;
  const auto found = written_.find({Place::Kind::Predicate, predicate.index});
  return found != written_.end() && found->second ? apply(Xor, *found->second, flip) : fail();
}

void AffineBuilder::assign(Place place, const Value& value) {
  written_[place] = value;
  results_.emplace_back(place, affine(value));
}

void AffineBuilder::write(isa::Operand operand, u32 word, const Value& value) {
  assign({Place::Kind::Row, operand.row + word}, value);
}

void AffineBuilder::set(isa::Predicate predicate, const Value& condition) {
  if (predicate.index != isa::Predicate::kDiscard) assign({Place::Kind::Predicate, predicate.index}, condition);
}

void AffineBuilder::forget(const isa::Instruction& instruction) {
  for (const isa::Operand result : instruction.dst) {
    for (u32 word = 0; word < result.words; ++word) written_[{Place::Kind::Row, result.row + word}].reset();
  }
  for (const isa::Predicate result : instruction.dst_predicate)
    written_[{Place::Kind::Predicate, result.index}].reset();
}

Value AffineBuilder::thread_index(int axis) {
  const auto of_warp = [&](std::size_t warp) { return constants_.thread_indices[3 * warp + axis]; };
  const Row own = of_warp(sample_.index), distances = distances_in(own);
  for (std::size_t warp = 0; warp < constants_.block.count() / kWarpSize; ++warp) {
    if (!are_equal(distances_in(of_warp(warp)), distances)) return fail();
  }
  return value_of({node({Node::Kind::ThreadIndex, static_cast<u32>(axis)}, own[0]), distances});
}

Value AffineBuilder::block_index(int axis) {
  const Dim3 index = sample_.block->index;
  return value_of(
      {node({Node::Kind::BlockIndex, static_cast<u32>(axis)}, std::array{index.x, index.y, index.z}[axis])});
}

Value AffineBuilder::compute(LaneOp op, const Value& a, const Value& b) {
  if (op >= FloatAdd || op == Min || op == Max || (is_shift(op) && (!b.is_constant() || b.constant > 32)))
    return fail();
  if (op == Xor && b.is(kSign)) return apply(Add, a, kSign);
  if (op == Xor && b.is(~0U)) return apply(Subtract, ~0U, a);
  if (op == ShiftLeft) return linear(Multiply, affine(a), affine(evaluate(op, 1, b.constant)));
  const Affine x = affine(a), y = affine(b);
  if (op == Add || op == Subtract || (op == Multiply && b.is_constant())) return linear(op, x, y);
  if (x.is_uniform() && y.is_uniform()) return value_of({operate(op, x.scalar, y.scalar)});
  if (op == Greater) return greater(x, y);
  if (op == Equal) return require_between(affine(apply(Subtract, a, b)), 1, ~0U) ? 0 : fail();
  if (!b.is_constant()) return fail();
  constexpr u32 kLeastHighShift = 16;
  if (op == And || (is_shift(op) && b.constant < kLeastHighShift)) return by_bits(op, x, b.constant);
  return op >= ShiftRight ? high_part(op, x, b.constant) : fail();
}

// A product's second factor is constant.
Value AffineBuilder::linear(LaneOp op, const Affine& a, const Affine& b) {
  const Scalar x{a.scalar.node}, y = op == Multiply ? b.scalar : Scalar{b.scalar.node};
  Affine result;
  if (op == Multiply ? x.node.has_value() : y.node.has_value()) {
    result.scalar = op == Add && !x.node ? y : operate(op, x, y);
  } else {
    result.scalar = x;
  }
  result.scalar.offset = evaluate(op, a.scalar.offset, b.scalar.offset);
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    result.lanes[lane] = evaluate(op, a.lanes[lane], op == Multiply ? b.scalar.offset : b.lanes[lane]);
  return value_of(result);
}

// If the scalar leaves the lanes' bits free, each part can be masked or shifted by itself.
Value AffineBuilder::by_bits(LaneOp op, const Affine& a, u32 b) {
  u32 bits = 0;
  for (const u32 distance : a.lanes.lane) bits |= distance;
  if (bits & kSign || !require_between({operate(And, a.scalar, {.offset = bits})}, 0, 0)) return fail();
  Affine result{operate(op, a.scalar, {.offset = b})};
  for (u32 lane = 0; lane < kWarpSize; ++lane) result.lanes[lane] = evaluate(op, a.lanes[lane], b);
  return value_of(result);
}

// What goes into an address's upper word is mostly the same for a whole launch.
Value AffineBuilder::high_part(LaneOp op, const Affine& a, u32 b) {
  if (!is_shift(op)) {
    const u32 most = std::min<isa::u64>(~0U / b, INT32_MAX);
    return b < kSign && require_between(a, 0, most) ? 0 : fail();
  }
  if (op == ShiftRight && b == 32) return 0;
  const u32 low_bits = (1U << std::min(b, 31U)) - 1, first = in_sample(a.scalar) & ~low_bits;
  return require_between(a, first, first | low_bits) ? evaluate(op, first, b) : fail();
}

Value AffineBuilder::greater(const Affine& a, const Affine& b) {
  const u32 outcome = evaluate(Greater, in_sample(a.scalar), in_sample(b.scalar));
  if (a.is_constant() || b.is_constant()) {
    const bool is_first = a.is_constant(), is_above = is_first != (outcome != 0);
    // The other lies wholly on one side of the gap below this.
    const u32 border = is_first ? a.scalar.offset : b.scalar.offset + 1;
    return require_between(is_first ? b : a, is_above ? border : kSign, (is_above ? kSign : border) - 1) ? outcome
                                                                                                         : fail();
  }
  if (!require_between(a, kSign, ~kSign) || !require_between(b, kSign, ~kSign)) return fail();
  if (are_equal(a.lanes, b.lanes)) return value_of({operate(Greater, a.scalar, b.scalar)});
  const auto [least_a, most_a] = signed_extremes(a.lanes);
  const auto [least_b, most_b] = signed_extremes(b.lanes);
  const Scalar surest = outcome ? operate(Greater, a.scalar + least_a, b.scalar + most_b)
                                : operate(Greater, a.scalar + most_a, b.scalar + least_b);
  return require_between({surest}, outcome, outcome) ? outcome : fail();
}

}  // namespace warpgrind::exec
#endif
