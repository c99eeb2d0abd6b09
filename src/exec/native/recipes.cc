#ifdef __x86_64__
#include "exec/native/recipes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "isa/families/division_limits.h"
#include "isa/families/move.h"

namespace warpgrind::exec {
namespace {

using enum LaneOp;
using enum isa::Variant;
using isa::Op;
using isa::OpClass;
using isa::Operand;
using isa::Relation;
using isa::u32;
constexpr u32 kSign = 1U << 31, kTrue = ~0U, kLeastNormal = 1U << 23;

// What is known of an instruction before any code is emitted. It decides whether a recipe holds.
struct Subject {
  bool has(isa::Variant variant) const { return in.facts.variants.has(variant); }
  bool is(std::initializer_list<Relation> relations) const { return std::ranges::count(relations, in.facts.relation); }
  bool sets(int destination) const { return in.dst_predicate[destination].index != isa::Predicate::kDiscard; }
  bool plain_sources() const {
    return std::ranges::none_of(in.src, [](Operand x) { return x.modifiers || x.selector; });
  }

  const isa::Instruction& in;
  const isa::Program& program;
};

// An instruction, as a recipe sees it while it emits.
class Form : public Subject {
 public:
  Form(const Subject& subject, LaneBuilder& builder) : Subject(subject), a(builder) {}

  Value raw(int source, u32 word = 0) const { return a.read(in.src[source], word); }
  Value invert(const Value& x) const { return a.apply(Xor, x, kTrue); }
  Value integer(int source) const {
    const isa::u8 modifiers = in.src[source].modifiers;
    return modifiers & Operand::kNegate ? a.apply(Subtract, 0, raw(source))
           : modifiers                  ? invert(raw(source))
                                        : raw(source);
  }
  // For arithmetic and comparisons; and with a NaN's own bits.
  Value real(int source) const { return with_sign(a.read_float(in.src[source]), source); }
  Value exact_real(int source) const { return with_sign(raw(source), source); }
  Value with_sign(const Value& x, int source) const {
    const isa::u8 modifiers = in.src[source].modifiers;
    const Value magnitude = a.apply(And, x, modifiers & Operand::kAbsolute ? ~kSign : kTrue);
    return a.apply(Xor, magnitude, modifiers & Operand::kNegate ? kSign : 0);
  }
  Value condition(int source) const { return a.test(in.src_predicate[source]); }
  void result(const Value& value) const { a.write(in.dst[0], 0, value); }
  void float_result(const Value& value) const { a.write_float(in.dst[0], value); }

  // A zero of the same sign where `condition` holds.
  Value zero_if(const Value& condition, const Value& x) const {
    return a.apply(AndNot, a.apply(ShiftRight, condition, 1), x);
  }
  Value is_smaller(const Value& x, u32 magnitude) const { return a.apply(Greater, magnitude, a.apply(And, x, ~kSign)); }
  Value flush(const Value& x) const { return has(FlushToZero) ? zero_if(is_smaller(x, kLeastNormal), x) : x; }

  Value below(const Value& x, const Value& y) const {
    return a.apply(Greater, a.apply(Xor, y, kSign), a.apply(Xor, x, kSign));
  }
  // A condition is -1, so subtracting it carries one in.
  Value plus_carry(const Value& x, int source) const { return a.apply(Subtract, x, condition(source)); }

  // Bit 4x + 2y + z of `table` is the result for those inputs.
  Value look_up(u32 table, const Value& x, const Value& y, const Value& z) const {
    return look_up(table, {&z, &y, &x}, 3);
  }

  void compare(const Value& holds) const {
    const Value other = condition(0);
    const LaneOp join = !in.combine.either ? And : in.combine.both ? Or : Xor;
    const Value first = a.apply(join, holds, other), second = sets(1) ? a.apply(join, invert(holds), other) : 0;
    a.set(in.dst_predicate[0], first);
    a.set(in.dst_predicate[1], second);
  }

  LaneBuilder& a;

