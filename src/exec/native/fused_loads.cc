#include "exec/native/fused_loads.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "isa/simd.h"

namespace warpgrind::exec {
namespace {

using isa::Row;
using isa::u32;
using isa::u64;

constexpr std::int64_t kPrefetchBytes = 128;

bool is_same(isa::Operand a, isa::Operand b) { return a.row == b.row && a.file == b.file && a.selector == b.selector; }

}  // namespace

struct FusedLoads::Locate {
  template <class Simd>
  static bool run(FusedLoads& self, const isa::Warp& warp) {
    if (!self.patterns_.hold()) return false;
    const std::byte** host = self.hosts.data();
    for (const Group& group : self.groups_) {
      const bool global = group.first->memory.space == isa::Space::Global;
      *host = global ? find<Simd, true>(self, group, warp) : find<Simd, false>(self, group, warp);
      if (!*host++) return false;
    }
    return true;
  }

  template <class Simd, bool kGlobal>
  static const std::byte* find(const FusedLoads& self, const Group& group, const isa::Warp& warp) {
    const AccessOperands& operands = group.operands;
    const Row* uniform = warp.rows(operands.uniform);
    const u64 added =
        (u64{uniform[kGlobal][0]} << 32 | uniform[0][0]) + group.first->offset - (kGlobal ? 0 : warp.shared_base);
    u64 lowest = 0;
    if (!group.pattern.matches<Simd, kGlobal>(*warp.rows(operands.low), *warp.rows(operands.high), added, lowest))
      return nullptr;
    const u64 start = lowest + group.least, bytes = group.end - group.least;
    const LaunchConstants& constants = self.constants_;
    const std::byte* host = kGlobal ? constants.memory->translate(start, bytes)
                            : start < constants.shared_bytes && bytes <= constants.shared_bytes - start
                                ? warp.block->shared + start
                                : nullptr;
    if (!host) return nullptr;
    host -= group.least;
    if (!kGlobal) return host;
    for (const Member& member : group.members) {
      member.pattern->last_lowest = lowest + member.offset;
      if (member.prefetches) member.pattern->prefetch_later_repeat(host + member.offset);
    }
    return host;
  }
};

// Wide loads that are not broadcasts need transposing, which their repeats do better.
bool FusedLoads::is_worth_fusing(const isa::Instruction& access, const AccessPattern& pattern) {
  return access.memory.op == isa::MemoryOp::Load &&
         (access.memory.bytes == 4 || (access.memory.bytes > 4 && pattern.has_runs(0)));
}

FusedLoads::FusedLoads(const LaunchConstants& constants, const RepeatedAccesses& accesses)
    : locate(isa::compiled_for<Locate, bool, FusedLoads&, const isa::Warp&>(constants.program->target)),
      constants_(constants),
      patterns_(accesses) {}

bool FusedLoads::is_written(isa::Operand operand) const {
  return operand.file == isa::File::Warp && std::ranges::any_of(earlier_, [&](const isa::Instruction* in) {
           const isa::Operand result = in->dst[0];
           return result.file == isa::File::Warp && result.row < operand.row + operand.words &&
                  operand.row < result.row + result.words;
         });
}

bool FusedLoads::takes(const Group& group, const isa::Instruction& load, const AccessPattern& pattern) {
  const std::int64_t offset = std::int64_t{load.offset} - group.first->offset;
  return load.memory.space == group.first->memory.space && is_same(load.src[0], group.first->src[0]) &&
         is_same(load.src[1], group.first->src[1]) && std::abs(offset) <= kFarthestMember &&
         std::ranges::equal(pattern.distances.lane, group.pattern.distances.lane) &&
         pattern.phase_mask <= group.pattern.phase_mask &&
         ((group.pattern.phase + offset) & pattern.phase_mask) == pattern.phase;
}

std::optional<FusedLoads::Source> FusedLoads::add_load(const isa::Instruction& load, AccessPattern& pattern) {
  const AccessOperands operands(load);
  if (!is_worth_fusing(load, pattern) || is_written(operands.low) || is_written(operands.uniform)) return std::nullopt;
  auto group = std::ranges::find_if(groups_, [&](const Group& each) { return takes(each, load, pattern); });
  if (group == groups_.end()) {
    if (groups_.size() == kMostGroups) return std::nullopt;
    group = groups_.insert(group, {&load, operands, pattern});
  }
  const std::int32_t offset = load.offset - group->first->offset;
  const bool prefetches = std::ranges::none_of(group->members, [&](const Member& other) {
    return other.prefetches && std::abs(other.offset - offset) < kPrefetchBytes;
  });
  group->members.push_back({&pattern, offset, prefetches});
  patterns_.add(pattern);
  group->least = std::min<std::int64_t>(group->least, offset);
  group->end = std::max(group->end, std::int64_t{offset} + pattern.span);
  earlier_.push_back(&load);
  return Source{static_cast<u32>(group - groups_.begin()), offset, pattern.offsets};
}

}  // namespace warpgrind::exec
