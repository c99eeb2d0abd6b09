#include "exec/repeated_accesses.h"

#include <algorithm>

#include "base/rounding.h"
#include "isa/addressing.h"
#include "isa/families/lane_memory.h"

namespace warpgrind::exec {
namespace {

using isa::kWarpSize;
using isa::Row;
using isa::Space;
using isa::u32;
using isa::u64;
using Repeat = decltype(AccessPattern::repeat);

// In a two-dimensional block too, each run of eight lanes mostly goes to one place or to consecutive ones.
constexpr u32 kRun = 8;
enum class Runs { Consecutive, Same, Irregular };

// The host's address of the lowest lane's bytes, or null.
template <class Simd, bool kGlobal>
std::byte* locate(AccessPattern& pattern, const isa::Warp& warp, const isa::Instruction& in) {
  const isa::AddressOperand<kGlobal> operand(warp, in, 0, in.offset);
  const u64 first = operand.of(0);
  if ((first & pattern.phase_mask) != pattern.phase) return nullptr;
  if (!operand.template follows<Simd>(isa::kAllLanes, 0, [&](u32 lane) { return pattern.distances[lane]; }))
    return nullptr;
  const u64 lowest = first - pattern.offsets[0];
  if (kGlobal) return warp.launch().memory->translate(pattern.last_lowest = lowest, pattern.span);
  const u32 size = warp.launch().shared_bytes;
  return lowest < size && pattern.span <= size - lowest ? warp.block->shared + lowest : nullptr;
}

void prefetch_later_repeat(AccessPattern& pattern, const std::byte* host) {
  const auto now = reinterpret_cast<std::uintptr_t>(host);
  auto& earlier = pattern.earlier_hosts;
  const std::uintptr_t later = 2 * now - earlier[(pattern.repeats - pattern.lag) % earlier.size()];
  earlier[pattern.repeats++ % earlier.size()] = now;
  for (const u32 lane : {0, 16, 31}) __builtin_prefetch(reinterpret_cast<const void*>(later + pattern.offsets[lane]));
}

template <bool kGlobal, bool kStore, u32 kBytes, Runs kRuns>
struct Move {
  static constexpr std::size_t kStride = kRuns == Runs::Consecutive ? kBytes : 0;

  template <class Simd>
  static bool run(AccessPattern& pattern, isa::Warp& warp, const isa::Instruction& in) {
    std::byte* host = locate<Simd, kGlobal>(pattern, warp, in);
    if (!host) return false;
    if (kGlobal) prefetch_later_repeat(pattern, host);
    if constexpr (kStore) {
      store(host, pattern.offsets, warp.rows(in.src[isa::kStoredSource]));
    } else {
      load(warp.rows(in.dst[0]), host, pattern.offsets);
    }
    return true;
  }

  static void load(Row* __restrict to, const std::byte* __restrict host, const Row& offsets) {
    if constexpr (kRuns == Runs::Irregular) {
      isa::read_lanes<kBytes>(to, host, false, 0, kWarpSize, [&](u32 lane) { return offsets[lane]; });
    } else {
#pragma GCC unroll 4
      for (u32 first = 0; first < kWarpSize; first += kRun) {
        isa::read_lanes<kBytes>(to, host + offsets[first], false, first, kRun, [](u32 i) { return i * kStride; });
      }
    }
  }

