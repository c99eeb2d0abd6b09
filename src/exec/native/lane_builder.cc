#ifdef __x86_64__
#include "exec/native/lane_builder.h"

#include <algorithm>
#include <bit>

namespace warpgrind::exec {
namespace {

using isa::i32;
using isa::u32;
using enum LaneOp;

bool commutes(LaneOp op) { return op != Subtract && op != AndNot && op != Greater && !is_shift(op); }

// The result, if one constant decides it.
std::optional<Value> fold(LaneOp op, const Value& a, const Value& b) {
  const bool zero_is_neutral = op == Add || op == Subtract || op == Or || op == Xor || is_shift(op);
  const bool zero_absorbs =
      op == And || op == AndNot || op == Multiply || op == MultiplyHigh || op == MultiplyHighUnsigned;
  if ((b.is(0) && zero_is_neutral) || (b.is(~0U) && op == And) || (a.is(0) && is_shift(op))) return a;
  if ((b.is(0) && zero_absorbs) || (b.is(~0U) && op == Or) || (a.is(0) && op == AndNot)) return b;
  if (a.is(~0U) && op == AndNot) return 0;
  return std::nullopt;
}

}  // namespace

u32 evaluate(LaneOp op, u32 a, u32 b) {
  const auto x = static_cast<i32>(a), y = static_cast<i32>(b);
  switch (op) {
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case And: return a & b;
    case AndNot: return ~a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case Equal: return a == b ? ~0U : 0;
    case Greater: return x > y ? ~0U : 0;
    case Min: return std::min(x, y);
    case Max: return std::max(x, y);
    case ShiftLeft: return b < 32 ? a << b : 0;
    case ShiftRight: return b < 32 ? a >> b : 0;
    case ShiftRightSigned: return x >> std::min(b, 31U);
    case MultiplyHigh: return isa::i64{x} * y >> 32;
    default: return isa::u64{a} * b >> 32;
  }
}

Value LaneBuilder::apply(LaneOp op, const Value& a, const Value& b) {
  if (a.is_constant() && b.is_constant() && op < FloatAdd) return evaluate(op, a.constant, b.constant);
  if (a.is_constant() && !b.is_constant() && commutes(op)) return apply(op, b, a);
  if (const std::optional<Value> folded = fold(op, a, b)) return *folded;
  if (b.is_constant() && std::has_single_bit(b.constant) && b.constant < INT32_MAX) {
    const u32 power = std::countr_zero(b.constant);
    if (op == Multiply) return apply(ShiftLeft, a, power);
    if (op == MultiplyHigh) return apply(ShiftRightSigned, a, 32 - power);
    if (op == MultiplyHighUnsigned) return apply(ShiftRight, a, 32 - power);
  }
  return compute(op, a, b);
}

Value LaneBuilder::select(const Value& condition, const Value& if_true, const Value& if_false) {
  if (condition.is_constant()) return condition.constant ? if_true : if_false;
  return choose(condition, if_true, if_false);
}

}  // namespace warpgrind::exec
#endif
