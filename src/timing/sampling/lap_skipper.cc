#include "timing/sampling/lap_skipper.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpgrind::timing {
namespace {

// By then the timed laps cost little beside the others.
constexpr double kLongestJumpCycles = 4e6;
constexpr std::uint64_t kSharersOfALine = 4;

// Rates hold while no more than this share of an SM's work comes or goes.
bool is_much(std::uint64_t part, std::uint64_t whole) { return 8 * part > whole; }

// A window is short, so its noise would grow in a jump, and leave stragglers that a card does not have. It would also
// part warps that share data and keep each other in step through the caches. So what is about as fast jumps alike.
bool is_near(double own, double common, double spread) { return own < spread * common && spread * own > common; }
double pooled(double own, double common, double spread) { return is_near(own, common, spread) ? common : own; }
constexpr double kSpreadOfPositions = 1.3, kSpreadOfSms = 2, kSpreadOfBlocks = 1.5, kSpreadOfWarps = 2.5;

std::uint64_t issued(const ResidentWarp& warp) { return warp.laps.position - warp.ahead; }

}  // namespace

template <class Visit>
void LapSkipper::for_each_warp(const ResidentBlock& block, Visit visit) {
  if (!block.live) return;
  for (const std::uint8_t slot : block.slots()) {
    if (sm_.in_slot(slot).status != isa::WarpStatus::Exited) visit(sm_.in_slot(slot));
  }
}

template <class Visit>
void LapSkipper::for_each_warp(Visit visit) {
  for (const ResidentBlock& block : sm_.blocks) for_each_warp(block, visit);
}

void LapSkipper::on_caught_up(ResidentWarp& warp) {
  ResidentBlock& block = sm_.block_of(warp);
  const std::uint64_t stride = sm_.worker->lap_plan.stride;
  if (warp.laps.at_lap_end) {
    look_at(warp.laps, block, [&](LapRunner& runner, std::uint64_t steps) {
      return has_lanes_at_barrier(*warp.state) ? 0 : runner.run_warp(*warp.state, steps, touched);
    });
    warp.laps.due = warp.laps.position + stride;
    follow(warp);
  } else if (block.laps.at_lap_end) {
    look_at(block.laps, block,
            [&](LapRunner& runner, std::uint64_t steps) { return runner.run_block(*block.storage, steps, touched); });
    block.laps.due = block.laps.position + block.warps * stride;
    for (const std::uint8_t slot : block.slots()) follow(sm_.in_slot(slot));
  }
}

template <class Run>
void LapSkipper::look_at(LapTrack& track, ResidentBlock& block, Run run) {
  track.at_lap_end = false;
  const Cycles elapsed = sm_.now - since_;
  if (phase_ == Phase::Measuring) {
    // Every other lap may miss, as DRAM gives two sectors at a time, which shows unless laps are very long. Others
    // step in for a pace setter that has stalled.
    const std::uint32_t looks = ++track.looks;
    const bool is_whole = looks % 2 == 0 || elapsed > 4 * kWindowCycles * looks;
    if (&track == pace_setter_ ? elapsed >= kWindowCycles && is_whole : elapsed >= 2 * kWindowCycles && looks > 4)
      measure();
    if (pace() && sm_.worker->lap_plan.round != round_) plan_jumps();
  }
  if (track.jump) jump(track, block, run);
  if (phase_ == Phase::Jumping && (pending_ == 0 || sm_.now > jumps_expire_)) {
    phase_ = Phase::Settling;
    if (touched.has_room()) settling_cycles_ = kSettlingCycles;  // L2 has been told all
  }
  if (phase_ == Phase::Settling && sm_.now - since_ >= settling_cycles_) open_window(track);
}

void LapSkipper::open_window(const LapTrack& pace_setter) {
  std::uint32_t starting = warps_ = 0;
  for_each_warp([&](const ResidentWarp& warp) {
    ++warps_;
    starting += sm_.block_of(warp).span.start + settling_cycles_ > sm_.now;
  });
  if (is_much(starting, warps_)) return;
  ++window_;
  for (ResidentBlock& block : sm_.blocks) block.laps.looks = 0;
  for_each_warp([&](ResidentWarp& warp) {
    warp.laps.window = window_;
    warp.laps.looks = 0;
    warp.laps.marked = issued(warp);
  });
  pace_setter_ = &pace_setter;
  pace_ = {};
  phase_ = Phase::Measuring;
  since_ = sm_.now;
}

void LapSkipper::measure() {
  std::uint64_t stayed = 0, came = 0, instructions = 0, positions = 0;
  for_each_warp([&](ResidentWarp& warp) {
    const bool was_here = warp.laps.window == window_;
    ++(was_here ? stayed : came);
    positions += warp.laps.position;
    instructions += warp.laps.pace = was_here ? issued(warp) - warp.laps.marked : 0;
  });
  if (is_much(came + warps_ - stayed, warps_) || instructions == 0) {
    phase_ = Phase::Settling;
    return;
  }
  if (!pace()) round_ = sm_.worker->lap_plan.round;
  pace_ = {instructions, sm_.now - since_, stayed + came, positions};
  // After a jump, a whole lap goes by before the caches hold what the next one needs.
  settling_cycles_ = std::max<Cycles>(kSettlingCycles, pace_.cycles / std::max(pace_setter_->looks, 1U));
}

