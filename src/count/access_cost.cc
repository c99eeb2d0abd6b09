#include "count/access_cost.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/rounding.h"
#include "isa/simd.h"

namespace warpgrind::count {
namespace {

using isa::Access;
using isa::kWarpSize;
using isa::LaneMask;
using isa::MemoryOp;
using isa::u16;
using isa::u32;
using isa::u64;
using isa::u8;

constexpr u32 kSectorBytes = 32, kBankBytes = 4, kWavefrontBytes = 32 * kBankBytes;

// Numbers the distinct values that a warp's lanes have.
class Distinct {
 public:
  u32 number(u64 value) {
    u32 slot = (value * 0x9e37'79b9'7f4a'7c15) >> (64 - kSlotBits);
    for (; slots_[slot]; slot = (slot + 1) % slots_.size()) {
      if (values_[slots_[slot] - 1] == value) return slots_[slot] - 1;
    }
    values_[count_] = value;
    slots_[slot] = ++count_;
    return count_ - 1;
  }
  u32 count() const { return count_; }

 private:
  static constexpr int kSlotBits = 8;
  std::array<u8, 1 << kSlotBits> slots_{};
  std::array<u64, kWarpSize> values_;
  u32 count_ = 0;
};

bool is_atomic(const isa::MemoryUse& use) { return use.op == MemoryOp::Atomic || use.op == MemoryOp::Reduction; }

// What the lanes would need if they were adjacent, unless sharing addresses makes them need even less.
u16 ideal(const Access& access, u32 unit_bytes, u32 actual) {
  return std::min(divide_up<u32>(std::popcount(access.lanes) * access.bytes, unit_bytes), actual);
}

// Whether every lane has the address of lane ^ `distance`, where both take part.
bool pairs_agree(const Access& access, LaneMask lanes, u32 distance) {
  for (const u32 lane : isa::each_lane(lanes)) {
    if (access.lanes & isa::lane_bit(lane ^ distance) && access.address(lane) != access.address(lane ^ distance))
      return false;
  }
  return true;
}

// The most turns that any bank needs to serve `lanes`. A wide access's first word stands for its others.
struct BankTurns {
  template <class Simd>
  static u32 run(const isa::Row& addresses, LaneMask lanes, bool same_word_shares) {
    if (!same_word_shares) return by_counting(addresses, lanes);
    isa::Row chosen;
    Simd::expand(chosen, lanes);
    u32 lowest = ~0U, highest = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      lowest = std::min(lowest, addresses[lane] | ~chosen[lane]);
      highest = std::max(highest, addresses[lane] & chosen[lane]);
    }
    const u32 rows = (highest / kBankBytes - lowest / kBankBytes) / kWarpSize + 1;
    if (rows <= kRowsInAByte) return by_bits(addresses, chosen, addresses[isa::first_lane(lanes)]);
    return rows <= kMostMarkedRows ? by_marks(addresses, chosen, lowest, rows)
                                   : by_narrowing<Simd>(addresses, chosen, lanes);
  }

  static constexpr u32 kRowsInAByte = 8, kMostMarkedRows = 32;
  typedef u8 ByBank __attribute__((vector_size(kWarpSize), may_alias));

  static u32 most_of(const ByBank& turns) {
    u8 most = 0;
#pragma GCC unroll 1  // or GCC unrolls it before it can vectorise it
    for (u32 bank = 0; bank < kWarpSize; ++bank) most = std::max(most, reinterpret_cast<const u8*>(&turns)[bank]);
    return most;
  }

  static u32 by_counting(const isa::Row& addresses, LaneMask lanes) {
    ByBank turns{};
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      reinterpret_cast<u8*>(&turns)[addresses[lane] / kBankBytes % kWarpSize] += lanes >> lane & 1;
    return most_of(turns);
  }

  // Each lane sets the bit of its row in the byte of its bank, by a window on a table. Idle ones repeat the leader.
  static u32 by_bits(const isa::Row& addresses, const isa::Row& chosen, u32 leader) {
    alignas(64) static constexpr auto kRowBits = [] {
      std::array<u8, kRowsInAByte * 2 * kWarpSize> bits{};
      for (u32 row = 0; row < kRowsInAByte; ++row) bits[(2 * row + 1) * kWarpSize - 1] = 1 << row;
      return bits;
    }();
    isa::Row windows;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const u32 word = (leader ^ ((addresses[lane] ^ leader) & chosen[lane])) / kBankBytes;
      windows[lane] = (word & (kRowsInAByte - 1) * kWarpSize) * 2 + word % kWarpSize;
    }
    asm volatile("" : "+m"(windows));  // or GCC takes each word out of its vector, which is slower
    typedef u16 Pairs __attribute__((vector_size(kWarpSize), may_alias, aligned(1)));
    Pairs bits{};
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) bits |= *reinterpret_cast<const Pairs*>(&kRowBits[windows[lane]]);
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    return most_of(ByBank((bits + (bits >> 4)) & 0x0f0f));
  }

