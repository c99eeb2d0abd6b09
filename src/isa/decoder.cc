#include "isa/decoder.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "isa/float_literal.h"
#include "isa/row_layout.h"
#include "isa/warp.h"

namespace warpgrind::isa {
namespace {

constexpr u32 kRegisterLimit = 255;

std::optional<Predicate> parse_predicate(std::string_view text) {
  Predicate predicate{.index = 0};
  if (text.starts_with('!')) {
    predicate.flip = -1;
    text.remove_prefix(1);
  }
  if (text.starts_with('U')) {
    predicate.index = Predicate::kFirstUniform;
    text.remove_prefix(1);
  }
  const std::optional<u32> number = text == "PT" ? Predicate::kTrue : numbered(text, "P");
  if (!number || *number > Predicate::kTrue) return std::nullopt;
  predicate.index += *number;
  return predicate;
}

u32 words_of(Type type) { return type == Type::I64 || type == Type::F64 ? 2 : 1; }

[[noreturn]] void refuse_operand(std::string_view text) { Decoder::refuse("unknown operand " + std::string(text)); }

constexpr std::pair<std::string_view, Variant> kVariants[] = {
    {".WIDE", Variant::Wide},      {".HI", Variant::High},      {".X", Variant::Carry},
    {".EX", Variant::Extended},    {".U32", Variant::Unsigned}, {".S32", Variant::Signed},
    {".U64", Variant::Unsigned64}, {".S64", Variant::Signed64}, {".SX32", Variant::SignExtend},
    {".L", Variant::Left},         {".W", Variant::Wrap},       {".FTZ", Variant::FlushToZero},
    {".F32", Variant::Fp32},       {".ABS", Variant::Absolute},
};
// In the order of Relation.
constexpr std::string_view kRelations[] = {".F",   ".LT",  ".EQ",  ".LE",  ".GT",  ".NE",  ".GE",  ".NUM",
                                           ".NAN", ".LTU", ".EQU", ".LEU", ".GTU", ".NEU", ".GEU", ".T"};
// These name a default or a special case of the operands, or have a field of their own.
constexpr std::string_view kPlainModifiers[] = {".MOV", ".IADD", ".SHL",          ".R",       ".LUT", ".AND",
                                                ".OR",  ".XOR",  ".RECONVERGENT", ".RELIABLE"};

void note_modifier(Facts& facts, std::string_view modifier) {
  const auto* variant = std::ranges::find_if(kVariants, [&](const auto& each) { return each.first == modifier; });
  if (variant != std::end(kVariants)) return facts.variants.add(variant->second);
  if (const auto* relation = std::ranges::find(kRelations, modifier); relation != std::end(kRelations)) {
    facts.relation = static_cast<Relation>(relation - kRelations);
  } else if (!std::ranges::count(kPlainModifiers, modifier)) {
    facts.variants.add(Variant::Other);
  }
}

// The slot that is next, of those that an Instruction has.
template <class Slots>
auto& next_slot(Slots& slots, std::size_t& used) {
  if (used == slots.size()) Decoder::refuse("too many operands");
  return slots[used++];
}

}  // namespace

Decoder::Decoder(const DecodeContext& context, Statement statement, Instruction& instruction)
    : context_(context), statement_(std::move(statement)), instruction_(instruction) {
  for (const std::string_view modifier : statement_.modifiers) note_modifier(instruction.facts, modifier);
  if (statement_.guard.empty()) return;
  const std::optional<Predicate> guard = parse_predicate(statement_.guard);
  if (!guard) refuse_operand(statement_.guard);
  instruction.guard = *guard;
}

void Decoder::refuse(std::string reason) { throw Refusal{std::move(reason)}; }

bool Decoder::take(std::string_view modifier) { return take_any({modifier}).has_value(); }

std::optional<u32> Decoder::take_any(Names names) {
  const auto found = std::ranges::find_first_of(statement_.modifiers, names);
  if (found == statement_.modifiers.end()) return std::nullopt;
  const u32 position = std::ranges::find(names, *found) - names.begin();
  statement_.modifiers.erase(found);
  return position;
}

u32 Decoder::require_any(Names names) {
  if (const std::optional<u32> position = take_any(names)) return *position;
  if (!statement_.modifiers.empty()) refuse("unknown modifier " + std::string(statement_.modifiers.front()));
  refuse("a modifier such as " + std::string(*names.begin()) + " is missing");
}

void Decoder::take_combine() {
  const u32 operation = require_any({".AND", ".OR", ".XOR"});
  instruction_.combine.both = operation == 2 ? 0 : -1;
  instruction_.combine.either = operation == 0 ? 0 : -1;
}

std::string_view Decoder::peek(std::size_t ahead) const {
  return ahead < operands_left() ? statement_.operands[next_operand_ + ahead] : std::string_view();
}

std::string_view Decoder::next_text() {
  if (operands_left() == 0) refuse("an operand is missing");
  return statement_.operands[next_operand_++];
}

bool Decoder::take_operand(std::string_view text) {
  if (peek() != text) return false;
  next_text();
  return true;
}

u64 Decoder::immediate() {
  const std::string_view text = next_text();
  const std::optional<u64> value = evaluate(text);
  if (!value) refuse_operand(text);
  return *value;
}

std::optional<u64> Decoder::evaluate(std::string_view text) const {
  text = trim(text);
  if (text.starts_with("32@lo") || text.starts_with("32@hi")) {
    const std::optional<u64> whole = evaluate(text.substr(5));
    return whole ? std::optional<u64>(static_cast<u32>(*whole >> (text[3] == 'h' ? 32 : 0))) : std::nullopt;
  }
  if (text.starts_with('`')) text.remove_prefix(1);
  if (!text.starts_with('(')) return parse_integer(text);

  // A sum of names and numbers. A label with @srel counts from the start of its section.
  u64 sum = 0;
  text = text.substr(std::min(text.find_first_not_of('('), text.size()));
  for (std::string_view term : split(text.substr(0, text.find(')')), '+')) {
    term = trim(term);
    // A kernel's address stands in for its descriptor's.
    if (constexpr std::string_view kDescriptor = "fun@fdesc("; term.starts_with(kDescriptor))
      term.remove_prefix(kDescriptor.size());
    std::optional<u64> value = parse_integer(term);
    if (!value) value = context_.symbols.address_of(term);
    if (!value) refuse("undefined symbol " + std::string(term));
    sum += *value;
  }
  return sum;
}

u32 Decoder::constant_bank(std::string_view operand) const {
  const std::optional<u64> bank =
      operand.starts_with("c[") ? evaluate(operand.substr(2, operand.find(']') - 2)) : std::nullopt;
  if (!bank || *bank >= kConstantBankCount) refuse_operand(operand);
  return *bank;
}

std::optional<Operand> Decoder::register_operand(std::string_view name, u32 words, RegisterSpan& span) {
  using Part = RowLayout::Part;
  const bool is_accumulator = numbered(name, "R").value_or(kRegisterLimit) + u64{words} <= kRegisterLimit;
  if (words > RowLayout::kWidestOperand && !is_accumulator) refuse_operand(name);
  if (const auto number = numbered(name, "R"); number && *number < kRegisterLimit) {
    span.first = *number;
    span.count = words;
    return context_.rows.in_warp(Part::General, *number, words);
  }
  if (const auto number = numbered(name, "UR"); number && *number < kRegisterLimit) {
    return context_.rows.in_warp(Part::Uniform, *number, words);
  }
  return std::nullopt;
}

Operand Decoder::fixed_operand(std::string_view text, Type type, u32 words) {
  if (text == "RZ" || text == "URZ") return context_.rows.zero();
  if (text.starts_with("c[")) {
    const std::vector<std::string_view> terms = address_terms(text);
    std::optional<u64> offset;
    if (terms.size() == 1) offset = terms[0].ends_with("RZ") ? 0 : evaluate(terms[0]);
    if (!offset) refuse_operand(text);
    return context_.rows.constant(constant_bank(text), *offset % kConstantBankBytes, words);
  }

  const u64 field = context_.low >> 32;  // where every format keeps its 32-bit immediate
  const auto half = [&](std::string_view literal, u64 encoded) {
    const bool brain = type == Type::BF16 || type == Type::BF16x2;
    return float_literal(literal, brain ? 8 : 5, brain ? 7 : 10, encoded);
  };
  std::optional<u64> value;
  if (type == Type::I32 || type == Type::I64 || text.starts_with("0x") || text.ends_with(')')) {
    value = evaluate(text);
  } else if (type == Type::F32) {
    value = float_literal(text, 8, 23, field);
  } else if (type == Type::F64) {
    value = float_literal(text, 11, 52, field << 32);
  } else if (type == Type::F64High) {
    value = float_literal(text, 11, 20, field);
  } else if (type == Type::F16 || type == Type::BF16) {
    value = half(text, field & 0xffff);
  } else {
    const std::optional<u64> upper = half(text, field >> 16), lower = half(next_text(), field & 0xffff);
    if (upper && lower) value = *upper << 16 | *lower;
  }
  if (!value) refuse_operand(text);
  return context_.rows.immediate(*value, words);
}

void Decoder::dst(u32 words) { add_destination(next_text(), words); }

void Decoder::optional_dst(u32 words) {
  add_destination(next_is_predicate() || peek().ends_with(']') ? "RZ" : next_text(), words);
}

void Decoder::add_destination(std::string_view text, u32 words) {
  Operand& operand = next_slot(instruction_.dst, dsts_);
  if (text == "RZ" || text == "URZ") {
    operand = context_.rows.in_warp(RowLayout::Part::Discard, 0, words);
  } else if (const std::optional<Operand> named = register_operand(text, words, instruction_.writes[dsts_ - 1])) {
    operand = *named;
  } else {
    refuse_operand(text);
  }
}

Operand& Decoder::add_source(std::string_view text, Type type, u32 words, u8 allowed_modifiers, Names selectors) {
  const ValueSyntax value = parse_value(text);
  const auto selector = std::ranges::find(selectors, value.suffix);
  if (selector == selectors.end() || (value.modifiers & ~allowed_modifiers)) refuse_operand(text);

  Operand& operand = next_slot(instruction_.src, srcs_);
  RegisterSpan span{.reuse = value.reuse};
  const std::optional<Operand> named = register_operand(value.core, words, span);
  operand = named ? *named : fixed_operand(value.core, type, words);
  operand.modifiers = value.modifiers;
  operand.selector = selector - selectors.begin();
  if (span.count) instruction_.reads[std::min(srcs_, instruction_.reads.size()) - 1] = span;
  return operand;
}

Operand& Decoder::src(Type type, u8 allowed_modifiers, Names selectors) {
  return src_from(next_text(), type, allowed_modifiers, selectors);
}

Operand& Decoder::src_from(std::string_view text, Type type, u8 allowed_modifiers, Names selectors) {
  return add_source(text, type, words_of(type), allowed_modifiers, selectors);
}

Operand& Decoder::src_words(u32 words, u8 allowed_modifiers, Names selectors) {
  return add_source(next_text(), Type::I32, words, allowed_modifiers, selectors);
}

void Decoder::src_value(u64 value, u32 words) {
  next_slot(instruction_.src, srcs_) = context_.rows.immediate(value, words);
}

bool Decoder::next_is_predicate() const { return parse_predicate(peek()).has_value(); }

void Decoder::dst_predicate() {
  if (!optional_dst_predicate()) refuse_operand(next_text());
}

bool Decoder::optional_dst_predicate() {
  Predicate& slot = next_slot(instruction_.dst_predicate, dst_predicates_);
  const std::optional<Predicate> predicate = parse_predicate(peek());
  if (!predicate || predicate->flip) return false;
  if (!predicate->is_constant()) slot = *predicate;
  next_text();
  return true;
}

void Decoder::src_predicate() {
  if (!optional_src_predicate()) refuse_operand(next_text());
}

bool Decoder::optional_src_predicate(bool value_if_absent) {
  const std::optional<Predicate> predicate = parse_predicate(peek());
  next_slot(instruction_.src_predicate, src_predicates_) =
      predicate.value_or(Predicate{.flip = static_cast<i8>(value_if_absent ? 0 : -1)});
  if (predicate) next_text();
  return predicate.has_value();
}

bool Decoder::has_source_modifiers() const {
  return std::ranges::any_of(instruction_.src, [](Operand operand) { return operand.modifiers != 0; });
}

void Decoder::finish() const {
  if (!statement_.modifiers.empty()) refuse("unknown modifier " + std::string(statement_.modifiers.front()));
  if (operands_left() != 0) refuse_operand(peek());
}

}  // namespace warpgrind::isa