void LapSkipper::plan_jumps() {
  const LapPlan& plan = sm_.worker->lap_plan;
  round_ = plan.round;
  const auto found = plan.paces.find(warps_);
  const Pace& peers = found != plan.paces.end() ? found->second : pace_;
  const double cycles =
      std::min(pooled(plan.goal - skipped_.cycles, plan.jump, kSpreadOfPositions), kLongestJumpCycles);
  if (cycles < kWindowCycles) return;
  const double rate = pooled(pace_.per_cycle(), peers.per_cycle(), kSpreadOfSms);
  cycles_per_instruction_ = 1 / rate;
  planned_ = cut_short_ = 0;
  reach_ = 1;
  const gpu::GpuSpec& gpu = sm_.launch.gpu();
  touched.begin_jump(plan.warms_l2 ? kSharersOfALine * gpu.memory.l2_bytes / kLineBytes / gpu.sm_count : 0);
  const double crowd_lands =
      1.0 * peers.positions / peers.warps + std::min(plan.jump, kLongestJumpCycles) * peers.per_cycle() / warps_;
  for (ResidentBlock& block : sm_.blocks) plan_jumps(block, cycles * rate / pace_.instructions, crowd_lands);
  pending_ = planned_;
  phase_ = Phase::Jumping;
  since_ = sm_.now;
  jumps_expire_ = sm_.now + 2 * settling_cycles_;
}

void LapSkipper::plan_jumps(ResidentBlock& block, double windows, double crowd_lands) {
  block.laps.jump = 0;
  block.laps.reach = -1;
  if (!block.live) return;
  double own = 0, position = 0;
  for_each_warp(block, [&](const ResidentWarp& warp) {
    own += 1.0 * warp.laps.pace / block.live;
    position += 1.0 * warp.laps.position / block.live;
  });
  const double usual = 1.0 * pace_.instructions / warps_, common = pooled(own, usual, kSpreadOfBlocks);
  for_each_warp(block, [&](ResidentWarp& warp) {
    const bool is_in_step =
        is_near(warp.laps.pace, own, kSpreadOfWarps) || is_near(warp.laps.position, position, kSpreadOfPositions);
    const double length = windows * (is_in_step ? common : warp.laps.pace), from = warp.laps.position;
    const bool is_in_crowd = is_in_step && common == usual && std::abs(from + length - crowd_lands) < length / 3;
    warp.laps.landing = is_in_crowd ? crowd_lands : from + length;
    block.laps.jump += warp.laps.jump = warp.laps.landing - warp.laps.position;
  });
  block.laps.landing = block.laps.position + block.laps.jump;
  planned_ += block.laps.jump;
}

// Once much has come to the end of its loop, the SM's rates will change, so the others go no further in time.
template <class Run>
void LapSkipper::jump(LapTrack& track, ResidentBlock& block, Run run) {
  const std::uint64_t whole = std::exchange(track.jump, 0);
  if (block.laps.reach < 0) block.laps.reach = reach_;
  pending_ -= std::min(whole, pending_);
  const std::uint64_t wanted = block.laps.reach * (std::max(track.landing, track.position) - track.position);
  if (wanted == 0) return;

  Worker& worker = *sm_.worker;
  if (!worker.lap_runner) worker.lap_runner.emplace(sm_.launch, sm_.program, worker.lap_plan.loops);
  const std::uint64_t steps = run(*worker.lap_runner, wanted);
  if (std::optional<exec::KernelFault> fault = worker.lap_runner->take_fault()) sm_.fail(std::move(*fault));
  if (steps < wanted && is_much(cut_short_ += whole, planned_)) reach_ = std::min(reach_, 1.0 * steps / whole);
  block.laps.position += steps;
  for_each_warp(block, [&](ResidentWarp& warp) {
    const std::uint64_t share = &track == &block.laps ? steps / block.live : &track == &warp.laps ? steps : 0;
    warp.laps.position += share;
    warp.laps.marked += share;
  });
  skipped_.instructions += steps;
  skipped_.cycles += steps * cycles_per_instruction_;
  skipped_.warp_cycles += steps * cycles_per_instruction_ * warps_;
  if (phase_ == Phase::Jumping) since_ = sm_.now;
}

std::uint32_t LapSkipper::blocks_ending_by(double time, double life) const {
  if (sm_.now + skipped_.cycles >= time) return 0;
  std::uint32_t count = 0;
  for (const ResidentBlock& block : sm_.blocks) {
    if (block.unfinished) count += std::max(time - block.span.start - block.skipped_before, 0.0) / life;
  }
  return count;
}

void LapSkipper::follow(ResidentWarp& warp) {
  if (warp.state->status == isa::WarpStatus::Ready) warp.at = warp.state->next->index;
  if (warp.state->status == isa::WarpStatus::Stuck) sm_.fail(sm_.block_of(warp).storage->deadlock());
}

}  // namespace warpgrind::timing
