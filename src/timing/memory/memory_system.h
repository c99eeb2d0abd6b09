// The card's memory, from each SM's load/store unit to DRAM. It keeps time and tags, never data.
//
// Time passes in epochs. Within one, each SM uses its own LoadStoreUnit, on any host thread, and whatever needs L2 is
// left pending. Those requests are then served in the order of their cycles, so the result does not depend on the
// host threads. `serve` touches nothing of the SMs', so it may run during their next epoch if two epochs together are
// no longer than the lookahead.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "gpu/gpu_spec.h"
#include "timing/memory/load_store_unit.h"
#include "timing/memory/memory_events.h"
#include "timing/memory/sm_places.h"

namespace warpgrind::timing {

struct LineSectors {
  LineId id = kNoLine;
  SectorMask sectors = 0;
};

class MemorySystem {
 public:
  explicit MemorySystem(const gpu::GpuSpec& gpu);
  ~MemorySystem();

  // Sets the clock to 0 and empties the L1s, which get what the carve-out leaves.
  void begin_launch(std::uint32_t carveout_bytes, bool flush_l2, FirstWave wave = {});
  LoadStoreUnit& unit(std::uint32_t sm);

  // The least time from a request to its answer.
  Cycles lookahead() const;
  // Takes the SMs' requests from before `epoch_end`, which all have reached, and gives them the answers so far.
  // Nothing else may be running.
  void exchange(Cycles epoch_end);
  // Serves what the last exchange took, as far as it can leave its SM before that epoch's end.
  void serve();
  // Both, with the answers given at once.
  void advance(Cycles epoch_end);
  // The cycle of the earliest request not yet served, or kPending. An epoch may start as late as this once every
  // answer has been taken. Nothing else may be running.
  Cycles next_request() const;

  // Puts sectors into L2 that the SM has read in no time, if that can be done. Nothing else may be running.
  bool can_be_warmed() const;
  void warm(std::uint32_t sm, std::span<const LineSectors> lines);
  // The events so far. Nothing else may be running.
  void collect(MemoryEvents& events) const;
  // Serves what is left, and returns the cycle in which the last write reaches L2.
  Cycles end_launch(MemoryEvents& events);
  // For how long the launch's average sector kept the whole of DRAM busy.
  double dram_sector_cycles() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpgrind::timing
