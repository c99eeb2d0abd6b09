#ifdef __x86_64__
#include "exec/native/scalar_assembler.h"

#include <cstddef>
#include <set>

#include "exec/native/host_registers.h"

namespace warpgrind::exec {
namespace {

using isa::u32;
using isa::u64;
using Kind = ScalarProgram::Node::Kind;
using namespace Xbyak::util;
using namespace host;

constexpr auto kNear = Xbyak::CodeGenerator::T_NEAR;

// Of the group that rdi points at.
Xbyak::Address field(std::size_t offset) { return ptr[rdi + offset]; }

}  // namespace

void ScalarAssembler::write(AffineSegment& segment) {
  Xbyak::Label unchanged;
  code_.mov(rdi, address_of(&segment.patterns));
  code_.mov(rax, ptr[rdi + offsetof(SamePatterns, changes)]);
  code_.mov(rax, ptr[rax]);
  code_.cmp(rax, ptr[rdi + offsetof(SamePatterns, seen)]);
  code_.je(unchanged);
  code_.mov(rax, address_of(&SamePatterns::look_again));
  code_.call(rax);
  code_.test(al, al);
  code_.jz(failed_, kNear);
  code_.L(unchanged);

  const ScalarProgram& program = segment.program;
  if (!program.row_distances.empty()) {
    code_.vpxor(ymm2, ymm2, ymm2);
    for (const auto& [row, distances] : program.row_distances) check_row(row, distances);
    code_.vptest(ymm2, ymm2);
    code_.jnz(failed_, kNear);
  }
  for (u32 number = 0; number < program.nodes.size(); ++number) {
    compute(program.nodes[number]);
    code_.mov(ptr[scalar(number)], eax);
  }
  for (const ScalarProgram::Limit& limit : program.limits) {
    load(eax, limit.value);
    code_.cmp(eax, limit.most);
    code_.ja(failed_, kNear);
  }
  for (AccessGroup& group : segment.groups) locate(group);
}

// It leaves the bits that differ in ymm2.
void ScalarAssembler::check_row(u32 row, const isa::Row& distances) {
  constexpr std::size_t kBytes = 32;
  const Xbyak::RegExp own = kRows + row * sizeof(isa::Row);
  const bool is_uniform = Affine{.lanes = distances}.is_uniform();
  code_.vpbroadcastd(ymm0, ptr[own]);
  for (std::size_t at = 0; at < sizeof(isa::Row); at += kBytes) {
    if (!is_uniform) code_.vpaddd(ymm1, ymm0, ptr[lanes_.pooled(distances) + at]);
    code_.vpxor(ymm1, is_uniform ? ymm0 : ymm1, ptr[own + at]);
    code_.vpor(ymm2, ymm2, ymm1);
  }
}

void ScalarAssembler::load(const Xbyak::Reg32& to, Scalar value) {
  if (!value.node) return code_.mov(to, value.offset);
  code_.mov(to, ptr[scalar(*value.node)]);
  if (value.offset) code_.add(to, value.offset);
}

// Into eax.
void ScalarAssembler::compute(const ScalarProgram::Node& node) {
  switch (node.kind) {
    case Kind::Row: return code_.mov(eax, ptr[kRows + node.index * sizeof(isa::Row)]);
    case Kind::ThreadIndex:
      code_.imul(eax, dword[kWarp + offsetof(isa::Warp, index)], 3 * sizeof(isa::Row));
      code_.mov(rcx, address_of(constants_.thread_indices.data() + node.index));
      return code_.mov(eax, ptr[rcx + rax]);
    case Kind::BlockIndex:
      code_.mov(rax, ptr[kWarp + offsetof(isa::Warp, block)]);
      return code_.mov(eax, ptr[rax + (offsetof(isa::BlockState, index) + node.index * sizeof(u32))]);
    case Kind::Operation:
      load(eax, node.a);
      if (!is_shift(node.op)) load(ecx, node.b);
      return operate(node.op, node.b.offset);
  }
}

// On eax and ecx. The host shifts words by 31 at most, so they are widened first.
void ScalarAssembler::operate(LaneOp op, u32 shift) {
  using enum LaneOp;
  if (op == ShiftRightSigned || op == MultiplyHigh) code_.movsxd(rax, eax);
  switch (op) {
    case Add: return code_.add(eax, ecx);
    case Subtract: return code_.sub(eax, ecx);
    case Multiply: return code_.imul(eax, ecx);
    case And: return code_.and_(eax, ecx);
    case AndNot: return code_.andn(eax, eax, ecx);
    case Or: return code_.or_(eax, ecx);
    case Xor: return code_.xor_(eax, ecx);
    case ShiftRight: return code_.shr(rax, static_cast<int>(shift));
    case ShiftRightSigned: return code_.sar(rax, static_cast<int>(shift));
    case Equal:
    case Greater:
      code_.cmp(eax, ecx);
      op == Equal ? code_.sete(al) : code_.setg(al);
      code_.movzx(eax, al);
      return code_.neg(eax);
    case MultiplyHigh: code_.movsxd(rcx, ecx); [[fallthrough]];
    case MultiplyHighUnsigned: code_.imul(rax, rcx); return code_.shr(rax, 32);
    default: throw Xbyak::Error(Xbyak::ERR_INTERNAL);
  }
}

// To rsi, as far as they are not constant.
void ScalarAssembler::add_pair(Scalar low, Scalar high) {
  if (low.node) {
    load(eax, low);
    code_.add(rsi, rax);
  }
  if (!high.node) return;
  load(eax, high);
  code_.shl(rax, 32);
  code_.add(rsi, rax);
}

void ScalarAssembler::locate(AccessGroup& group) {
  const auto constant = [](Scalar low, Scalar high) {
    return (high.node ? 0 : u64{high.offset} << 32) + (low.node ? 0 : low.offset);
  };
  code_.mov(rsi, constant(group.low, group.high) + constant(group.added, group.added_high) + group.offset);
  add_pair(group.low, group.high);
  add_pair(group.added, group.added_high);
  if (!group.memory && constants_.cluster_size > 1) code_.sub(esi, ptr[kWarp + offsetof(isa::Warp, shared_base)]);
  if (group.phase_mask) {
    code_.lea(eax, ptr[rsi - group.phase]);
    code_.test(eax, group.phase_mask);
    code_.jnz(failed_, kNear);
  }
  code_.mov(rdi, address_of(&group));
  if (group.memory) return locate_in_page(group);
  code_.cmp(esi, ValidRange::in_shared(constants_.shared_bytes, group.span).count);
  code_.jae(failed_, kNear);
  code_.mov(esi, esi);
  code_.mov(rax, ptr[kWarp + offsetof(isa::Warp, block)]);
  code_.add(rsi, ptr[rax + offsetof(isa::BlockState, shared)]);
  code_.mov(field(offsetof(AccessGroup, host)), rsi);
}

void ScalarAssembler::locate_in_page(const AccessGroup& group) {
  for (const AccessGroup::Member& member :
       std::span(group.members).first(needs_addresses_ ? group.members.size() : 0)) {
    code_.lea(rax, ptr[rsi + member.offset]);
    code_.mov(rcx, address_of(&member.pattern->last_lowest));
    code_.mov(ptr[rcx], rax);
  }
  Xbyak::Label again, found;
  code_.L(again);
  code_.mov(rax, rsi);
  code_.sub(rax, field(offsetof(AccessGroup, valid.first)));
  code_.cmp(rax, field(offsetof(AccessGroup, valid.count)));
  code_.jb(found);
  code_.push(rdi), code_.push(rsi);
  code_.vzeroupper();
  code_.mov(rax, address_of(&AccessGroup::move_to_page));
  code_.call(rax);
  code_.pop(rsi), code_.pop(rdi);
  code_.test(al, al);
  code_.jnz(again);
  code_.jmp(failed_, kNear);
  code_.L(found);
  code_.add(rax, field(offsetof(AccessGroup, valid.host)));
  code_.mov(field(offsetof(AccessGroup, host)), rax);
  prefetch(group);
}

// As AccessPattern::prefetch_later_repeat does, for the host's address in rax.
void ScalarAssembler::prefetch(const AccessGroup& group) {
  constexpr std::int64_t kHostLineBytes = 64;
  const u32 last = group.earlier_hosts.size() - 1;
  const auto earlier = [&](const Xbyak::Reg64& at) { return ptr[rdi + at * 8 + offsetof(AccessGroup, earlier_hosts)]; };
  code_.mov(ecx, field(offsetof(AccessGroup, repeats)));
  code_.lea(edx, ptr[rcx - group.members[0].pattern->lag]);
  code_.and_(edx, last);
  code_.lea(rsi, ptr[rax + rax]);
  code_.sub(rsi, earlier(rdx));
  code_.mov(earlier(rcx), rax);
  code_.inc(ecx);
  code_.and_(ecx, last);
  code_.mov(field(offsetof(AccessGroup, repeats)), ecx);
  std::set<std::int64_t> lines;
  for (const AccessGroup::Member& member : group.members) {
    for (const u32 lane : {0, 16, 31}) lines.insert((member.offset + member.pattern->offsets[lane]) / kHostLineBytes);
  }
  for (const std::int64_t line : lines) code_.prefetcht0(ptr[rsi + line * kHostLineBytes]);
}

}  // namespace warpgrind::exec
#endif
