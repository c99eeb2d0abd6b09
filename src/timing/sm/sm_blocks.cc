// How blocks and their warps come to an SM, wait for each other, and leave it.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/rounding.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {
namespace {

// Multipliers beside the cores are fed in a turn of their own.
std::uint32_t issue_cycles(const gpu::GpuSpec& gpu) {
  return divide_up(gpu.units.issue_clocks, gpu.timing.pipes.multiply_lanes ? 2 : 1);
}

unsigned places_per_subpartition(const gpu::GpuSpec& gpu) {
  const unsigned places = divide_up(gpu.sm.warps, gpu.sm.subpartitions);
  if (places > Scheduler::kMaxWarps) {
    throw Error(fmt::format("{} has {} warps for each scheduler; the timing model holds {}", gpu.name, places,
                            Scheduler::kMaxWarps));
  }
  return places;
}

}  // namespace

Sm::Subpartition::Subpartition(const gpu::GpuSpec& gpu)
    : ports(gpu.timing.issue, issue_cycles(gpu)), scheduler(gpu.timing.issue.policy, issue_cycles(gpu)) {}

Sm::Sm(const exec::Launch& launch, const ProgramTiming& program, std::uint32_t index, LoadStoreUnit& unit,
       Timeline* timeline, bool runs_ahead)
    : launch_(launch),
      spec_(launch.gpu().timing),
      program_(program),
      instructions_(program.instructions.data()),
      index_(index),
      subpartition_count_(launch.gpu().sm.subpartitions),
      by_registers_(!program.registers.empty()),
      dual_issue_(by_registers_ && launch.gpu().units.issue_width > 1),
      runs_ahead_(runs_ahead),
      unit_(unit),
      timeline_(timeline),
      load_queue_(spec_.issue.load_queue_entries),
      caches_(spec_.fetch, unit, divide_up(program.instructions.size(), FetchCaches::kInstructionsPerLine)) {
  choose_loop();
  const gpu::GpuSpec& gpu = launch.gpu();
  const unsigned places = places_per_subpartition(gpu);
  warps_.resize(std::size_t{places} * gpu.sm.subpartitions);
  subpartitions_.reserve(gpu.sm.subpartitions);
  for (std::size_t part = 0; part < gpu.sm.subpartitions; ++part) {
    subpartitions_.emplace_back(gpu);
    for (unsigned place = 0; place < places; ++place) {
      ResidentWarp& warp = in_place(part, place);
      warp.subpartition = part;
      warp.place = place;
      warp.slot = &warp - warps_.data();
    }
  }
}

void Sm::fail(exec::KernelFault fault) {
  if (!std::exchange(faulted_, true)) fault_ = std::move(fault);
}

void Sm::start_next_block() {
  const std::uint64_t index = arriving_.front().block;
  arriving_.erase(arriving_.begin());
  next_arrival_ = arriving_.empty() ? kPending : arriving_.front().start;

  const auto unused = std::ranges::find(blocks_, 0, &ResidentBlock::unfinished);
  ResidentBlock& block = unused != blocks_.end() ? *unused : blocks_.emplace_back();
  if (!block.storage) block.storage = std::move(worker_->spare_block);
  if (!block.storage) block.storage = std::make_unique<exec::Block>(launch_);
  block.storage->start(index, index_, 0, &now_);
  const std::span<isa::Warp> states = block.storage->warps();
  block.warps = block.unfinished = block.live = block.running = states.size();
  block.barrier_opens = block.waiting = 0;
  warp_starter_free_ = std::max(warp_starter_free_, now_);
  block.span = {index, index_, warp_starter_free_, 0};
  for (isa::Warp& state : states) {
    state.slot = block.slot_of[state.index] = claim_slot();
    prefetch(&in_slot(state.slot));
  }
  worker_->executor.counter().on_block(block.storage->state());
  for (isa::Warp& state : states) {
    in_slot(state.slot).block = &block - blocks_.data();
    start_warp(in_slot(state.slot), state, warp_starter_free_);
    warp_starter_free_ += spec_.launch.warp_start_cycles;
  }
  for (const std::uint8_t slot : block.slots()) {
    if (in_slot(slot).ahead == 0) run_ahead(in_slot(slot));
  }
  for (const std::uint8_t slot : block.slots()) prepare(in_slot(slot));
  // Otherwise the first warps of all blocks, which often work hardest, would share one scheduler.
  if (block.warps % subpartition_count_ == 0) ++next_subpartition_;
  ++blocks_started_;
  if (block.storage->state().barriers.live_warps() == 0) worker_->spare_block = std::move(block.storage);
}

// In the emptiest sub-partition; among equals, they take turns.
std::uint32_t Sm::claim_slot() {
  const std::uint32_t count = subpartition_count_;
  const auto after = [&](std::uint32_t part) { return part + 1 == count ? 0 : part + 1; };
  const std::uint32_t first = next_subpartition_ % count;
  std::uint32_t chosen = first;
  for (std::uint32_t part = after(first); part != first; part = after(part)) {
    chosen = subpartitions_[part].taken < subpartitions_[chosen].taken ? part : chosen;
  }
  next_subpartition_ = after(chosen);
  Subpartition& home = subpartitions_[chosen];
  const int place = std::countr_one(home.taken_places);
  home.taken_places |= std::uint64_t{1} << place;
  ++home.taken;
  return &in_place(chosen, place) - warps_.data();
}

