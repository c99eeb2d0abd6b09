// An instruction mostly repeats its pattern of addresses, moved along by whole sectors or words. So each remembers its
// last pattern and what that cost.
#pragma once

#include <vector>

#include "count/access_cost.h"
#include "isa/program.h"
#include "isa/simd.h"

namespace warpgrind::count {

class RememberedCosts {
 public:
  explicit RememberedCosts(const isa::Program& program) {
    isa::u32 count = 0;
    for (const isa::Instruction& instruction : program.instructions) {
      positions_.push_back(count);
      count += has_one_space(instruction.memory);
    }
    patterns_.resize(count);
  }

  static bool has_one_space(const isa::MemoryUse& use) {
    return use.space >= isa::Space::Global && use.space <= isa::Space::Local;
  }

  // Of a step that some lane executed, whose instruction `has_one_space`.
  template <class Simd>
  AccessCost of(const isa::Instruction& instruction, const isa::Effects& effects) {
    const isa::MemoryUse& use = instruction.memory;
    Pattern& pattern = patterns_[positions_[instruction.index]];
    if (use.space == isa::Space::Global) return pattern.cost_of<Simd, global_cost, 32>(effects.global, use);
    if (use.space == isa::Space::Shared) return pattern.cost_of<Simd, shared_cost, 4>(effects.shared, use);
    return pattern.cost_of<Simd, local_cost, 4>(effects.local, use);
  }

 private:
  struct Pattern {
    isa::u64 key = 0;  // the lanes, the shape, and the first lane's address modulo the period
    AccessCost cost;
    isa::u32 misses = 0;  // in a row
    isa::Row distances;   // if Scattered: from the first lane's address

    template <class Simd, auto kCost, isa::u32 kPeriod>
    AccessCost cost_of(const isa::Access& access, const isa::MemoryUse& use) {
      using isa::u32;
      const bool scattered = access.shape == isa::Access::Shape::Scattered;
      const u32 leader = isa::first_lane(access.lanes), origin = scattered ? access.low[leader] : access.base;
      const isa::u64 new_key = isa::u64{access.lanes} << 32 | static_cast<u32>(access.shape) << 8 | origin % kPeriod;
      if (!scattered && key == new_key) return cost;
      if (scattered) {
        // Addresses that come from data never repeat, so after a while it looks only now and then.
        constexpr u32 kPatience = 16, kLooksOnceIn = 32;
        if (++misses > kPatience && misses % kLooksOnceIn > 1) return kCost(access, use);
        // The low words cannot tell patterns apart whose lanes differ in the high one.
        const auto far = [&](u32 lane) { return kCost == global_cost ? access.high[lane] ^ access.high[leader] : 0; };
        const auto moved = [&](u32 lane) { return ((access.low[lane] - origin) ^ distances[lane]) | far(lane); };
        if (key == new_key && isa::all_zero<Simd>(access.lanes, moved)) return misses = 0, cost;
        if (kCost == global_cost && !isa::all_zero<Simd>(access.lanes, far)) return kCost(access, use);
        isa::Row now;
        for (u32 lane = 0; lane < isa::kWarpSize; ++lane) now[lane] = access.low[lane] - origin;
        Simd::copy(&distances, &now);
      }
      key = new_key;
      return cost = kCost(access, use);
    }
  };

  std::vector<Pattern> patterns_;
  std::vector<isa::u32> positions_;  // by Instruction::index
};

}  // namespace warpgrind::count