  // Each lane marks its word in a table with a column for each bank. Idle ones mark the lowest word again.
  static u32 by_marks(const isa::Row& addresses, const isa::Row& chosen, u32 lowest, u32 rows) {
    constexpr u32 kRowsAtOnce = 4;
    ByBank marks[kMostMarkedRows + kRowsAtOnce], turns{};
    for (u32 row = 0; row <= rows; row += kRowsAtOnce) {
      for (u32 i = 0; i < kRowsAtOnce; ++i) marks[row + i] = ByBank{};
      asm volatile("");  // or GCC calls memset
    }
    isa::Row words;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      words[lane] = (addresses[lane] / kBankBytes - lowest / kBankBytes) & chosen[lane];
    asm volatile("" : "+m"(words));  // or GCC takes each word out of its vector, which is slower
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) reinterpret_cast<u8*>(marks)[words[lane]] = 1;
    for (u32 row = 0; row <= rows; row += kRowsAtOnce)
      turns += (marks[row] + marks[row + 1]) + (marks[row + 2] + marks[row + 3]);
    return most_of(turns);
  }

  // Each lane narrows down the lanes that agree with it, one bit of the address at a time.
  template <class Simd>
  static u32 by_narrowing(const isa::Row& addresses, isa::Row& alike, LaneMask lanes) {
    u32 differing = 0;
    const u32 origin = addresses[isa::first_lane(lanes)];
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      differing |= (addresses[lane] ^ origin) & alike[lane];
      alike[lane] &= lanes;
    }
    const auto narrow = [&](u32 bits) {
      for (const u32 bit : isa::each_lane(bits & differing)) {
        isa::Row set;
        for (u32 lane = 0; lane < kWarpSize; ++lane)
          set[lane] = static_cast<isa::i32>(addresses[lane] << (31 - bit)) >> 31;
        const LaneMask with_bit = Simd::signs(set);
        for (u32 lane = 0; lane < kWarpSize; ++lane) alike[lane] &= ~(set[lane] ^ with_bit);
      }
    };
    narrow(kWavefrontBytes - kBankBytes);
    isa::Row same_bank;
    Simd::copy(&same_bank, &alike);
    narrow(~(kWavefrontBytes - 1));
    const auto is_first = [&](u32 lane) { return (alike[lane] & (isa::kLaneBits[lane] - 1)) == 0; };
    return most_bits(same_bank, isa::lanes_where<Simd>(is_first));
  }

  static u32 most_bits(const isa::Row& words, u32 mask) {
    u32 most = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) most = std::max(most, count_bits(words[lane] & mask));
    return most;
  }

  // Unlike std::popcount, this vectorises.
  static u32 count_bits(u32 bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    bits += bits >> 16;
    return (bits + (bits >> 8)) & 0x3f;
  }
};

u32 bank_turns(const Access& access, LaneMask lanes, bool same_word_shares) {
  static const auto count = isa::compiled_for<BankTurns, u32, const isa::Row&, LaneMask, bool>(isa::host_simd_target());
  if (!lanes) return 0;
  if (access.shape == Access::Shape::Scattered) return count(access.low, lanes, same_word_shares);
  isa::Row addresses;
  for (u32 lane = 0; lane < kWarpSize; ++lane) addresses[lane] = access.address(lane);
  return count(addresses, lanes, same_word_shares);
}

LaneMask lane_range(u32 first, u32 count) { return isa::kAllLanes >> (kWarpSize - count) << first; }

// The lanes take turns at the banks that they write, and within each turn at the banks that they read.
u16 cached_copy_wavefronts(const Access& global, const Access& shared) {
  const u32 group = kWavefrontBytes / shared.bytes;
  u32 wavefronts = 0;
  for (u32 first = 0; first < kWarpSize; first += group) {
    for (LaneMask left = shared.lanes & lane_range(first, group); left;) {
      const LaneMask turn = isa::first_in_each_bank(shared, left);
      wavefronts += std::max(bank_turns(global, turn & global.lanes, false), 1U);
      left &= ~turn;
    }
  }
  return wavefronts;
}

struct BypassCost {
  u32 sectors = 0, wavefronts = 0;
  std::array<u8, kWarpSize> wavefront_of{};
};

// Data comes from the L2 by sectors, and two lanes share one only if it lands whole in a sector of shared memory. A
// wavefront writes sectors of one line, moved alike and with the same halves, to one line.
template <class Move>
BypassCost bypass_cost(const Access& global, const Access& shared, Move move_between) {
  constexpr u32 kHalf = kSectorBytes / 2;
  const auto move = [&](u32 lane) { return move_between(global.address(lane), shared.address(lane)) << 20; };
  Distinct sectors, wavefronts;
  BypassCost cost;
  std::array<u8, kWarpSize> sector_of{}, halves{};
  for (const u32 lane : isa::each_lane(global.lanes)) {
    const bool whole =
        std::is_same_v<Move, std::bit_xor<>> || (global.address(lane) - shared.address(lane)) % kSectorBytes == 0;
    sector_of[lane] = sectors.number(move(lane) | round_down(shared.address(lane), whole ? kSectorBytes : kHalf));
    halves[sector_of[lane]] |= shared.address(lane) & kHalf ? 2 : 1;
  }
  for (const u32 lane : isa::each_lane(global.lanes)) {
    const u64 lines = shared.address(lane) / kWavefrontBytes << 1 | global.address(lane) / kWavefrontBytes % 2;
    cost.wavefront_of[lane] = wavefronts.number(move(lane) | lines << 2 | halves[sector_of[lane]]);
  }
  cost.sectors = sectors.count();
  cost.wavefronts = wavefronts.count();
  return cost;
}

