#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "count/launch_counts.h"
#include "exec/launch.h"
#include "timing/launch_timing.h"
#include "timing/relief.h"

namespace warpgrind::timing {

struct Demands;

struct TimingOptions {
  unsigned jobs = 1;
  bool flush_caches = true;  // --cache-control all
  bool record_timeline = false;
  bool run_ahead = true;  // false is slower and gives the same numbers, unless warps race
  // Once a launch has executed this many warp instructions, the rest of its blocks are counted and not timed.
  // Once one wave has cost an eighth of that, or far less if it has lasted long, so are most laps of its loops.
  std::optional<std::uint64_t> sample_after = 50'000'000;
  Demands* demands = nullptr;  // if given, it gets what the launch asked of the card

  // For experiments.
  std::span<const Relief> reliefs;                      // by Instruction::index
  std::uint64_t most_blocks = ~std::uint64_t{0};        // the later ones do not run
  std::uint64_t most_instructions = ~std::uint64_t{0};  // that are timed, after which it is Interrupted
};

// The modelled card. It lasts from launch to launch, as its L2 does.
class TimedGpu {
 public:
  explicit TimedGpu(const gpu::GpuSpec& gpu);
  ~TimedGpu();

  std::optional<exec::KernelFault> run(exec::Launch& launch, const TimingOptions& options, count::LaunchCounts& counts,
                                       LaunchTiming& timing);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpgrind::timing
