// What an opcode's decode function works with. It takes the modifiers that it knows and the operands in order, and
// returns a handler. A modifier or operand that nobody took makes the instruction unsupported.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "isa/instruction.h"
#include "isa/simd_target.h"
#include "isa/syntax.h"

namespace warpgrind::isa {

class RowLayout;

// Decides an operand's width, and how its immediates are written.
enum class Type : u8 {
  I32,
  I64,
  F32,
  F64,
  F64High,  // the upper word of a double, as MUFU.RCP64H takes it
  F16,      // in the low half
  BF16,
  F16x2,  // an immediate is two operands, the upper half first
  BF16x2,
};

using Names = std::initializer_list<std::string_view>;

// Where the names in an instruction point.
class CodeSymbols {
 public:
  // A label, function or variable.
  virtual std::optional<u64> address_of(std::string_view name) const = 0;
  virtual std::optional<u32> instruction_at(u64 address) const = 0;

 protected:
  ~CodeSymbols() = default;
};

struct DecodeContext {
  int arch;
  SimdTarget target;
  RowLayout& rows;
  const CodeSymbols& symbols;
  u64 address;    // of the instruction
  u64 low, high;  // its raw words
};

class Decoder {
 public:
  static constexpr u8 kNeg = Operand::kNegate, kNot = Operand::kInvert, kNegAbs = kNeg | Operand::kAbsolute;

  Decoder(const DecodeContext& context, Statement statement, Instruction& instruction);

  const DecodeContext& context() const { return context_; }
  int arch() const { return context_.arch; }
  std::string_view opcode() const { return statement_.opcode; }
  Instruction& instruction() { return instruction_; }
  [[noreturn]] static void refuse(std::string reason);

  // Modifiers, written with their dot.
  bool take(std::string_view modifier);
  // The position in `names` of the instruction's first modifier that is among them.
  std::optional<u32> take_any(Names names);
  u32 require_any(Names names);
  // .AND, .OR or .XOR, into Instruction::combine.
  void take_combine();

  // Each of these takes the next operand and fills the instruction's next slot of its sort. An `optional_` one that
  // finds none leaves its slot at the default. A suffix's position in `selectors` becomes Operand::selector; list ""
  // there if the operand may have none.
  void dst(u32 words = 1);
  void optional_dst(u32 words = 1);  // as RZ, if a predicate or an address comes next
  Operand& src(Type type = Type::I32, u8 allowed_modifiers = 0, Names selectors = {""});
  Operand& src_words(u32 words, u8 allowed_modifiers = 0, Names selectors = {""});
  void dst_predicate();
  bool optional_dst_predicate();
  void src_predicate();
  bool optional_src_predicate(bool value_if_absent = true);
  // Fills the next source slot without taking an operand.
  void src_value(u64 value, u32 words = 1);
  // Fills the next source slot from part of an operand, such as a term of an address.
  Operand& src_from(std::string_view text, Type type = Type::I32, u8 allowed_modifiers = 0, Names selectors = {""});
  void src_words_from(std::string_view text, u32 words) { add_source(text, Type::I32, words, 0, {""}); }

  // These take the next operand and fill no slot.
  std::string_view next_text();
  u64 immediate();
  bool take_operand(std::string_view text);

  // An operand that is yet to be taken, or "".
  std::string_view peek(std::size_t ahead = 0) const;
  std::size_t operands_left() const { return statement_.operands.size() - next_operand_; }
  bool next_is_predicate() const;
  // An integer, or an expression such as `(label) or 32@lo(symbol).
  std::optional<u64> evaluate(std::string_view text) const;
  // Of an operand such as c[0x3][R2+0x8].
  u32 constant_bank(std::string_view operand) const;

  static bool is_zero(Operand operand) { return operand.file == File::Launch && operand.row == 0; }
  static bool is_false(Predicate predicate) { return predicate.flip && predicate.is_constant(); }
  bool has_source_modifiers() const;

  // Refuses if anything is left.
  void finish() const;

 private:
  void add_destination(std::string_view text, u32 words);
  Operand& add_source(std::string_view text, Type type, u32 words, u8 allowed_modifiers, Names selectors);
  std::optional<Operand> register_operand(std::string_view name, u32 words, RegisterSpan& span);
  Operand fixed_operand(std::string_view text, Type type, u32 words);

  DecodeContext context_;
  Statement statement_;
  Instruction& instruction_;
  std::size_t next_operand_ = 0, dsts_ = 0, srcs_ = 0, dst_predicates_ = 0, src_predicates_ = 0;
};

// One opcode. A uniform one runs its handler on all lanes, so it shares the decode function of its vector twin.
struct OpDef {
  std::string_view name;
  OpClass op_class = OpClass::Unset;
  Op op = Op::Unset;                 // the decode function may refine it,
  gpu::Pipe pipe = gpu::Pipe::None;  // and this
  Handler (*decode)(Decoder&) = nullptr;
  bool uniform = false;
};
inline constexpr bool kUniform = true;

}  // namespace warpgrind::isa
