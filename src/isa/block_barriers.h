// A block's sixteen named barriers. They count warps, and a warp that has exited is not waited for.
#pragma once

#include <array>
#include <span>

#include "isa/lanes.h"

namespace warpgrind::isa {

struct Warp;

// The threads that reached a BAR.RED, and those among them whose predicate held.
struct BarrierVote {
  u16 threads = 0, agreed = 0;
};

struct BarrierRequest {
  u32 id = 0;
  u32 expected = 0;  // warps; 0 for all that live
};

class BlockBarriers {
 public:
  static constexpr u32 kCount = 16;
  // After the named ones, each warpgroup has one at which it commits its matrix products.
  static constexpr u32 kWarpgroups = 8;

  struct Barrier {
    u32 arrived = 0;   // warps
    u32 expected = 0;  // warps; 0 for all that live
    u32 waiting = 0;   // by Warp::index
    BarrierVote vote;
  };

  void reset(u32 warps);
  // These two return the warps that stop waiting, which they make Ready.
  u32 arrive(Warp& warp, BarrierRequest request, bool waits);
  u32 exit(Warp& warp);
  void vote(u32 id, LaneMask lanes, LaneMask agreeing);

  u32 live_warps() const { return live_warps_; }
  const Barrier& operator[](u32 id) const { return barriers_[id]; }

 private:
  u32 open_if_full(u32 id, std::span<Warp> warps);
  u32 open_all_that_are_full(std::span<Warp> warps);

  u32 live_warps_ = 0;
  u32 in_use_ = 0;  // by id
  std::array<Barrier, kCount + kWarpgroups> barriers_{};
};

}  // namespace warpgrind::isa
