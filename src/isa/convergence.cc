#include "isa/convergence.h"

#include <algorithm>
#include <span>

#include "isa/program.h"
#include "isa/warp.h"

namespace warpgrind::isa {
namespace {

std::span<ParkedLanes> parked(Convergence& state) { return {state.parked.data(), state.parked_count}; }

void remove(Convergence& state, u32 position) {
  std::shift_left(state.parked.begin() + position, state.parked.begin() + state.parked_count--, 1);
}

LaneMask lanes_waiting(Convergence& state, Wait wait) {
  LaneMask lanes = 0;
  for (const ParkedLanes& group : parked(state)) lanes |= group.wait == wait ? group.lanes : 0;
  return lanes;
}

Row& convergence_barrier(const Warp& warp, const ParkedLanes& group) { return *warp.rows(group.next[-1].src[0]); }

// BREAK changes a convergence barrier while lanes wait at it.
LaneMask peers_of(const Warp& warp, const ParkedLanes& group) {
  return group.wait == Wait::Bsync ? convergence_barrier(warp, group)[first_lane(group.lanes)] : group.peers;
}

// Releases `waiter` and the peers that wait with it, unless it lacks one of `awaited`.
bool try_release(Warp& warp, const ParkedLanes waiter, LaneMask awaited) {
  Convergence& state = warp.convergence;
  const LaneMask peers = peers_of(warp, waiter);
  const auto joins = [&](const ParkedLanes& group) {
    if (group.wait != waiter.wait || peers_of(warp, group) != peers) return false;
    return group.wait != Wait::Bsync || &convergence_barrier(warp, group) == &convergence_barrier(warp, waiter);
  };
  LaneMask arrived = 0;
  for (const ParkedLanes& group : parked(state)) arrived |= joins(group) ? group.lanes : 0;
  const LaneMask missing = peers & state.live & ~arrived;
  if (missing & awaited) return false;

  // Those that yielded will meet at this barrier later, without the lanes that leave now.
  for (const u32 lane : each_lane(missing)) convergence_barrier(warp, waiter)[lane] &= ~arrived;
  for (ParkedLanes& group : parked(state)) {
    if (!joins(group)) continue;
    if (group.wait == Wait::Collective) group.next = waiter.next;
    if (group.wait == Wait::WarpSync || group.wait == Wait::Bsync) group.peers = 0;
    group.wait = Wait::None;
  }
  for (const u32 lane : each_lane(missing ? arrived : 0)) convergence_barrier(warp, waiter)[lane] &= ~missing;
  return true;
}

// Runs the group at `position`, with all other ready lanes that are at the same instruction.
void run(Warp& warp, u32 position) {
  Convergence& state = warp.convergence;
  const ParkedLanes chosen = state.parked[position];
  warp.next = chosen.next;
  for (u32 i = state.parked_count; i-- > 0;) {
    const ParkedLanes& group = state.parked[i];
    if (group.next != chosen.next || group.wait > Wait::Yielded || group.peers != chosen.peers) continue;
    warp.active |= group.lanes;
    remove(state, i);
  }
}

bool run_latest_ready(Warp& warp) {
  for (u32 i = warp.convergence.parked_count; i-- > 0;) {
    if (warp.convergence.parked[i].wait == Wait::None) return run(warp, i), true;
  }
  return false;
}

bool run_around_yielded(Warp& warp) {
  Convergence& state = warp.convergence;
  const LaneMask yielded = lanes_waiting(state, Wait::Yielded);
  if (!yielded) return false;
  for (u32 i = state.parked_count; i-- > 0;) {
    if (state.parked[i].wait == Wait::Bsync && try_release(warp, state.parked[i], ~yielded)) {
      return run_latest_ready(warp);
    }
  }
  // A new round: all are ready again, and the one that yielded first runs first.
  std::ranges::reverse(parked(state));
  for (ParkedLanes& group : parked(state)) {
    if (group.wait == Wait::Yielded) group.wait = Wait::None;
  }
  return run_latest_ready(warp);
}

// A function saves and restores convergence barriers. So lanes that yielded inside one may come to a BSYNC that still
// names the lanes that left it without them. Those no longer name them in turn, unless they restored an outer barrier.
bool run_left_behind(Warp& warp) {
  Convergence& state = warp.convergence;
  const auto moves_barriers = [](const InstructionKind& kind) { return kind.opcode == "BMOV"; };
  if (!lanes_waiting(state, Wait::Bsync) || std::ranges::none_of(warp.launch().program->kinds, moves_barriers))
    return false;
  const bool is_last_resort = !lanes_waiting(state, Wait::Barrier);
  for (u32 i = state.parked_count; i-- > 0;) {
    const ParkedLanes& group = state.parked[i];
    if (group.wait != Wait::Bsync) continue;
    LaneMask awaited = 0;
    for (const u32 lane : each_lane(is_last_resort ? 0 : state.live))
      awaited |= convergence_barrier(warp, group)[lane] & group.lanes ? lane_bit(lane) : 0;
    if (try_release(warp, group, awaited)) return run_latest_ready(warp);
  }
  return false;
}

}  // namespace

void park(Warp& warp, const ParkedLanes& group) {
  Convergence& state = warp.convergence;
  warp.active &= ~group.lanes;
  for (ParkedLanes& other : parked(state)) {
    if (other.next == group.next && other.wait == group.wait && other.peers == group.peers &&
        group.wait != Wait::None) {
      other.lanes |= group.lanes;
      return;
    }
  }
  state.parked[state.parked_count++] = group;
}

void release_waiting(Warp& warp) {
  for (u32 i = warp.convergence.parked_count; i-- > 0;) {
    const ParkedLanes& group = warp.convergence.parked[i];
    if (group.wait > Wait::Yielded && group.wait != Wait::Barrier) try_release(warp, group, kAllLanes);
  }
}

void switch_lanes(Warp& warp, Effects& effects) {
  if (run_latest_ready(warp) || run_around_yielded(warp) || run_left_behind(warp)) return;
  Convergence& state = warp.convergence;
  if (lanes_waiting(state, Wait::Barrier)) {
    warp.status = WarpStatus::AtBarrier;
    effects.released_warps = warp.block->barriers.arrive(warp, state.barrier, true);
  } else {
    warp.status = WarpStatus::Stuck;
  }
}

void leave_barrier(Warp& warp) {
  warp.status = WarpStatus::Ready;
  if (warp.active) return;
  for (ParkedLanes& group : parked(warp.convergence)) {
    if (group.wait == Wait::Barrier) group.wait = Wait::None;
  }
  run_latest_ready(warp);
}

const Instruction* resumption(const Warp& warp) {
  for (u32 i = warp.active ? 0 : warp.convergence.parked_count; i-- > 0;) {
    if (warp.convergence.parked[i].wait == Wait::Barrier) return warp.convergence.parked[i].next;
  }
  return warp.next;
}

}  // namespace warpgrind::isa
