#ifdef __x86_64__
#include "exec/native/trace_assembler.h"

#include <cstddef>
#include <ranges>
#include <utility>

#include "exec/native/host_registers.h"
#include "exec/native/scalar_assembler.h"

namespace warpgrind::exec {
namespace {

using isa::u32;
using namespace Xbyak::util;
using namespace host;

constexpr std::size_t kTraceBytes = 1 << 20;
constexpr auto kNear = Xbyak::CodeGenerator::T_NEAR;

// The last only leaves the stack aligned for calls.
std::array<Xbyak::Reg64, 7> saved_registers() { return {kWarp, kFrame, kCounters, kPool, kPass, kRows, rcx}; }

Xbyak::Address counter(std::size_t number) { return qword[kCounters + number * sizeof(Trace::Counter)]; }

}  // namespace

TraceAssembler::TraceAssembler(const LaunchConstants& constants)
    : constants_(constants),
      memory_(CodeMemory::take()),
      code_(CodeMemory::kBytes, memory_.writable()),
      lanes_(constants, code_) {}

TraceAssembler::~TraceAssembler() { CodeMemory::give_back(std::move(memory_), code_.getSize()); }

bool TraceAssembler::has_room() const {
  return code_.getSize() + kTraceBytes < CodeMemory::kBytes && lanes_.has_room();
}

void TraceAssembler::begin(bool partial, u32 exit_count) {
  code_.align(64);
  start_ = memory_.executable() + code_.getSize();
  exits_.clear();
  exits_.resize(exit_count + 1);
  for (const Xbyak::Reg64& saved : saved_registers()) code_.push(saved);
  code_.mov(kWarp, rdi);
  code_.mov(kFrame, rsi);
  code_.mov(kCounters, rdx);
  code_.mov(kRows, ptr[kWarp + offsetof(isa::Warp, files)]);
  code_.popcnt(kPass.cvt32(), ptr[active_lanes()]);
  code_.shl(kPass, 32);
  code_.inc(kPass);
  lanes_.begin_trace(partial);
  code_.L(exits_.back());
}

decltype(Trace::execute) TraceAssembler::end() {
  Xbyak::Label left;
  for (u32 exit = exits_.size() - 1; exit-- > 0;) {
    code_.L(exits_[exit]);
    code_.add(counter(exit), kPass);
    code_.mov(eax, exit);
    if (exit > 0) code_.jmp(left, kNear);
  }
  code_.L(left);
  for (const Xbyak::Reg64& saved : saved_registers() | std::views::reverse) code_.pop(saved);
  code_.vzeroupper();
  code_.ret();
  return reinterpret_cast<decltype(Trace::execute)>(start_);
}

// Each vector has stored its own part of the mask, and a load of several stores would stall until they have retired.
void TraceAssembler::load_mask(const Xbyak::RegExp& mask) {
  const u32 part_bytes = sizeof(isa::LaneMask) / lanes_.vector_count();
  for (u32 at = 0; at < sizeof(isa::LaneMask); at += part_bytes) {
    code_.movzx(at == 0 ? eax : ecx, part_bytes == 1 ? byte[mask + at] : word[mask + at]);
    if (at == 0) continue;
    code_.shl(ecx, static_cast<int>(8 * at));
    code_.or_(eax, ecx);
  }
  code_.mov(ptr[mask], eax);
}

void TraceAssembler::leave_unless(isa::Predicate guard, bool holds, u32 exit) {
  load_mask(predicate(guard.index));
  if (holds == !guard.flip) code_.not_(eax);
  code_.test(ptr[active_lanes()], eax);
  code_.jnz(exits_[exit], kNear);
}

void TraceAssembler::end_lap(u32 exit) {
  code_.dec(dword[kFrame + offsetof(TraceFrame, laps_left)]);
  code_.jz(exits_[exit], kNear);
}

void TraceAssembler::leave(u32 exit) { code_.jmp(exits_[exit], kNear); }

void TraceAssembler::go_round(u32 exit, u32 steps) {
  code_.add(counter(exit), kPass);
  code_.add(qword[kFrame + offsetof(TraceFrame, steps)], steps);
  code_.jmp(exits_.back(), kNear);
}

void TraceAssembler::count_guard(u32 number) {
  load_mask(guard(number));
  code_.xor_(ecx, ecx);
  code_.test(ptr[active_lanes()], eax);
  code_.setz(cl);
  code_.andn(eax, eax, ptr[active_lanes()]);
  code_.popcnt(eax, eax);
  code_.shl(rax, 32);
  code_.add(rax, rcx);
  code_.add(counter(exits_.size() - 1 + number - Trace::kFirstVarying), rax);
}

void TraceAssembler::call_handler(const isa::Instruction& instruction, u32 guard_number) {
  Xbyak::Label skipped;
  lanes_.forget_registers();
  code_.mov(edx, ptr[active_lanes()]);
  if (guard_number != Trace::kHolds) {
    load_mask(predicate(instruction.guard.index));
    if (instruction.guard.flip) code_.not_(eax);
    code_.mov(ptr[guard(guard_number)], eax);
    code_.and_(edx, eax);
    code_.jz(skipped);
  }
  if (instruction.widen) code_.mov(edx, isa::kAllLanes);
  code_.vzeroupper();
  code_.mov(rdi, kWarp);
  code_.mov(rsi, address_of(&instruction));
  code_.mov(rcx, ptr[kFrame + offsetof(TraceFrame, effects)]);
  code_.mov(rax, address_of(instruction.handler));
  code_.call(rax);
  code_.L(skipped);
}

void TraceAssembler::point(const Xbyak::Reg64& to, isa::Operand at) {
  at.file == isa::File::Warp ? code_.lea(to, ptr[kRows + at.row * sizeof(isa::Row)])
                             : code_.mov(to, address_of(constants_.rows.data() + at.row));
}

// As AccessPattern::repeat_for does.
void TraceAssembler::pass_access_operands(const isa::Instruction& instruction) {
  const AccessOperands operands(instruction);
  const bool global = instruction.memory.space == isa::Space::Global;
  const auto word = [&](u32 row) { return ptr[kRows + row * sizeof(isa::Row)]; };
  point(rsi, operands.low);
  point(rdx, operands.data);
  if (operands.uniform.file == isa::File::Launch) {
    const isa::Row* uniform = constants_.rows.data() + operands.uniform.row;
    code_.mov(rcx, (isa::u64{uniform[global][0]} << 32 | uniform[0][0]) + instruction.offset);
  } else {
    code_.mov(ecx, word(operands.uniform.row));
    code_.mov(eax, word(operands.uniform.row + global));
    code_.shl(rax, 32);
    code_.lea(rcx, ptr[rcx + rax + instruction.offset]);
  }
  if (global) return point(r8, operands.high);
  if (constants_.cluster_size > 1) code_.sub(ecx, ptr[kWarp + offsetof(isa::Warp, shared_base)]);
  code_.mov(r8, ptr[kWarp + offsetof(isa::Warp, block)]);
  code_.mov(r8, ptr[r8 + offsetof(isa::BlockState, shared)]);
}

void TraceAssembler::call_repeat(const isa::Instruction& instruction, AccessPattern& pattern, u32 exit) {
  lanes_.forget_registers();
  code_.mov(rdi, address_of(&pattern));
  pass_access_operands(instruction);
  code_.call(ptr[rdi + offsetof(AccessPattern, repeat)]);
  code_.test(al, al);
  code_.jz(exits_[exit], kNear);
}

void TraceAssembler::with_loads(FusedLoads& loads, const std::function<void()>& fused,
                                const std::function<void()>& apart) {
  Xbyak::Label missed, done;
  lanes_.forget_registers();
  code_.mov(rdi, address_of(&loads));
  code_.mov(rsi, kWarp);
  code_.mov(rax, address_of(loads.locate));
  code_.call(rax);
  code_.test(al, al);
  code_.jz(missed, kNear);
  code_.mov(rax, address_of(loads.hosts.data()));
  for (std::size_t group = 0; group < loads.group_count(); ++group)
    code_.mov(kHosts[group], ptr[rax + group * sizeof(void*)]);
  fused();
  code_.jmp(done, kNear);
  lanes_.forget_registers();
  code_.L(missed);
  apart();
  lanes_.forget_registers();
  code_.L(done);
}

void TraceAssembler::prepare(AffineSegment& segment, u32 exit, bool needs_addresses) {
  lanes_.forget_registers();
  for (const auto& [guard, holds] : segment.guards) leave_unless(guard, holds, exit);
  ScalarAssembler(constants_, code_, lanes_, exits_[exit], needs_addresses).write(segment);
}

void TraceAssembler::point_at(const AffineSegment& segment) {
  code_.mov(rax, address_of(&segment.groups[0].host));
  for (std::size_t group = 0; group < segment.groups.size(); ++group)
    code_.mov(kHosts[group], ptr[rax + group * sizeof(AccessGroup)]);
}

void TraceAssembler::call_move(const isa::Instruction& instruction, const AccessPattern& pattern,
                               const AccessGroup& group, std::int64_t offset) {
  lanes_.forget_registers();
  code_.mov(rdi, address_of(&pattern));
  code_.mov(rsi, address_of(&group.host));
  code_.mov(rsi, ptr[rsi]);
  if (offset) code_.add(rsi, offset);
  point(rdx, AccessOperands(instruction).data);
  code_.call(ptr[rdi + offsetof(AccessPattern, move)]);
}

}  // namespace warpgrind::exec
#endif