 private:
  Value look_up(u32 table, const std::array<const Value*, 3>& inputs, u32 count) const {
    if (count == 0) return table & 1 ? kTrue : 0;
    const u32 half = 1 << (count - 1), ones = (1 << half) - 1, low = table & ones, high = table >> half & ones;
    const Value& by = *inputs[count - 1];
    const auto rest = [&](u32 part) { return look_up(part, inputs, count - 1); };
    if (low == high || by.is(0)) return rest(low);
    if (high == 0) return a.apply(AndNot, by, rest(low));
    if (high == ones) return a.apply(Or, by, rest(low));
    return a.apply(Xor, rest(low), a.apply(And, by, rest(low ^ high)));
  }
};

void add(const Form& f) {
  if (!f.sets(0) && !f.sets(1)) {
    return f.result(
        f.plus_carry(f.plus_carry(f.a.apply(Add, f.a.apply(Add, f.integer(0), f.integer(1)), f.integer(2)), 0), 1));
  }
  // As in the hardware's adder, a negation is an inversion and a carry in.
  Value sum = 0, carries = 0, carried_in = f.plus_carry(f.plus_carry(0, 0), 1);
  const auto accumulate = [&](const Value& term) {
    const Value before = std::exchange(sum, f.a.apply(Add, sum, term));
    if (!before.is(0) && !term.is(0)) carries = f.a.apply(Subtract, carries, f.below(sum, before));
  };
  for (int source = 0; source < 3; ++source) {
    accumulate(f.in.src[source].modifiers ? f.invert(f.raw(source)) : f.raw(source));
    carried_in = f.a.apply(Add, carried_in, f.in.src[source].modifiers & Operand::kNegate);
  }
  accumulate(carried_in);
  f.result(sum);
  for (u32 i = 0; i < 2; ++i) {
    if (f.sets(static_cast<int>(i))) f.a.set(f.in.dst_predicate[i], f.a.apply(Greater, carries, i));
  }
}

void multiply_add(const Form& f) {
  const Value product = f.a.apply(Multiply, f.raw(0), f.raw(1));
  if (!f.has(Wide) && !f.has(High)) return f.result(f.plus_carry(f.a.apply(Add, product, f.integer(2)), 0));
  const Value addend = f.raw(2), low = f.a.apply(Add, product, addend);
  Value high =
      f.a.apply(Add, f.a.apply(f.has(Unsigned) ? MultiplyHighUnsigned : MultiplyHigh, f.raw(0), f.raw(1)), f.raw(2, 1));
  if (!addend.is(0)) high = f.a.apply(Subtract, high, f.below(low, addend));
  if (f.has(High)) return f.result(high);
  f.result(low);
  f.a.write(f.in.dst[0], 1, high);
}

// The word of the pair (high, low) that starts at bit `first`, from 0 to 32.
Value word_at(const Form& f, const Value& high, const Value& low, u32 first) {
  return f.a.apply(Or, f.a.apply(ShiftLeft, high, 32 - first), f.a.apply(ShiftRight, low, first));
}

void shift_and_add(const Form& f) {
  const u32 shift = f.in.facts.shift;
  const Value shifted = !f.has(High)        ? f.a.apply(ShiftLeft, f.raw(0), shift)
                        : f.has(SignExtend) ? f.a.apply(ShiftRightSigned, f.raw(0), 32 - shift)
                                            : word_at(f, f.raw(2), f.raw(0), 32 - shift);
  const Value addend = f.raw(1), sum = f.plus_carry(f.a.apply(Add, shifted, addend), 0);
  if (f.sets(0)) f.a.set(f.in.dst_predicate[0], f.below(sum, addend));
  f.result(sum);
}

void funnel_shift(const Form& f) {
  const bool left = f.has(Left), high = f.has(High);
  if (left == high) return f.result(word_at(f, f.raw(2), f.raw(0), left ? 32 - f.raw(1).constant : f.raw(1).constant));
  const bool is_signed = f.has(Signed) || f.has(Signed64);
  f.result(f.a.apply(left ? ShiftLeft : is_signed ? ShiftRightSigned : ShiftRight, f.raw(left ? 0 : 2), f.raw(1)));
}

void compare_integers(const Form& f) {
  const bool tests_equality = f.is({Relation::Eq, Relation::Ne}), swapped = f.is({Relation::Lt, Relation::Ge});
  const Value x = f.raw(swapped ? 1 : 0), y = f.raw(swapped ? 0 : 1);
  Value holds = tests_equality ? f.a.apply(Equal, x, y) : f.has(Unsigned) ? f.below(y, x) : f.a.apply(Greater, x, y);
  if (f.in.combine.invert) holds = f.invert(holds);
  f.compare(f.has(Extended) ? f.a.select(f.a.apply(Equal, x, y), f.condition(1), holds) : holds);
}

// In the order of CMPPS's immediates.
constexpr std::array kFloatRelations = {Relation::Eq,  Relation::Lt,  Relation::Le,  Relation::Unordered,
                                        Relation::Neu, Relation::Geu, Relation::Gtu, Relation::Ordered,
                                        Relation::Equ, Relation::Ltu, Relation::Leu, Relation::Never,
                                        Relation::Ne,  Relation::Ge,  Relation::Gt};

void compare_floats(const Form& f) {
  const auto relation = std::ranges::find(kFloatRelations, f.in.facts.relation) - kFloatRelations.begin();
  // The decoder swaps the sources where that turns the relation, or its opposite, into LT or LE.
  const bool swapped = f.is({Relation::Gt, Relation::Ge, Relation::Leu, Relation::Ltu});
  f.compare(f.a.compare_floats(static_cast<int>(relation), f.real(swapped), f.real(!swapped)));
}

void add_floats(const Form& f) { f.float_result(f.flush(f.a.apply(FloatAdd, f.flush(f.real(0)), f.flush(f.real(1))))); }

// .FTZ goes by the result before it is rounded as a denormal, which the result at twice the size shows.
template <bool kAdds>
void multiply_floats(const Form& f) {
  const Value x = f.flush(f.real(0)), y = f.flush(f.real(1)), z = kAdds ? f.flush(f.real(2)) : 0;
  const auto with = [&](const Value& factor, const Value& addend) {
    return kAdds ? f.a.multiply_add_floats(factor, y, addend) : f.a.apply(FloatMultiply, factor, y);
  };
  if (!f.has(FlushToZero)) return f.float_result(with(x, z));
  const Value is_tiny =
      f.is_smaller(with(f.a.apply(FloatAdd, x, x), kAdds ? f.a.apply(FloatAdd, z, z) : 0), 2 * kLeastNormal);
  f.float_result(f.zero_if(is_tiny, with(x, z)));
}

void check_division(const Form& f) {
  const auto exponent = [&](int source) { return f.a.apply(And, f.a.apply(ShiftRight, f.raw(source), 23), 0xff); };
  const auto outside = [&](const Value& x, isa::ExponentRange range) {
    return f.a.apply(Or, f.a.apply(Greater, static_cast<u32>(range.low), x),
                     f.a.apply(Greater, x, static_cast<u32>(range.high)));
  };
  const Value dividend = exponent(0), divisor = exponent(1);
  const Value either = f.a.apply(Or, outside(dividend, isa::kQuickDividends), outside(divisor, isa::kQuickDivisors));
  f.a.set(f.in.dst_predicate[0],
          f.a.apply(Or, either, outside(f.a.apply(Subtract, dividend, divisor), isa::kQuickQuotients)));
}

void logic(const Form& f) {
  const Value value = f.look_up(f.in.facts.truth_tables, f.raw(0), f.raw(1), f.raw(2));
  if (f.sets(0)) f.a.set(f.in.dst_predicate[0], f.a.apply(Or, f.invert(f.a.apply(Equal, value, 0)), f.condition(0)));
  f.result(value);
}

void predicate_logic(const Form& f) {
  const Value x = f.condition(0), y = f.condition(1), z = f.condition(2);
  f.a.set(f.in.dst_predicate[0], f.look_up(f.in.facts.truth_tables, x, y, z));
  if (f.sets(1)) f.a.set(f.in.dst_predicate[1], f.look_up(f.in.facts.truth_tables >> 8, x, y, z));
}

void min_or_max(const Form& f) {
  const u32 flip = f.has(Unsigned) ? kSign : 0;
  const Value x = f.a.apply(Xor, f.raw(0), flip), y = f.a.apply(Xor, f.raw(1), flip);
  f.result(f.a.apply(Xor, f.a.apply(f.condition(0).is(kTrue) ? Min : Max, x, y), flip));
}

void read_index(const Form& f) {
  const int axis = f.in.facts.axis;
  f.result(f.in.facts.op == Op::ReadThreadIndex ? f.a.thread_index(axis) : f.a.block_index(axis));
}

bool is_simple_product(const Subject& f) {
  return !(f.has(Wide) || f.has(High)) || (f.plain_sources() && !f.sets(0) && !f.has(Carry));
}
bool is_simple_lea(const Subject& f) { return f.plain_sources() && !(f.sets(0) && f.has(Carry)); }
bool is_simple_shift(const Subject& f) {
  const std::optional<u32> count = f.program.immediate(f.in.src[1]);
  return count.value_or(32) < 32 || (f.has(Left) != f.has(High) && !f.has(Wrap));
}
bool may_go_either_way(const Subject& f) { return !f.is({Relation::Never, Relation::Always}); }
bool is_simple_min_or_max(const Subject& f) { return f.in.src_predicate[0].is_constant() && !f.sets(0) && !f.sets(1); }

void select(const Form& f) { f.result(f.a.select(f.condition(0), f.exact_real(0), f.exact_real(1))); }

struct RecipeRow {
  OpClass op_class;
  Op op;
  isa::Variants variants;  // that it knows
  void (*emit)(const Form&);
  bool (*applies)(const Subject&) = nullptr;
};
constexpr RecipeRow kRecipes[] = {
    {OpClass::Integer, Op::Add, {Carry}, add},
    {OpClass::Integer, Op::MultiplyAdd, {Unsigned, Carry, Wide, High}, multiply_add, is_simple_product},
    {OpClass::Integer, Op::ShiftAndAdd, {High, Carry, SignExtend}, shift_and_add, is_simple_lea},
    {OpClass::Integer,
     Op::FunnelShift,
     {Left, Wrap, High, Unsigned, Signed, Unsigned64, Signed64},
     funnel_shift,
     is_simple_shift},
    {OpClass::Integer, Op::Compare, {Unsigned, Signed, Extended}, compare_integers, may_go_either_way},
    {OpClass::Integer, Op::Logic, {}, logic},
    {OpClass::Integer, Op::MinOrMax, {Unsigned, Signed}, min_or_max, is_simple_min_or_max},
    {OpClass::Fp32, Op::Select, {}, select},
    {OpClass::Fp32, Op::Add, {FlushToZero}, add_floats},
    {OpClass::Fp32, Op::Multiply, {FlushToZero}, multiply_floats<false>},
    {OpClass::Fp32, Op::MultiplyAdd, {FlushToZero}, multiply_floats<true>},
    {OpClass::Fp32, Op::CheckDivision, {}, check_division},
    {OpClass::Fp32, Op::Compare, {}, compare_floats, may_go_either_way},
    {OpClass::None, Op::CombinePredicates, {}, predicate_logic, [](const Subject& f) { return f.plain_sources(); }},
    {OpClass::None, Op::Select, {}, select},
    {OpClass::None, Op::ReadThreadIndex, {}, read_index, [](const Subject& f) { return !f.in.widen; }},
    {OpClass::None, Op::ReadBlockIndex, {}, read_index},
    {OpClass::None, Op::Nothing, {}, [](const Form&) {}},
    {OpClass::Control,
     Op::BeginRegion,
     {},
     [](const Form& f) { f.a.join_convergence(f.in.facts.region); },
     [](const Subject& f) { return f.in.uneventful && f.in.src_predicate[0].always_holds(); }},
};

}  // namespace

Recipe recipe_for(const isa::Instruction& instruction, const isa::Program& program) {
  const bool computes = instruction.flow == isa::Flow::Next && instruction.memory.space == isa::Space::None;
  const bool guard_varies = instruction.guard.index < isa::Predicate::kTrue;
  if (!computes || instruction.polls || (instruction.widen && guard_varies) || program.refusal(instruction)) return {};
  for (const u32 words : {1, 2, 4}) {
    if (instruction.handler != isa::move_handler(program.target, words)) continue;
    return [&instruction, words](LaneBuilder& a) {
      for (u32 word = 0; word < words; ++word) a.write(instruction.dst[0], word, a.read(instruction.src[0], word));
    };
  }
  const isa::Facts& facts = instruction.facts;
  const Subject subject{instruction, program};
  for (const RecipeRow& row : kRecipes) {
    if (row.op_class != facts.op_class || row.op != facts.op) continue;
    if (!facts.variants.are_among(row.variants) || (row.applies && !row.applies(subject))) break;
    return [subject, emit = row.emit](LaneBuilder& a) { emit(Form(subject, a)); };
  }
  return {};
}

}  // namespace warpgrind::exec
#endif
