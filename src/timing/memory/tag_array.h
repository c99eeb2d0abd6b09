// The tags of a set-associative cache that evicts the least recently used line. Both L1 and L2 are made of these.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/prefetch.h"
#include "isa/simd.h"
#include "timing/memory/line.h"

namespace warpgrind::timing {

// `Entry` is what the cache keeps for each line.
template <class Entry>
class TagArray {
 public:
  static constexpr std::uint32_t kWays = 16;

  struct Slot {
    Entry* entry;
    bool present;    // if not, `entry` is still that of the evicted line, or Entry{}
    LineId evicted;  // kNoLine if none was
  };

  // Empties the cache, which from now on holds about `lines` lines.
  void reset(std::uint64_t lines) {
    set_count_ = std::max<std::uint64_t>(1, lines / kWays);
    if (sets_.size() < set_count_) sets_.resize(set_count_);
    ++generation_;
  }

  // Leaves the order of use as it is.
  Entry* find(LineId line) {
    Set& set = set_of(line);
    const std::uint32_t way = set.way_of(line);
    return way < kWays ? &set.entries[way] : nullptr;
  }

  // Makes the line the most recently used, in place of the least if it is absent.
  Slot use(LineId line) {
    Set& set = set_of(line);
    std::uint32_t way = set.way_of(line);
    Slot slot{.present = way < kWays, .evicted = kNoLine};
    if (slot.present) {
      set.move_to_front(way);
    } else {
      way = set.order >> 60;
      set.order = std::rotl(set.order, 4);
      slot.evicted = std::exchange(set.tags[way], line);
    }
    slot.entry = &set.entries[way];
    return slot;
  }

  void prefetch(LineId line) const { prefetch_bytes(&sets_[index_of(line)], sizeof(Set)); }

 private:
  struct alignas(64) Set {
    LineId tags[kWays];
    std::uint64_t order;  // a way in each nibble, the most recently used lowest
    std::uint32_t generation = 0;
    Entry entries[kWays];

    // kWays if absent.
    std::uint32_t way_of(LineId line) const {
      return std::countr_zero(isa::matches_among_16(tags, line) | 1U << kWays);
    }

    void move_to_front(std::uint32_t way) {
      constexpr std::uint64_t kOnes = 0x1111'1111'1111'1111;
      const std::uint64_t difference = order ^ way * kOnes;
      const int shift = std::countr_zero((difference - kOnes) & ~difference & kOnes * 8) - 3;
      const std::uint64_t newer = (std::uint64_t{1} << shift) - 1;
      order = (order & ~newer << 4) | (order & newer) << 4 | way;
    }
  };

  // Multiplying by the golden ratio spreads any run of evenly spaced lines almost evenly.
  std::uint32_t index_of(LineId line) const { return pick(line * 0x9e37'79b9U, set_count_); }

  // Sets are emptied when first used, so that a small launch does not pay for a large cache.
  Set& set_of(LineId line) {
    Set& set = sets_[index_of(line)];
    if (set.generation != generation_) [[unlikely]] {
      empty(set);
    }
    return set;
  }
  [[gnu::noinline]] void empty(Set& set) const {
    set = {.order = 0xfedc'ba98'7654'3210, .generation = generation_};
    std::fill_n(set.tags, kWays, kNoLine);
  }

  std::vector<Set> sets_;
  std::uint32_t set_count_ = 0;
  std::uint32_t generation_ = 0;
};

}  // namespace warpgrind::timing
