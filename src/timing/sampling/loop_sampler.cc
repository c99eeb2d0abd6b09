#include "timing/sampling/loop_sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpgrind::timing {
namespace {

// A jump is at most this share of the launch so far, which bounds what one wrong rate can do. It is longer once two
// rounds agree on the rate, and the more so the better they agree.
constexpr double longest_jump(double change_of_rate) {
  return change_of_rate < 0.02 ? 8 : change_of_rate < 0.05 ? 3 : 0.75;
}
constexpr double kFirstJump = longest_jump(1);
// A wave that has lasted so long is well past its start, and may be sampled when it has cost that share of the usual.
constexpr Cycles kLongWaveCycles = 25 * LapSkipper::kWindowCycles;
constexpr std::uint64_t kLongWaveDiscount = 16;
// A warp is looked at a few times in a window, but runs of fewer instructions would slow the host.
constexpr double kLooksInAWindow = 3, kShortestStride = 16;
constexpr std::uint64_t kEpochsBetweenLooks = 8;

// Warps that wait for each other, for a unit or for the clock would notice that laps took no time.
bool can_skip_laps(const exec::Launch& launch, const ProgramTiming& program) {
  return !launch.config().cluster &&
         std::ranges::none_of(launch.program().instructions, [&](const isa::Instruction& in) {
           const InstructionTiming& timing = program.instructions[in.index];
           const bool is_harmless = timing.ordered || timing.route == Route::Match || launch.program().refusal(in);
           return timing.route >= Route::Mbarrier || (timing.at_issue && !is_harmless);
         });
}

}  // namespace

LoopSampler::LoopSampler(const exec::Launch& launch, const ProgramTiming& program, std::optional<std::uint64_t> after,
                         std::uint64_t wave)
    : launch_(launch),
      plan_{Loops(launch.program())},
      after_(!plan_.loops.empty() && can_skip_laps(launch, program) ? after : std::nullopt),
      wave_(wave) {}

void LoopSampler::observe(const Progress& progress, std::span<const std::unique_ptr<Sm>> sms,
                          std::span<const std::unique_ptr<Worker>> workers, MemorySystem& memory) {
  if (!after_) return;
  if (!plan_.stride && ++epochs_ % kEpochsBetweenLooks == 0) begin_if_costly(progress, workers, memory);
  if (!plan_.stride) return;
  for (std::uint32_t sm = 0; sm < sms.size(); ++sm) memory.warm(sm, sms[sm]->laps().touched.take());
  plan_.warms_l2 = memory.can_be_warmed();
  plan_round(progress.now, sms);
}

void LoopSampler::on_end(std::uint32_t sm, const LapSkipper& laps) {
  if (!after_) return;
  ends_.resize(launch_.gpu().sm_count);
  ends_[sm] = std::max(ends_[sm], laps.last_block().end);
  block_cycles_ += (laps.last_block().cycles - block_cycles_) / std::min(++ended_blocks_, wave_);
}

// An SM that has skipped more than others is ahead of them in true time. It must not take the last blocks from them.
bool LoopSampler::comes_in_time(std::uint32_t sm, std::uint64_t left, std::span<const std::unique_ptr<Sm>> sms) {
  has_blocks_left_ = left > 1;
  if (instructions_ == 0 || left > 2 * wave_) return true;
  // A place that is left empty is lost, so in doubt the others are taken to be late.
  constexpr double kDoubt = 1.15;
  std::uint64_t earlier = 0;
  for (const std::unique_ptr<Sm>& other : sms) {
    if (other != sms[sm]) earlier += other->laps().blocks_ending_by(ends_[sm], kDoubt * block_cycles_);
  }
  return earlier < left;
}