  // From the highest lane down, as the lowest wins.
  static void store(std::byte* __restrict host, const Row& offsets, const Row* __restrict from) {
    if constexpr (kRuns == Runs::Consecutive) {
#pragma GCC unroll 4
      for (u32 end = kWarpSize; end > 0; end -= kRun) {
        std::byte* start = host + offsets[end - kRun];
#pragma GCC unroll 1
        for (u32 i = 0; i < kRun; ++i) isa::write_lane<kBytes>(start + i * kStride, from, end - kRun + i);
      }
    } else {
      for (u32 lane = kWarpSize; lane-- > 0;) isa::write_lane<kBytes>(host + offsets[lane], from, lane);
    }
  }
};

bool has_runs(const Row& offsets, u32 stride) {
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    if (offsets[lane] != offsets[lane - lane % kRun] + lane % kRun * stride) return false;
  }
  return true;
}

template <bool kGlobal, bool kStore, u32 kBytes>
Repeat sized_repeat(isa::SimdTarget target, const Row& offsets) {
  const auto of = [&]<Runs kRuns>() {
    return isa::compiled_for<Move<kGlobal, kStore, kBytes, kRuns>, bool, AccessPattern&, isa::Warp&,
                             const isa::Instruction&>(target);
  };
  if (has_runs(offsets, kBytes)) return of.template operator()<Runs::Consecutive>();
  if constexpr (!kStore) {
    if (has_runs(offsets, 0)) return of.template operator()<Runs::Same>();
  }
  return of.template operator()<Runs::Irregular>();
}

template <bool kGlobal, bool kStore>
Repeat repeat_for(isa::SimdTarget target, u32 bytes, const Row& offsets) {
  switch (bytes) {
    case 1: return sized_repeat<kGlobal, kStore, 1>(target, offsets);
    case 2: return sized_repeat<kGlobal, kStore, 2>(target, offsets);
    case 4: return sized_repeat<kGlobal, kStore, 4>(target, offsets);
    case 8: return sized_repeat<kGlobal, kStore, 8>(target, offsets);
    default: return sized_repeat<kGlobal, kStore, 16>(target, offsets);
  }
}

bool is_plain_move(const isa::Instruction& in) {
  const isa::MemoryUse& use = in.memory;
  return (use.space == Space::Global || use.space == Space::Shared) && !use.coherent && use.bytes <= 16 &&
         (use.op == isa::MemoryOp::Load || use.op == isa::MemoryOp::Store) && !(in.mode & isa::kSignExtend);
}

}  // namespace

RepeatedAccesses::RepeatedAccesses(const Launch& launch)
    : target_(launch.program().target),
      lag_(round_up<u32>(8, divide_up<u32>(launch.config().block.count(), kWarpSize))),
      entries_(launch.program().instructions.size()) {}

bool RepeatedAccesses::replace(Entry& entry, const isa::Instruction& instruction, const isa::Effects& effects) const {
  constexpr u32 kLongestWait = 1024, kSectorBytes = 32;
  constexpr u64 kWidestSpan = 1 << 30;
  entry.wait = entry.next_wait;
  entry.next_wait = std::min(2 * entry.next_wait, kLongestWait);
  // The portable target stays with the handlers, so that tests have a reference.
  if (!is_plain_move(instruction) || target_ == isa::SimdTarget::Portable) return false;

  const bool global = instruction.memory.space == Space::Global, store = instruction.memory.op == isa::MemoryOp::Store;
  const isa::Access& access = global ? effects.global : effects.shared;
  u64 lowest = ~u64{0}, highest = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    lowest = std::min(lowest, access.address(lane));
    highest = std::max(highest, access.address(lane));
  }
  if (highest - lowest > kWidestSpan) return false;

  if (!entry.pattern) entry.pattern = std::make_unique<AccessPattern>();
  AccessPattern& pattern = *entry.pattern;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    pattern.distances[lane] = access.address(lane) - access.address(0);
    pattern.offsets[lane] = access.address(lane) - lowest;
  }
  pattern.lag = lag_;
  pattern.span = highest - lowest + access.bytes;
  pattern.phase_mask = (lowest == highest ? access.bytes : global ? kSectorBytes : std::max<u32>(access.bytes, 4)) - 1;
  pattern.phase = access.address(0) & pattern.phase_mask;
  const auto choose = global ? (store ? repeat_for<true, true> : repeat_for<true, false>)
                             : (store ? repeat_for<false, true> : repeat_for<false, false>);
  pattern.repeat = choose(target_, access.bytes, pattern.offsets);
  return true;
}

}  // namespace warpgrind::exec