// A line can be shifted or swizzled on its way.
BypassCost least_bypass_cost(const Access& global, const Access& shared) {
  const BypassCost shifted = bypass_cost(global, shared, std::minus()),
                   swizzled = bypass_cost(global, shared, std::bit_xor());
  BypassCost least = shifted.wavefronts <= swizzled.wavefronts ? shifted : swizzled;
  least.sectors = std::min(shifted.sectors, swizzled.sectors);
  return least;
}

// A copy that can ignore its source takes a store's wavefronts.
void add_bypassing_copy(const Access& global, const Access& shared, bool can_ignore_source, CopyCost& cost) {
  const BypassCost least = least_bypass_cost(global, shared);
  cost.global.actual = least.sectors;
  cost.global.ideal = ideal(global, kSectorBytes, cost.global.actual);
  if (!can_ignore_source) cost.shared.actual = std::max<u32>(least.wavefronts, cost.shared.ideal);
}

}  // namespace

AccessCost global_cost(const Access& access, const isa::MemoryUse& use) {
  Distinct addresses, sectors;
  std::array<u8, kWarpSize> repeats{}, turns{};
  for (const u32 lane : isa::each_lane(access.lanes)) {
    const u64 address = access.address(lane);
    u8& turn = turns[sectors.number(address / kSectorBytes)];
    turn = is_atomic(use) ? std::max(turn, ++repeats[addresses.number(address)]) : 1;
  }
  AccessCost cost{.actual = static_cast<u16>(sectors.count()), .ideal = ideal(access, kSectorBytes, sectors.count())};
  // Atomics on one address take turns, and each turn sends its sectors again.
  for (u32 i = 0; i < sectors.count(); ++i) cost.in_l1 += turns[i];
  return cost;
}

// The lanes' words at one offset are side by side, eight to a sector.
AccessCost local_cost(const Access& access, const isa::MemoryUse&) {
  constexpr u32 kLanesInSector = kSectorBytes / sizeof(u32);
  Distinct sectors;
  for (const u32 lane : isa::each_lane(access.lanes)) {
    sectors.number(access.address(lane) / sizeof(u32) * kWarpSize + lane / kLanesInSector);
  }
  const u32 words = divide_up<u32>(access.bytes, sizeof(u32));
  return {.actual = static_cast<u16>(words * sectors.count()), .in_l1 = static_cast<u16>(words)};
}

// Wide accesses go by half or quarter warps. A load serves two of those at once if its lanes agree in pairs and do not
// conflict.
AccessCost shared_cost(const Access& access, const isa::MemoryUse& use) {
  const bool shares = !is_atomic(use) || use.merges_lanes;
  const u16 passes = use.compares ? 2 : 1;
  if (access.bytes <= kBankBytes) {
    const u16 turns = passes * bank_turns(access, access.lanes, shares);
    return {.actual = turns, .ideal = std::min(passes, turns), .in_l1 = passes};
  }
  const u32 group = kWavefrontBytes / access.bytes, both = 2 * group;
  AccessCost cost;
  for (u32 first = 0; first < kWarpSize; first += both) {
    const LaneMask lanes = access.lanes & lane_range(first, both), lower = lanes & lane_range(first, group);
    const bool pairs = use.op == MemoryOp::Load && (pairs_agree(access, lanes, 1) || pairs_agree(access, lanes, 2));
    cost.actual += pairs && bank_turns(access, lanes, true) == 1
                       ? 1
                       : bank_turns(access, lower, shares) + bank_turns(access, lanes & ~lower, shares);
    cost.in_l1 += pairs ? lanes != 0 : (lower != 0) + (lanes != lower);
  }
  cost.ideal = ideal(access, kWavefrontBytes, cost.actual);
  for (u16* count : {&cost.actual, &cost.ideal, &cost.in_l1}) *count *= passes;
  return cost;
}

CopyCost copy_cost(const Access& global, const Access& shared, const isa::MemoryUse& use, bool can_ignore_source) {
  const isa::MemoryUse store{.op = MemoryOp::Store};
  CopyCost cost{global_cost(global, store), shared_cost(shared, store)};
  if (use.bypasses_l1) {
    add_bypassing_copy(global, shared, can_ignore_source, cost);
    Access filled = shared;
    filled.lanes = global.lanes;
    cost.global.in_l1 = global_cost(filled, store).actual;
  } else {
    cost.shared.actual = cached_copy_wavefronts(global, shared);
  }
  return cost;
}

std::array<u8, kWarpSize> copy_pieces(const Access& global, const Access& shared) {
  return least_bypass_cost(global, shared).wavefront_of;
}

}  // namespace warpgrind::count