void Sm::start_warp(ResidentWarp& warp, isa::Warp& state, Cycles start) {
  warp.state = &state;
  warp.registers = &state.reg(0);
  warp.index = state.index;
  warp.charged = warp.held_until = start;
  warp.status = isa::WarpStatus::Ready;
  warp.at = warp.stall_cycles = 0;
  warp.redirected = true;
  warp.scoreboards.reset(program_.counted_scoreboards);
  if (by_registers_) warp.hazards.reset(launch_.program());
  Subpartition& home = home_of(warp);
  home.scheduler.admit(warp.place, blocks_started_);
  home.presence.enter(start);
  presence_.enter(start);
  if (timeline_) {
    warp.timeline_index = timeline_->warps.size();
    timeline_->warps.push_back({block_of(warp).span.block, state.index, warp.slot, warp.subpartition});
  }
}

// After an instruction that made the warp wait for its block, exit, or let others go on.
void Sm::note_waiting(ResidentWarp& warp, std::uint32_t released_warps) {
  ResidentBlock& block = block_of(warp);
  block.running -= warp.status != isa::WarpStatus::Ready;
  block.live -= warp.status == isa::WarpStatus::Exited;
  block.waiting |= std::uint32_t{warp.status == isa::WarpStatus::AtBarrier} << warp.index;
  // Warps that ran ahead came to the barrier in another order.
  if (program_.crosses_barriers) released_warps = std::popcount(block.waiting) == block.live ? block.waiting : 0;
  block.waiting &= ~released_warps;
  for (const std::uint32_t index : isa::each_lane(released_warps)) {
    prefetch_bytes(&in_slot(block.slot_of[index]), ResidentWarp::kBusyBytes);
  }
  for (const std::uint32_t index : isa::each_lane(released_warps)) {
    ResidentWarp& released = in_slot(block.slot_of[index]);
    released.held_until = std::max(block.barrier_opens, now_ + spec_.latency.barrier);
    released.held_by = Stall::Barrier;
    released.status = isa::WarpStatus::Ready;
    ++block.running;
    prefetch_step(released);
  }
  for (const std::uint32_t index : isa::each_lane(released_warps & ~(1U << warp.index))) {
    ResidentWarp& released = in_slot(block.slot_of[index]);
    if (released.ahead == 0) run_ahead(released);
    prepare(released);
  }
  if (block.live && !block.running) fail(block.storage->deadlock());
}

void Sm::retire(ResidentWarp& warp, Cycles end) {
  warp.blocked = false;
  home_of(warp).presence.leave(end);
  presence_.leave(end);

  ResidentBlock& block = block_of(warp);
  block.span.end = std::max(block.span.end, end);
  if (--block.unfinished) return;
  for (const std::uint8_t slot : block.slots()) {
    Subpartition& home = subpartitions_[slot % subpartition_count_];
    home.taken_places &= ~(std::uint64_t{1} << slot / subpartition_count_);
    --home.taken;
  }
  ended_.push_back(block.span);
}

void Sm::record(const ResidentWarp& warp, Stall stall, Cycles start, Cycles end) {
  if (!timeline_ || start == end) return;
  const auto cycles = static_cast<std::uint32_t>(std::min<Cycles>(end - start, ~std::uint32_t{0}));
  const isa::LaneMask lanes = stall == Stall::Selected ? executing_lanes(*warp.state) : 0;
  timeline_->spans.push_back({warp.timeline_index, stall, start, cycles, warp.at, lanes});
  timeline_->recorded_until = std::max(timeline_->recorded_until, end);
  if (timeline_->spans.size() < Timeline::kMaxSpans) return;
  timeline_->recorded_until = now_;
  timeline_ = nullptr;
}

const exec::Block* Sm::live_block() const {
  for (const ResidentBlock& block : blocks_) {
    if (block.storage && block.storage->state().barriers.live_warps() > 0) return block.storage.get();
  }
  return nullptr;
}

void Sm::report(LaunchTiming& timing) const {
  using gpu::Pipe;
  timing.sms[index_].active = presence_.active_cycles();
  SubpartitionTiming* reported = &timing.subpartitions[index_ * subpartitions_.size()];
  for (const Subpartition& part : subpartitions_) {
    reported->stalls = part.stalls;
    reported->warp_cycles = std::accumulate(part.stalls.begin(), part.stalls.end(), Cycles{0});
    reported->issue_active = part.stalls[static_cast<int>(Stall::Selected)];
    reported->issued = reported->issue_active + part.dual_issues;
    reported->active = part.presence.active_cycles();
    const auto cycles = [&](Pipe pipe) -> double& { return reported->pipe_cycles[static_cast<int>(pipe)]; };
    cycles(Pipe::Alu) = part.ports.busy_cycles(Port::Alu);
    cycles(Pipe::FmaHeavy) = part.ports.busy_cycles(Port::Heavy);
    cycles(Pipe::Fma) = cycles(Pipe::FmaHeavy) + part.ports.busy_cycles(Port::Light);
    cycles(Pipe::Fp16) = part.ports.busy_cycles(Port::Fp16);
    cycles(Pipe::Fp64) = part.ports.busy_cycles(Port::Fp64);
    cycles(Pipe::Tensor) = part.ports.busy_cycles(Port::Tensor);
    cycles(Pipe::Uniform) = part.ports.busy_cycles(Port::Uniform);
    cycles(Pipe::Xu) = part.ports.busy_cycles(Port::SpecialFunction);
    ++reported;
  }
}

}  // namespace warpgrind::timing
