#include "exec/repeated_accesses.h"

#include <algorithm>
#include <string_view>
#include <tuple>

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

constexpr u32 kRun = AccessPattern::kRun;
// Whole is for narrow loads, whose runs alone are too short for a vector.
enum class Runs { Whole, Consecutive, Same, Irregular };

template <bool kGlobal, bool kStore, u32 kBytes, Runs kRuns>
struct Move {
  static constexpr std::size_t kStride = kRuns == Runs::Consecutive ? kBytes : 0;

  template <class Simd>
  static bool run(AccessPattern& pattern, const Row& low, Row* data, u64 uniform, const void* other) {
    const Row& high = kGlobal ? *static_cast<const Row*>(other) : low;
    u64 lowest = 0;
    if (!pattern.matches<Simd, kGlobal>(low, high, uniform, lowest)) return false;
    if (lowest - (kGlobal ? pattern.valid.first : 0) >= pattern.valid.count) [[unlikely]] {
      return kGlobal && run_in_another_page(pattern, lowest, data);
    }
    return kGlobal ? move_global(pattern, lowest, data)
                   : move(static_cast<std::byte*>(const_cast<void*>(other)) + lowest, pattern, data);
  }

  // Apart, so that the usual path needs no stack frame.
  [[gnu::noinline]] static bool run_in_another_page(AccessPattern& pattern, u64 lowest, Row* data) {
    return pattern.valid.move_to_page(*pattern.memory, lowest, pattern.span) && move_global(pattern, lowest, data);
  }

  static bool move_global(AccessPattern& pattern, u64 lowest, Row* data) {
    std::byte* host = pattern.valid.host + (lowest - pattern.valid.first);
    pattern.last_lowest = lowest;
    pattern.prefetch_later_repeat(host);
    return move(host, pattern, data);
  }

  static bool move(std::byte* host, const AccessPattern& pattern, Row* data) {
    kStore ? store(host, pattern.offsets, data) : load(data, host, pattern.offsets);
    return true;
  }

  static void load(Row* __restrict to, const std::byte* __restrict host, const Row& offsets) {
    if constexpr (kRuns == Runs::Whole) {
      isa::read_lanes<kBytes>(to, host, false, 0, kWarpSize, [](std::size_t lane) { return lane * kBytes; });
    } else if constexpr (kRuns == Runs::Irregular) {
      isa::read_lanes<kBytes>(to, host, false, 0, kWarpSize, [&](u32 lane) { return offsets[lane]; });
    } else {
#pragma GCC unroll 4
      for (u32 first = 0; first < kWarpSize; first += kRun) {
        isa::read_lanes<kBytes>(to, host + offsets[first], false, first, kRun, [](u32 i) { return i * kStride; });
      }
    }
  }

  // In the order of isa::in_store_order.
  static void store(std::byte* __restrict host, const Row& offsets, const Row* __restrict from) {
    constexpr u32 kGroup = isa::kStoreGroup<kBytes>;
    if constexpr (kRuns == Runs::Consecutive) {
#pragma GCC unroll 4
      for (u32 done = 0; done < kWarpSize; done += kRun) {
        const u32 first = done ^ (kGroup - kRun);
        std::byte* start = host + offsets[first];
#pragma GCC unroll 1
        for (u32 i = 0; i < kRun; ++i) isa::write_lane<kBytes>(start + i * kStride, from, first + i);
      }
    } else {
      for (u32 done = 0; done < kWarpSize; ++done) {
        const u32 lane = done ^ (kGroup - 1);
        isa::write_lane<kBytes>(host + offsets[lane], from, lane);
      }
    }
  }
};

template <bool kStore, u32 kBytes, Runs kRuns>
struct LocatedMove {
  template <class Simd>
  static void run(const AccessPattern& pattern, std::byte* host, Row* data) {
    Move<false, kStore, kBytes, kRuns>::move(host, pattern, data);
  }
};

using Ways = std::pair<AccessPattern::Repeat, AccessPattern::Move>;

template <bool kGlobal, bool kStore, u32 kBytes>
Ways sized_repeat(isa::SimdTarget target, const AccessPattern& pattern) {
  const auto of = [&]<Runs kRuns>() -> Ways {
    return {
        isa::compiled_for<Move<kGlobal, kStore, kBytes, kRuns>, bool, AccessPattern&, const Row&, Row*, u64,
                          const void*>(target),
        isa::compiled_for<LocatedMove<kStore, kBytes, kRuns>, void, const AccessPattern&, std::byte*, Row*>(target)};
  };
  if constexpr (!kStore && kBytes < 4) {
    if (pattern.has_runs(kBytes, kWarpSize)) return of.template operator()<Runs::Whole>();
  }
  if (pattern.has_runs(kBytes)) return of.template operator()<Runs::Consecutive>();
  if constexpr (!kStore) {
    if (pattern.has_runs(0)) return of.template operator()<Runs::Same>();
  }
  return of.template operator()<Runs::Irregular>();
}

