#include "isa/block_barriers.h"

#include "isa/warp.h"

namespace warpgrind::isa {

void BlockBarriers::reset(u32 warps) {
  for (const u32 id : each_lane(in_use_)) barriers_[id] = {};
  in_use_ = 0;
  live_warps_ = warps;
}

u32 BlockBarriers::arrive(Warp& warp, BarrierRequest request, bool waits) {
  Barrier& barrier = barriers_[request.id];
  in_use_ |= 1U << request.id;
  barrier.expected = request.expected;
  ++barrier.arrived;
  if (waits) barrier.waiting |= 1U << warp.index;
  return barrier.expected == 0 && barrier.arrived < live_warps_ ? 0 : open_if_full(request.id, warp.block->warps);
}

u32 BlockBarriers::exit(Warp& warp) {
  warp.status = WarpStatus::Exited;
  --live_warps_;
  return in_use_ ? open_all_that_are_full(warp.block->warps) : 0;
}

[[gnu::noinline]] u32 BlockBarriers::open_all_that_are_full(std::span<Warp> warps) {
  u32 released = 0;
  for (const u32 id : each_lane(in_use_)) released |= open_if_full(id, warps);
  return released;
}

void BlockBarriers::vote(u32 id, LaneMask lanes, LaneMask agreeing) {
  in_use_ |= 1U << id;
  barriers_[id].vote.threads += std::popcount(lanes);
  barriers_[id].vote.agreed += std::popcount(agreeing);
}

[[gnu::noinline]] u32 BlockBarriers::open_if_full(u32 id, std::span<Warp> warps) {
  Barrier& barrier = barriers_[id];
  const bool whole_block = barrier.expected == 0 || barrier.expected == warps.size();
  if (barrier.arrived < (whole_block ? live_warps_ : barrier.expected)) return 0;
  const u32 waiting = barrier.waiting;
  const BarrierVote vote = barrier.vote;
  barrier = {};
  in_use_ &= ~(1U << id);
  for (const u32 index : each_lane(waiting)) {
    warps[index].barrier_vote = vote;
    leave_barrier(warps[index]);
  }
  return waiting;
}

}  // namespace warpgrind::isa
