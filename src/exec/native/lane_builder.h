// What recipes are written in: operations on a word of each lane.
#pragma once

#include <xbyak/xbyak.h>

#include <memory>
#include <optional>

#include "isa/instruction.h"

namespace warpgrind::exec {

// A constant, or what its builder has computed. A condition is all ones or all zeros in each lane.
struct Value {
  Value(isa::u32 value) : constant(value) {}  // implicit, so that recipes read as arithmetic
  explicit Value(std::shared_ptr<const Xbyak::Xmm> held) : host(std::move(held)) {}

  bool is_constant() const { return !host && !affine; }
  bool is(isa::u32 value) const { return is_constant() && constant == value; }

  std::shared_ptr<const Xbyak::Xmm> host;  // a register, which is held while any copy lives
  std::optional<isa::u32> affine;          // its number
  isa::u32 constant = 0;
};

// AndNot is ~a & b. A shift by 32 or more leaves only zeros, or signs. The comparisons and extremes are signed.
enum class LaneOp {
  Add,
  Subtract,
  Multiply,
  And,
  AndNot,
  Or,
  Xor,
  Equal,
  Greater,
  Min,
  Max,
  ShiftLeft,
  ShiftRight,
  ShiftRightSigned,
  MultiplyHigh,
  MultiplyHighUnsigned,
  FloatAdd,
  FloatMultiply,
};

constexpr bool is_shift(LaneOp op) { return op >= LaneOp::ShiftLeft && op <= LaneOp::ShiftRightSigned; }
// Of one on integers.
isa::u32 evaluate(LaneOp op, isa::u32 a, isa::u32 b);

class LaneBuilder {
 public:
  virtual Value read(isa::Operand operand, isa::u32 word = 0) = 0;
  virtual Value test(isa::Predicate predicate) = 0;
  virtual void write(isa::Operand operand, isa::u32 word, const Value& value) = 0;
  virtual void set(isa::Predicate predicate, const Value& condition) = 0;
  // For floating-point arithmetic, to which all NaNs are alike. A result's becomes the card's only when that can show.
  virtual Value read_float(isa::Operand operand) = 0;
  virtual void write_float(isa::Operand operand, const Value& value) = 0;

  virtual Value thread_index(int axis) = 0;
  virtual Value block_index(int axis) = 0;
  virtual void join_convergence(isa::u32 barrier) = 0;
  virtual void clear_convergence(isa::u32 barrier) = 0;

  Value apply(LaneOp op, const Value& a, const Value& b);
  Value select(const Value& condition, const Value& if_true, const Value& if_false);
  virtual Value multiply_add_floats(const Value& a, const Value& b, const Value& c) = 0;
  // `relation` is the immediate of x86's CMPPS.
  virtual Value compare_floats(int relation, const Value& a, const Value& b) = 0;

 protected:
  ~LaneBuilder() = default;

  // For what the operands do not decide by themselves. If an operation commutes, only `b` may be constant.
  virtual Value compute(LaneOp op, const Value& a, const Value& b) = 0;
  virtual Value choose(const Value& condition, const Value& if_true, const Value& if_false) = 0;
};

}  // namespace warpgrind::exec
