// Shortens the timing of a launch whose blocks run for long. Each SM is timed for a window, and then its warps execute
// laps of their loops in no time, each as many as it would have made in a far longer while. So the model sees the same
// grid with shorter loops: its waves, prologues and tail keep their shape. Each SM keeps count of the cycles left out.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "count/launch_counts.h"
#include "timing/memory/memory_system.h"
#include "timing/sampling/extrapolation.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {

class LoopSampler {
 public:
  // It begins when one wave of blocks has cost as much to time as `after` warp instructions.
  LoopSampler(const exec::Launch& launch, const ProgramTiming& program, std::optional<std::uint64_t> after,
              std::uint64_t wave);

  const LapPlan& plan() const { return plan_; }
  // Of the laps left out so far.
  std::uint64_t instructions() const { return instructions_; }
  Cycles mean_cycles() const { return static_cast<Cycles>(mean_cycles_); }

  struct Progress {
    Cycles now = 0;
    std::uint64_t instructions = 0, resident_warps = 0, retired_blocks = 0;
  };
  // Call it after each epoch.
  void observe(const Progress& progress, std::span<const std::unique_ptr<Sm>> sms,
               std::span<const std::unique_ptr<Worker>> workers, MemorySystem& memory);
  void on_end(std::uint32_t sm, const LapSkipper& laps);
  // Whether the place that has just come free there would get one of the blocks that are `left`.
  bool comes_in_time(std::uint32_t sm, std::uint64_t left, std::span<const std::unique_ptr<Sm>> sms);
  // For a launch that left some out.
  void extrapolate(std::span<const std::unique_ptr<Sm>> sms, const count::LaunchCounts& timed,
                   const count::LaunchCounts& untimed, LaunchTiming& timing);

 private:
  void begin_if_costly(const Progress& progress, std::span<const std::unique_ptr<Worker>> workers,
                       MemorySystem& memory);
  void plan_round(Cycles now, std::span<const std::unique_ptr<Sm>> sms);

  const exec::Launch& launch_;
  LapPlan plan_;
  const std::optional<std::uint64_t> after_;
  const std::uint64_t wave_;
  std::uint64_t epochs_ = 0, waves_ = 0, cost_before_wave_ = 0;
  std::uint64_t instructions_ = 0;
  double mean_cycles_ = 0;  // of the SMs at work
  bool has_blocks_left_ = false;
  double last_rate_ = 0;
  std::map<std::uint32_t, Pace> crowds_paces_;  // as LapPlan::paces, of the last round in which many SMs took part
  std::optional<Cycles> round_due_;
  Cycles next_round_ = 0, wave_start_ = 0;
  std::vector<double> ends_;  // of each SM's latest block, in true time
  double block_cycles_ = 0;   // the mean of about the last wave
  std::uint64_t ended_blocks_ = 0;
  UntimedLaps untimed_;
};

}  // namespace warpgrind::timing
