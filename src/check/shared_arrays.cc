#include "check/shared_arrays.h"

#include <algorithm>
#include <utility>

namespace warpgrind::check {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Op;
using isa::u32;

constexpr u32 kRankShift = 24;

// What a register holds: one of these, or an address in the array that the instruction of that index made.
using Origin = u32;
constexpr Origin kPlain = ~0U, kSpecial = ~1U, kUnknown = ~2U;
using Origins = std::vector<Origin>;  // by row

bool is_array(Origin origin) { return origin < kUnknown; }
bool is_number(Origin origin) { return origin == kPlain || origin == kSpecial; }

Origin either(Origin a, Origin b) { return a == b ? a : is_number(a) && is_number(b) ? kPlain : kUnknown; }
Origin sum(Origin a, Origin b) { return is_number(a) ? (is_number(b) ? kPlain : b) : is_number(b) ? a : kUnknown; }

Origin origin_of(const Origins& origins, isa::Operand operand) {
  if (operand.file != isa::File::Warp || operand.row >= origins.size()) return kPlain;
  const Origin origin = origins[operand.row];
  return operand.modifiers && is_array(origin) ? kUnknown : origin;
}

Origin result_of(const isa::Program& program, const Instruction& in, const Role& role, const Origins& origins) {
  const auto source = [&](int index) { return origin_of(origins, in.src[index]); };
  if (in.facts.op == Op::ReadSpecial) return kSpecial;
  if (in.facts.op == Op::ShiftAndAdd && in.facts.shift == kRankShift && source(0) == kSpecial && is_number(source(1)))
    return in.index;
  if (in.memory.space != isa::Space::None) return kPlain;
  if (role.moves && is_number(source(1)) && is_number(source(2)) && source(0) != kPlain) return source(0);
  // The sources before this one are scaled.
  const int first_addend = in.facts.op == Op::Add || role.moves     ? 0
                           : in.facts.op == Op::ShiftAndAdd         ? 1
                           : in.facts.op != Op::MultiplyAdd         ? static_cast<int>(in.src.size())
                           : program.immediate(in.src[1]) == u32{1} ? 0
                                                                    : 2;
  Origin result = kPlain;
  for (int index = 0; index < static_cast<int>(in.src.size()); ++index)
    result = sum(result, index >= first_addend || is_number(source(index)) ? source(index) : kUnknown);
  return result;
}

void execute(const isa::Program& program, const Instruction& in, const Role& role, bool always, Origins& origins) {
  if (in.facts.op == Op::Call) return std::ranges::fill(origins, kUnknown), void();
  const Origin result = result_of(program, in, role, origins);
  for (std::size_t which = 0; which < in.dst.size(); ++which) {
    if (in.dst[which].file != isa::File::Warp) continue;
    const u32 first = in.dst[which].row, count = std::max<u32>(in.writes[which].count, 1);
    for (u32 row = first; row < std::min<std::size_t>(first + count, origins.size()); ++row) {
      const Origin written = row == first && which == 0 ? result : kPlain;
      origins[row] = always ? written : either(origins[row], written);
    }
    // How many uniform registers a constant fills is not recorded.
    if (in.widen && in.facts.op == Op::ConstantLoad && first + 1 < origins.size())
      origins[first + 1] = either(origins[first + 1], kPlain);
  }
}

// The origins in all lanes, and more exactly in those where the latest guard holds.
struct Knowledge {
  Origins all;  // empty where nothing is known to lead
  Origins guarded;
  std::optional<isa::Predicate> guard;

  const Origins& before(const Instruction& in) {
    if (in.guard.always_holds()) return all;
    if (!guard || guard->index != in.guard.index || guard->flip != in.guard.flip) guarded = all;
    guard = in.guard;
    return guarded;
  }

  void after(const isa::Program& program, const Instruction& in, const Role& role) {
    execute(program, in, role, in.guard.always_holds(), all);
    if (!guard) return;
    execute(program, in, role, true, guarded);
    if (std::ranges::count(in.dst_predicate, guard->index, &isa::Predicate::index) || in.flow == Flow::Call)
      guard.reset();
  }
};

bool goes_on(const Instruction& in) {
  const bool leaves = in.flow == Flow::Branch || in.flow == Flow::Exit || in.facts.op == Op::Return;
  return !leaves || !in.is_unconditional();
}

// Whether `into` changed.
bool merge(Origins& into, const Origins& from) {
  const Origins before = into;
  if (into.empty()) into = from;
  std::ranges::transform(into, from, into.begin(), either);
  return into != before;
}

}  // namespace

void mark_shared_arrays(const isa::Program& program, std::span<Role> roles) {
  const std::vector<Instruction>& code = program.instructions;
  const auto may_make_one = [](const Instruction& in) {
    return in.facts.op == Op::ShiftAndAdd && in.facts.shift == kRankShift;
  };
  const auto jumps_anywhere = [](const Instruction& in) { return in.facts.op == Op::IndirectBranch; };
  if (program.arch < 90 || std::ranges::count_if(code, may_make_one) < 2 || std::ranges::any_of(code, jumps_anywhere))
    return;
  std::map<u32, Origins> at_targets;
  for (bool again = true; std::exchange(again, false);) {
    Knowledge now{Origins(program.warp_rows, kPlain)};
    for (const Instruction& in : code) {
      if (const auto joined = at_targets.find(in.index); joined != at_targets.end()) {
        merge(now.all, joined->second);
        now.guard.reset();
      }
      if (now.all.empty()) continue;
      const Origins& origins = now.before(in);
      Role& role = roles[in.index];
      const Origin address = sum(origin_of(origins, in.src[0]), origin_of(origins, in.src[1]));
      const bool is_access =
          role.action == Action::Load || role.action == Action::Store || role.action == Action::Atomic;
      role.array = is_access && is_array(address) ? std::optional(address) : std::nullopt;
      now.after(program, in, role);
      if (in.flow == Flow::Branch) again |= merge(at_targets[in.index + in.offset], now.all) && in.offset <= 0;
      if (!goes_on(in)) now.all.clear();
    }
  }
  for (const Role& role : roles) {
    if (!role.array) continue;
    roles[*role.array].action = Action::ArrayAddress;
    roles[*role.array].is_quiet = false;
  }
}

void SharedArrays::note(const isa::Warp& warp, const Instruction& in, const Region& all) {
  const isa::LaneMask lanes = warp.active & warp.test(in.guard);
  const u32 start = (*warp.rows(in.dst[0]))[isa::first_lane(lanes ? lanes : warp.active)] % (1U << kRankShift);
  if (start - all.address >= all.bytes) return;
  start_by_instruction_[in.index] = start;
  starts_.insert(start);
}

std::optional<std::pair<u32, u32>> SharedArrays::bounds(const Role& role, const Region& all) const {
  const auto own = role.array ? start_by_instruction_.find(*role.array) : start_by_instruction_.end();
  if (own == start_by_instruction_.end() || starts_.size() < 2) return std::nullopt;
  const auto next = starts_.upper_bound(own->second);
  return std::pair<u32, u32>(own->second, next == starts_.end() ? all.address + all.bytes : *next);
}

}  // namespace warpgrind::check
