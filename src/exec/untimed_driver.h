// Runs a launch without a clock: each host thread takes clusters in order, and gives their warps turns.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "exec/launch.h"
#include "exec/warp_runner.h"
#include "isa/simd.h"

namespace warpgrind::exec {

// A lap ends wherever a warp goes back in the program, so an instruction executes at most once in it.
inline constexpr std::uint32_t kLapsInATurn = 512;

// Through atomics or volatile accesses.
bool blocks_communicate(const isa::Program& program);

// What came of giving warps their turns.
struct Round {
  bool ran = false, has_waiters = false;
  bool polling = true;                // all that ran seem to be
  const isa::Warp* latest = nullptr;  // to have a turn
};

// One host thread's side of a launch.
class Worker {
 public:
  virtual ~Worker() = default;

  virtual void start_block(const isa::BlockState&) {}
  // Steps each warp that can go on until it cannot, or until others should have a turn. False if the launch was
  // interrupted while one could still go on. Throws Fault.
  virtual bool take_turns(std::span<isa::Warp> warps, Round& round) = 0;
  // What kernels read as their SM's cycles.
  virtual const std::uint64_t& clock() const = 0;
};

// Turns sleeps into cycles of a worker's clock.
class SleepClock {
 public:
  explicit SleepClock(const Launch& launch);
  std::uint64_t cycles(std::uint32_t nanoseconds) const;

 private:
  std::uint32_t clock_khz_, longest_nanoseconds_;
};

// A worker that calls `on_warp(warp)` before each turn, and then what WarpRunner does, with the loop compiled for the
// program's SIMD target. Its clock counts instructions and sleeps.
template <class Observer>
class ObservingWorker : public Worker, public WarpRunner<Observer> {
 public:
  template <class... Args>
  explicit ObservingWorker(const Launch& launch, Args&&... args)
      : WarpRunner<Observer>(launch, std::forward<Args>(args)...),
        launch_(launch),
        sleeps_(launch),
        take_turns_(isa::compiled_for<ObservingWorker, bool, ObservingWorker&, std::span<isa::Warp>, Round&>(
            launch.program().target)) {}

  bool take_turns(std::span<isa::Warp> warps, Round& round) final { return take_turns_(*this, warps, round); }
  const std::uint64_t& clock() const final { return this->steps; }

  template <class Simd>
  static bool run(ObservingWorker& self, std::span<isa::Warp> warps, Round& round) {
    for (isa::Warp& warp : warps) {
      round.latest = &warp;
      if (warp.status == isa::WarpStatus::Waiting) self.resume(warp);
      if (warp.status == isa::WarpStatus::Ready) {
        round.ran = true;
        if (!self.template take_turn<Simd>(warp)) round.polling = false;
      }
      if (warp.status == isa::WarpStatus::Waiting) round.has_waiters = true;
      if (warp.status == isa::WarpStatus::Ready && self.launch_.interrupted()) return false;
    }
    return true;
  }

 private:
  // Returns whether it seems to be polling.
  template <class Simd>
  bool take_turn(isa::Warp& warp) {
    constexpr int kPollsInATurn = 4;
    this->observer.on_warp(warp);
    this->laps_left = kLapsInATurn;
    for (int polls = 0;;) {
      const isa::Instruction* last = this->template execute_runs<Simd>(warp);
      if (last->flow == isa::Flow::Sleep) this->steps += sleeps_.cycles(this->take_sleep_nanoseconds());
      if (warp.status != isa::WarpStatus::Ready || this->laps_left == 0) return false;
      if (last->polls && ++polls == kPollsInATurn) return true;
    }
  }

  const Launch& launch_;
  SleepClock sleeps_;
  bool (*take_turns_)(ObservingWorker&, std::span<isa::Warp>, Round&);
};

// Runs the blocks from `first_block` on, dealing them to the SMs in turn. Each of up to `jobs` threads calls
// `with_worker(run)` once, which makes that thread's worker and calls `run` on it.
using RunWorker = std::function<void(Worker&)>;
std::optional<KernelFault> run_untimed(Launch& launch, unsigned jobs, std::uint64_t first_block,
                                       const std::function<void(const RunWorker&)>& with_worker);

}  // namespace warpgrind::exec
