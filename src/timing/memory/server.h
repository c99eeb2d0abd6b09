// Time finer than a cycle, and a resource that serves one thing at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "timing/launch_timing.h"

namespace warpgrind::timing {

// L2 and DRAM have clocks of their own, so their times are fractions of the SM's cycle.
using Ticks = std::uint64_t;
inline constexpr Ticks kTicksPerCycle = 4096;

constexpr Ticks to_ticks(Cycles cycles) { return cycles * kTicksPerCycle; }
constexpr Cycles to_cycles(Ticks ticks) { return ticks / kTicksPerCycle; }
inline Ticks fractional_ticks(double cycles) { return std::llround(cycles * kTicksPerCycle); }

class Server {
 public:
  // When the service starts. Calls come in the order of arrival.
  Ticks serve(Ticks arrival, Ticks duration) {
    const Ticks start = std::max(arrival, free_);
    free_ = start + duration;
    return start;
  }
  Ticks free_at() const { return free_; }

 private:
  Ticks free_ = 0;
};

}  // namespace warpgrind::timing
