// How blocks and their warps come to an SM, wait for each other, and leave it.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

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
  constexpr std::uint32_t kMaxSlots = 1 << 13;
  const unsigned places = divide_up(gpu.sm.warps, gpu.sm.subpartitions);
  if (places > Scheduler::kMaxWarps || places * gpu.sm.subpartitions > kMaxSlots) {
    throw Error(fmt::format("{} has {} warps for each scheduler; the timing model holds {}, and {} in an SM", gpu.name,
                            places, Scheduler::kMaxWarps, kMaxSlots));
  }
  return places;
}

}  // namespace

Sm::Subpartition::Subpartition(const gpu::GpuSpec& gpu, unsigned places, std::uint32_t index_in_sm)
    : scheduler(gpu.timing.issue.policy, places, issue_cycles(gpu)),
      ports(gpu.timing.issue, issue_cycles(gpu)),
      index(index_in_sm) {}

Sm::Sm(const exec::Launch& launch, const ProgramTiming& program, std::uint32_t index, LoadStoreUnit& unit,
       Timeline* timeline, bool runs_ahead)
    : launch_(launch),
      spec_(launch.gpu().timing),
      program_(program),
      index_(index),
      subpartition_count_(launch.gpu().sm.subpartitions),
      by_registers_(!program.registers.empty()),
      dual_issue_(by_registers_ && launch.gpu().units.issue_width > 1),
      runs_ahead_(runs_ahead),
      unit_(unit),
      timeline_(timeline),
      caches_(spec_.fetch, unit, divide_up(program.instructions.size(), FetchCaches::kInstructionsPerLine)),
      load_queue_(spec_.issue.load_queue_entries) {
  choose_loop();
  const gpu::GpuSpec& gpu = launch.gpu();
  const unsigned places = places_per_subpartition(gpu);
  warps_.resize(std::size_t{places} * gpu.sm.subpartitions);
  subpartitions_.reserve(gpu.sm.subpartitions);
  for (std::size_t part = 0; part < gpu.sm.subpartitions; ++part) {
    Subpartition& home = subpartitions_.emplace_back(gpu, places, part);
    for (unsigned place = 0; place < places; ++place) {
      ResidentWarp& warp = in_place(home, place);
      warp.subpartition = part;
      warp.place = place;
      warp.slot = &warp - warps_.data();
    }
  }
}

void Sm::start_block(const Arrival& arrival) {
  const auto unused = std::find_if(blocks_.begin(), blocks_.end(), [](const auto& each) { return !each->unfinished; });
  ResidentBlock& block = unused != blocks_.end() ? **unused : *blocks_.emplace_back(std::make_unique<ResidentBlock>());
  if (!block.storage) block.storage = std::move(worker_->spare_block);
  if (!block.storage) block.storage = std::make_unique<exec::Block>(launch_);
  block.storage->start(arrival.block, index_, 0, &now_);
  block.unfinished = block.live = block.running = block.storage->warps().size();
  block.barrier_opens = 0;
  warp_starter_free_ = std::max(warp_starter_free_, now_);
  block.span = {arrival.block, index_, warp_starter_free_, 0};
  block.slots.clear();
  for (isa::Warp& state : block.storage->warps()) {
    state.slot = block.slots.emplace_back(claim_slot().slot);
    prefetch(&in_slot(state.slot));
  }
  worker_->executor.counter().on_block(block.storage->state());
  for (isa::Warp& state : block.storage->warps()) {
    start_warp(state, block, warp_starter_free_);
    warp_starter_free_ += spec_.launch.warp_start_cycles;
  }
  // Otherwise the first warps of all blocks, which often work hardest, would share one scheduler.
  if (block.unfinished % subpartitions_.size() == 0) ++next_subpartition_;
  ++blocks_started_;
  if (block.storage->state().barriers.live_warps() == 0) worker_->spare_block = std::move(block.storage);
}

// In the emptiest sub-partition; among equals, they take turns.
Sm::ResidentWarp& Sm::claim_slot() {
  const std::uint32_t count = subpartition_count_;
  const auto load = [&](std::uint32_t part) { return std::popcount(subpartitions_[part % count].taken_places); };
  std::uint32_t chosen = next_subpartition_;
  for (std::uint32_t part = chosen + 1; part < next_subpartition_ + count; ++part) {
    if (load(part) < load(chosen)) chosen = part;
  }
  next_subpartition_ = (chosen + 1) % count;
  Subpartition& home = subpartitions_[chosen % count];
  const int place = std::countr_one(home.taken_places);
  home.taken_places |= std::uint64_t{1} << place;
  return in_place(home, place);
}

