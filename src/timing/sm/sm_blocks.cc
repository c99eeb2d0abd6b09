// How blocks and their warps come to an SM, wait for each other, and leave it.
#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "timing/sm/sm.h"

namespace warpgrind::timing {

Sm::Sm(const exec::Launch& launch, const ProgramTiming& program, std::uint32_t index, LoadStoreUnit& unit,
       Timeline* timeline, bool runs_ahead)
    : state_(launch, program, index, unit, timeline),
      dual_issue_(state_.by_registers && launch.gpu().units.issue_width > 1),
      run_ahead_(state_, runs_ahead),
      async_(state_),
      queued_(state_, async_) {
  choose_loop();
  plan_events();
}

void Sm::take_event() {
  if (state_.now == next_review_) {
    review_schedulers();
  } else if (!arriving_.empty() && arriving_.front().start == state_.now) {
    start_next_block();
  } else if (const std::optional<Event> event = async_.step()) {
    const auto block = std::ranges::find_if(
        state_.blocks, [&](const ResidentBlock& each) { return each.span.block == event->block && each.live; });
    if (block != state_.blocks.end() && block->storage) {
      if (event->kind == Event::Kind::Signal) isa::deliver(event->signal, block->storage->state());
      wake(*block, event->kind);
    }
  }
  plan_events();
}

void Sm::review_schedulers() {
  next_review_ = kPending;
  for (Subpartition& part : state_.subpartitions) {
    part.ports.forget_before(state_.now);
    next_review_ = std::min(next_review_, part.scheduler.review(state_.now));
  }
}

void Sm::plan_events() {
  for (const Completion& store : async_.take_ended_stores()) complete(store);
  state_.next_event =
      std::min({arriving_.empty() ? kPending : arriving_.front().start, async_.next_step(), next_review_});
}

void Sm::start_next_block() {
  const std::uint64_t index = arriving_.front().block;
  std::shared_ptr<TimedCluster> cluster = std::move(arriving_.front().cluster);
  arriving_.erase(arriving_.begin());

  const auto unused = std::ranges::find(state_.blocks, 0, &ResidentBlock::unfinished);
  ResidentBlock& block = unused != state_.blocks.end() ? *unused : state_.blocks.emplace_back();
  if (cluster) {
    block.storage = {cluster, cluster->storage.blocks()[index - cluster->first_block].get()};
    block.cluster = std::move(cluster);
  } else {
    if (!block.storage) block.storage = std::move(state_.worker->spare_block);
    if (!block.storage) block.storage = std::make_shared<exec::Block>(state_.launch);
    block.storage->start(index, state_.index, 0, &state_.now);
  }
  const std::span<isa::Warp> states = block.storage->warps();
  block.warps = block.unfinished = block.live = block.running = states.size();
  block.barrier_opens = block.waiting = block.suspended = 0;
  block.laps = {};
  block.skipped_before = laps().skipped().cycles;
  warp_starter_free_ = std::max(warp_starter_free_, state_.now);
  block.span = {index, state_.index, warp_starter_free_, 0};
  for (isa::Warp& state : states) {
    state.slot = block.slot_of[state.index] = claim_slot();
    prefetch(&state_.in_slot(state.slot));
  }
  block.held_slots = block.slot_of;
  state_.worker->executor.counter().on_block(block.storage->state());
  for (isa::Warp& state : states) {
    state_.in_slot(state.slot).block = &block - state_.blocks.data();
    start_warp(state_.in_slot(state.slot), state, warp_starter_free_);
    warp_starter_free_ += state_.spec.launch.warp_start_cycles;
  }
  for (const std::uint8_t slot : block.slots()) {
    if (state_.in_slot(slot).ahead == 0) run_ahead_.advance(state_.in_slot(slot));
  }
  for (const std::uint8_t slot : block.slots()) prepare(state_.in_slot(slot));
  // Otherwise the first warps of all blocks, which often work hardest, would share one scheduler.
  if (block.warps % state_.subpartition_count == 0) ++next_subpartition_;
  ++blocks_started_;
  if (!block.cluster && !block.storage->is_live()) state_.worker->spare_block = std::move(block.storage);
}

// In the emptiest sub-partition; among equals, they take turns.
std::uint32_t Sm::claim_slot() {
  const std::uint32_t count = state_.subpartition_count;
  const auto after = [&](std::uint32_t part) { return part + 1 == count ? 0 : part + 1; };
  const std::uint32_t first = next_subpartition_ % count;
  std::uint32_t chosen = first;
  for (std::uint32_t part = after(first); part != first; part = after(part)) {
    chosen = state_.subpartitions[part].taken < state_.subpartitions[chosen].taken ? part : chosen;
  }
  next_subpartition_ = after(chosen);
  Subpartition& home = state_.subpartitions[chosen];
  const int place = std::countr_one(home.taken_places);
  home.taken_places |= std::uint64_t{1} << place;
  ++home.taken;
  return &state_.in_place(chosen, place) - state_.warps.data();
}

void Sm::start_warp(ResidentWarp& warp, isa::Warp& state, Cycles start) {
  warp.state = &state;
  warp.registers = &state.reg(0);
  warp.index = state.index;
  warp.laps = {};
  warp.charged = warp.held_until = start;
  warp.status = isa::WarpStatus::Ready;
  warp.at = warp.stall_cycles = 0;
  warp.redirected = true;
  warp.scoreboards.reset(state_.program.counted_scoreboards);
  if (state_.program.has_products) warp.products = {};
  if (state_.by_registers) warp.hazards.reset(state_.launch.program());
  Subpartition& home = state_.home_of(warp);
  home.scheduler.admit(warp.place, blocks_started_);
  home.presence.enter(start);
  presence_.enter(start);
  if (state_.timeline) {
    warp.timeline_index = state_.timeline->warps.size();
    state_.timeline->warps.push_back({state_.block_of(warp).span.block, state.index, warp.slot, warp.subpartition});
  }
}

// After an instruction that made the warp wait for its block, exit, or let others go on.
void Sm::note_waiting(ResidentWarp& warp, std::uint32_t released_warps, bool commits_products) {
  ResidentBlock& block = state_.block_of(warp);
  if (warp.status == isa::WarpStatus::Waiting) {
    block.suspended |= 1U << warp.index;
    return;
  }
  if (warp.status == isa::WarpStatus::Exited && state_.program.has_cluster_barriers)
    async_.arrive_in_cluster(block, state_.now);
  block.running -= warp.status != isa::WarpStatus::Ready;
  block.live -= warp.status == isa::WarpStatus::Exited;
  block.waiting |= std::uint32_t{warp.status == isa::WarpStatus::AtBarrier} << warp.index;
  // Warps that ran ahead came to the barrier in another order.
  if (state_.program.crosses_barriers) released_warps = std::popcount(block.waiting) == block.live ? block.waiting : 0;
  block.waiting &= ~released_warps;
  if (released_warps) state_.address_unit_free += std::exchange(block.opening_cycles, 0);
  if (commits_products) async_.commit_products(block, released_warps);
  for (const std::uint32_t index : isa::each_lane(released_warps)) {
    prefetch_bytes(&state_.in_slot(block.slot_of[index]), ResidentWarp::kBusyBytes);
  }
  for (const std::uint32_t index : isa::each_lane(released_warps)) {
    ResidentWarp& released = state_.in_slot(block.slot_of[index]);
    released.held_until =
        commits_products ? state_.now + 1 : std::max(block.barrier_opens, state_.now + state_.spec.latency.barrier);
    released.held_by = commits_products ? Stall::Gmma : Stall::Barrier;
    released.status = isa::WarpStatus::Ready;
    ++block.running;
    prefetch_step(state_, released);
  }
  for (const std::uint32_t index : isa::each_lane(released_warps & ~(1U << warp.index))) {
    ResidentWarp& released = state_.in_slot(block.slot_of[index]);
    if (released.ahead == 0) run_ahead_.advance(released);
    prepare(released);
  }
  if (block.live && !block.running) state_.fail(block.storage->deadlock());
}

void Sm::wake(ResidentBlock& block, Event::Kind cause) {
  for (const std::uint32_t index : isa::each_lane(block.suspended)) {
    ResidentWarp& warp = state_.in_slot(block.slot_of[index]);
    const bool at_mbarrier = isa::may_time_out(*warp.state);
    if (at_mbarrier == (cause == Event::Kind::ClusterBarrierOpens)) continue;
    if (!state_.worker->executor.resume(*warp.state) && !(at_mbarrier && state_.now >= warp.times_out_at)) continue;
    warp.status = warp.state->status = isa::WarpStatus::Ready;
    block.suspended &= ~(1U << index);
    warp.held_until = state_.now + (at_mbarrier ? state_.spec.cluster.wake : 1);
    warp.held_by = at_mbarrier ? Stall::LongScoreboard : Stall::Barrier;
    run_ahead_.advance(warp);
    prepare(warp);
  }
}

void Sm::retire(ResidentWarp& warp, Cycles end) {
  warp.blocked = false;
  state_.home_of(warp).presence.leave(end);
  presence_.leave(end);

  ResidentBlock& block = state_.block_of(warp);
  block.span.end = std::max(block.span.end, end);
  Subpartition& home = state_.home_of(warp);
  home.taken_places &= ~(std::uint64_t{1} << warp.place);
  --home.taken;
  ++warps_left_;
  const auto held = std::span(block.held_slots).first(block.unfinished);
  block.unfinished -= std::ranges::remove(held, warp.slot).size();
  if (block.unfinished) return;
  ended_.push_back({block.span, std::exchange(warps_left_, 0)});
  laps().on_end(block);
}

void Sm::record(const ResidentWarp& warp, Stall stall, Cycles start, Cycles end) {
  if (!state_.timeline || start == end) return;
  const auto cycles = static_cast<std::uint32_t>(std::min<Cycles>(end - start, ~std::uint32_t{0}));
  const isa::LaneMask lanes = stall == Stall::Selected ? executing_lanes(*warp.state) : 0;
  state_.timeline->spans.push_back({warp.timeline_index, stall, start, cycles, warp.at, lanes});
  state_.timeline->recorded_until = std::max(state_.timeline->recorded_until, end);
  if (state_.timeline->spans.size() < Timeline::kMaxSpans) return;
  state_.timeline->recorded_until = state_.now;
  state_.timeline = nullptr;
}

const exec::Block* Sm::live_block() const {
  for (const ResidentBlock& block : state_.blocks) {
    if (block.storage && block.storage->is_live()) return block.storage.get();
  }
  return nullptr;
}

std::uint64_t Sm::fingerprint() const {
  constexpr std::uint32_t kFarAhead = 16;
  constexpr Cycles kLongSleep = 10'000;
  std::uint64_t sum = 0;
  for (const ResidentBlock& block : state_.blocks) {
    if (!block.unfinished) continue;
    if (block.storage) sum += block.storage->fingerprint();
    for (const std::uint8_t slot : block.slots()) {
      const ResidentWarp& warp = state_.warps[slot];
      const bool sleeps = warp.held_by == Stall::Sleeping && warp.held_until > state_.now + kLongSleep;
      if (warp.ahead > kFarAhead || sleeps) sum += state_.now;
    }
  }
  return sum;
}

void Sm::report(LaunchTiming& timing) const {
  using gpu::Pipe;
  timing.sms[state_.index].active = presence_.active_cycles();
  SubpartitionTiming* reported = &timing.subpartitions[state_.index * state_.subpartitions.size()];
  for (const Subpartition& part : state_.subpartitions) {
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
    cycles(Pipe::Adu) = static_cast<double>(part.address_passes * state_.spec.interval.address_unit);
    ++reported;
  }
}

}  // namespace warpgrind::timing