// SMs jump when most have measured a window, so that they can pool what they saw. The first waits a window at most.
void LoopSampler::plan_round(Cycles now, std::span<const std::unique_ptr<Sm>> sms) {
  std::uint32_t busy = 0, ready = 0;
  double cycles = 0;
  instructions_ = 0;
  for (const std::unique_ptr<Sm>& sm : sms) {
    instructions_ += sm->laps().skipped().instructions;
    if (!sm->resident_warps()) continue;
    cycles += sm->laps().skipped().cycles;
    ++busy;
    if (const Pace* pace = sm->laps().pace(); pace && ++ready && !round_due_) round_due_ = now + pace->cycles;
  }
  if (busy) mean_cycles_ = std::max(mean_cycles_, cycles / busy);
  if (ready == 0) round_due_.reset();
  if (ready == 0 || (32 * ready < 31 * busy && now < *round_due_) || now < next_round_) return;

  plan_.paces.clear();
  for (const std::unique_ptr<Sm>& sm : sms) {
    const Pace* own = sm->resident_warps() ? sm->laps().pace() : nullptr;
    if (own) plan_.paces[sm->laps().warps()] += *own;
  }
  Pace all;
  for (const auto& [warps, pace] : plan_.paces) all += pace;
  // A few stragglers are out of step with the others' data, so they take the crowd's rate. Nor do they hold it up.
  double change_of_rate = 1;
  if (4 * ready > busy) {
    change_of_rate = std::abs(std::exchange(last_rate_, all.per_cycle()) / all.per_cycle() - 1);
    next_round_ = now + all.cycles / ready;
    crowds_paces_ = plan_.paces;
  }
  for (auto& [warps, pace] : plan_.paces) {
    const auto crowd = crowds_paces_.find(warps);
    if (crowd != crowds_paces_.end())
      pace.instructions = crowd->second.instructions, pace.cycles = crowd->second.cycles;
  }
  plan_.jump = longest_jump(change_of_rate) * (now + mean_cycles_);
  // While places are being refilled, no SM may get a whole block ahead of the others.
  if (has_blocks_left_ && ended_blocks_ > wave_ / 8)
    plan_.jump = std::min(plan_.jump, std::max(block_cycles_ / 2, kFirstJump * now));
  plan_.goal = mean_cycles_ + plan_.jump;
  ++plan_.round;
  round_due_.reset();
}

// A grid of short blocks is left to the sampling of blocks, which distorts nothing within one.
void LoopSampler::begin_if_costly(const Progress& progress, std::span<const std::unique_ptr<Worker>> workers,
                                  MemorySystem& memory) {
  // A request for a line takes the host about as long as an instruction, and one that goes on to L2 twice that.
  std::uint64_t cost = progress.instructions;
  for (std::uint32_t sm = 0; sm < launch_.gpu().sm_count; ++sm) {
    cost += memory.unit(sm).own_events().tag_cycles + 2 * memory.unit(sm).l1().flits();
  }
  if (const std::uint64_t waves = progress.retired_blocks / wave_; std::exchange(waves_, waves) != waves) {
    cost_before_wave_ = cost;
    wave_start_ = progress.now;
  }
  const bool is_long = progress.now - wave_start_ >= kLongWaveCycles;
  if ((cost - cost_before_wave_) * (is_long ? kLongWaveDiscount : 1) < *after_) return;

  const double pace = 1.0 * progress.instructions / progress.now / std::max(progress.resident_warps, 1UL);
  plan_.stride = std::max(pace * LapSkipper::kWindowCycles / kLooksInAWindow, kShortestStride);
  untimed_.stalls_before = stalls_by_instruction(workers, launch_.program().instructions.size());
  memory.collect(untimed_.memory_before);
}

void LoopSampler::extrapolate(std::span<const std::unique_ptr<Sm>> sms, const count::LaunchCounts& timed,
                              const count::LaunchCounts& untimed, LaunchTiming& timing) {
  untimed_.sms.resize(launch_.gpu().sm_count);
  for (std::size_t sm = 0; sm < sms.size(); ++sm) untimed_.sms[sm] = sms[sm]->laps().skipped();
  timing.elapsed =
      std::max<Cycles>(timing.elapsed, std::ranges::max(ends_) + launch_.gpu().timing.launch.overhead_cycles);
  add_untimed_laps(launch_.program(), untimed_, timed, untimed, timing);
  timing.extrapolated_instructions = instructions_;
}

}  // namespace warpgrind::timing