void Sm::start_warp(isa::Warp& state, ResidentBlock& block, Cycles start) {
  ResidentWarp& warp = in_slot(state.slot);
  warp.state = &state;
  warp.block = &block;
  warp.started = warp.charged = warp.held_until = start;
  warp.status = isa::WarpStatus::Ready;
  warp.next = warp.stall_cycles = 0;
  warp.redirected = true;
  warp.scoreboards.reset(program_.counted_scoreboards);
  if (by_registers_) warp.hazards.reset(launch_.program());
  home_of(warp).scheduler.admit(warp.place, blocks_started_);
  home_of(warp).presence.enter(start);
  presence_.enter(start);
  if (timeline_) {
    warp.timeline_index = timeline_->warps.size();
    timeline_->warps.push_back({block.span.block, state.index, warp.slot, warp.subpartition});
  }
  run_ahead(warp);
  prepare(warp);
}

// For a warp that has issued all that it has executed. The timeline needs each instruction's lanes, which no log has.
void Sm::run_ahead(ResidentWarp& warp) {
  if (warp.status != isa::WarpStatus::Ready || program_.instructions[warp.next].at_issue || timeline_ || !runs_ahead_ ||
      fault_)
    return;
  try {
    warp.ahead = worker_->executor.run_ahead(*warp.state);
  } catch (isa::Fault& fault) {
    fault_ = exec::locate(std::move(fault), *warp.state);
  }
  const std::span<const std::byte> log = worker_->executor.log();
  warp.log_storage.assign(log.begin(), log.end());
  warp.log = LogReader(warp.log_storage.data());
}

// The warp must read its log before any other runs.
bool Sm::step_now(ResidentWarp& warp) {
  try {
    worker_->executor.step(*warp.state);
  } catch (isa::Fault& fault) {
    fault_ = exec::locate(std::move(fault), *warp.state);
    return false;
  }
  warp.ahead = 1;
  warp.log = LogReader(worker_->executor.log().data());
  return true;
}

// After an instruction that may have made the warp wait for its block, exit, or let others go on.
void Sm::note_waiting(ResidentWarp& warp, std::uint32_t released_warps) {
  ResidentBlock& block = *warp.block;
  block.running -= warp.status != isa::WarpStatus::Ready;
  block.live -= warp.status == isa::WarpStatus::Exited;
  for (const std::uint32_t index : isa::each_lane(released_warps)) prefetch(&in_slot(block.slots[index]));
  for (const std::uint32_t index : isa::each_lane(released_warps)) {
    ResidentWarp& released = in_slot(block.slots[index]);
    released.held_until = std::max(block.barrier_opens, now_ + spec_.latency.barrier);
    released.held_by = Stall::Barrier;
    if (&released == &warp) continue;
    ++block.running;
    released.status = isa::WarpStatus::Ready;
    released.next = released.state->next->index;
    run_ahead(released);
    prepare(released);
  }
  if (block.live && !block.running) fault_ = block.storage->deadlock();
}

void Sm::retire(ResidentWarp& warp) {
  const Cycles end = warp.charged;
  warp.blocked = false;
  home_of(warp).timing.warp_cycles += end - warp.started;
  home_of(warp).presence.leave(end);
  presence_.leave(end);

  ResidentBlock& block = *warp.block;
  block.span.end = std::max(block.span.end, end);
  if (--block.unfinished) return;
  for (const std::uint16_t slot : block.slots) {
    const ResidentWarp& each = in_slot(slot);
    home_of(each).taken_places &= ~(std::uint64_t{1} << each.place);
  }
  ended_.push_back(block.span);
}

void Sm::record(const ResidentWarp& warp, Stall stall, Cycles until, isa::LaneMask lanes) {
  const auto cycles = static_cast<std::uint32_t>(std::min<Cycles>(until - warp.charged, ~std::uint32_t{0}));
  timeline_->spans.push_back({warp.timeline_index, stall, warp.charged, cycles, warp.at, lanes});
  timeline_->recorded_until = std::max(timeline_->recorded_until, until);
  if (timeline_->spans.size() < Timeline::kMaxSpans) return;
  timeline_->recorded_until = now_;
  timeline_ = nullptr;
}

const exec::Block* Sm::live_block() const {
  for (const auto& block : blocks_) {
    if (block->storage && block->storage->state().barriers.live_warps() > 0) return block->storage.get();
  }
  return nullptr;
}

void Sm::report(LaunchTiming& timing) const {
  using gpu::Pipe;
  timing.sms[index_].active = presence_.active_cycles();
  SubpartitionTiming* reported = &timing.subpartitions[index_ * subpartitions_.size()];
  for (const Subpartition& part : subpartitions_) {
    *reported = part.timing;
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