template <bool kGlobal, bool kStore>
Ways choose_repeat(isa::SimdTarget target, u32 bytes, const AccessPattern& pattern) {
  switch (bytes) {
    case 1: return sized_repeat<kGlobal, kStore, 1>(target, pattern);
    case 2: return sized_repeat<kGlobal, kStore, 2>(target, pattern);
    case 4: return sized_repeat<kGlobal, kStore, 4>(target, pattern);
    case 8: return sized_repeat<kGlobal, kStore, 8>(target, pattern);
    default: return sized_repeat<kGlobal, kStore, 16>(target, pattern);
  }
}

bool is_plain_move(const isa::Instruction& in) {
  const isa::MemoryUse& use = in.memory;
  return (use.space == Space::Global || use.space == Space::Shared) && !use.coherent && use.bytes <= 16 &&
         (use.op == isa::MemoryOp::Load || use.op == isa::MemoryOp::Store) && !use.sign_extends;
}

}  // namespace

[[gnu::noinline]] bool ValidRange::move_to_page(const isa::AddressSpace& memory, u64 lowest, u32 span) {
  constexpr u64 kPageBytes = isa::AddressSpace::kPageBytes;
  u64 bytes = kPageBytes;
  first = round_down(lowest, kPageBytes);
  if (lowest - first + span > bytes || !memory.translate(first, bytes)) first = lowest, bytes = span;
  host = memory.translate(first, bytes);
  count = host ? bytes - span + 1 : 0;
  return count;
}

bool SamePatterns::look_again(SamePatterns& patterns) {
  for (const auto& [pattern, signature] : patterns.signatures) {
    if (pattern->signature != signature) return false;
  }
  patterns.seen = *patterns.changes;
  return true;
}

AccessOperands::AccessOperands(const isa::Instruction& instruction)
    : low(instruction.src[0]),
      high(low.selector == isa::kWideAddress ? isa::Operand{low.row + 1, low.file} : isa::Operand{}),
      uniform(instruction.src[1]),
      data(instruction.memory.op == isa::MemoryOp::Store ? instruction.src[isa::kStoredSource] : instruction.dst[0]) {}

bool AccessPattern::has_runs(u32 stride, u32 length) const {
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    if (offsets[lane] != offsets[lane - lane % length] + lane % length * stride) return false;
  }
  return true;
}

bool AccessPattern::repeat_for(isa::Warp& warp, const isa::Instruction& instruction) {
  const AccessOperands operands(instruction);
  const bool global = instruction.memory.space == Space::Global;
  const Row* uniform = warp.rows(operands.uniform);
  return repeat(*this, *warp.rows(operands.low), warp.rows(operands.data),
                (u64{uniform[global][0]} << 32 | uniform[0][0]) + instruction.offset - (global ? 0 : warp.shared_base),
                global ? static_cast<void*>(warp.rows(operands.high)) : warp.block->shared);
}

void RepeatedAccesses::forget_pages() {
  for (const isa::Instruction* instruction : learnt_) {
    if (instruction->memory.space == Space::Global) pattern(*instruction)->valid = {};
  }
}

bool RepeatedAccesses::replace(Entry& entry, const isa::Instruction& instruction, const isa::Effects& effects) {
  constexpr u32 kLongestWait = 1024, kSectorBytes = 32;
  constexpr u64 kWidestSpan = 1 << 30;
  entry.wait = entry.next_wait;
  entry.next_wait = std::min(2 * entry.next_wait, kLongestWait);
  const isa::SimdTarget target = constants_.program->target;
  // The portable target stays with the handlers, so that tests have a reference.
  if (!is_plain_move(instruction) || target == isa::SimdTarget::Portable) return false;

  const bool global = instruction.memory.space == Space::Global, store = instruction.memory.op == isa::MemoryOp::Store;
  const isa::Access& access = global ? effects.global : effects.shared;
  u64 lowest = ~u64{0}, highest = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    lowest = std::min(lowest, access.address(lane));
    highest = std::max(highest, access.address(lane));
  }
  if (highest - lowest > kWidestSpan) return false;

  if (!entry.pattern) {
    entry.pattern = std::make_unique<AccessPattern>();
    learnt_.push_back(&instruction);
  }
  entry.sample = std::make_unique<isa::Access>(access);
  AccessPattern& pattern = *entry.pattern;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    pattern.distances[lane] = access.address(lane) - access.address(0);
    pattern.offsets[lane] = access.address(lane) - lowest;
  }
  pattern.scale = instruction.src[0].selector;
  pattern.memory = constants_.memory;
  pattern.lag = round_up<u32>(8, divide_up<u32>(constants_.block.count(), kWarpSize));
  pattern.span = highest - lowest + access.bytes;
  pattern.valid = global ? ValidRange{} : ValidRange::in_shared(constants_.shared_bytes, pattern.span);
  pattern.phase_mask = (lowest == highest ? access.bytes : global ? kSectorBytes : std::max<u32>(access.bytes, 4)) - 1;
  pattern.phase = access.address(0) & pattern.phase_mask;
  pattern.signature =
      std::hash<std::string_view>{}({reinterpret_cast<const char*>(&pattern.distances), sizeof(Row)}) + pattern.phase;
  const auto choose = global ? (store ? choose_repeat<true, true> : choose_repeat<true, false>)
                             : (store ? choose_repeat<false, true> : choose_repeat<false, false>);
  std::tie(pattern.repeat, pattern.move) = choose(target, access.bytes, pattern);
  return true;
}

}  // namespace warpgrind::exec
