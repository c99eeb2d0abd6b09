// What becomes of an instruction that goes through one of a sub-partition's queues: to the load-store unit, the texture
// unit, the address unit, the convergence unit or a shared FP64 unit.
#pragma once

#include "timing/sm/async_units.h"
#include "timing/sm/sm_state.h"

namespace warpgrind::timing {

class QueuedUnits {
 public:
  QueuedUnits(SmState& sm, AsyncUnits& async);

  // Each takes the instruction's record from the warp's log.
  void dispatch(ResidentWarp& warp, const InstructionTiming& timing) {
    dispatchers_[static_cast<int>(timing.unit)](*this, warp, timing);
  }
  ControlRecord dispatch_control(ResidentWarp& warp, const InstructionTiming& timing);

  void prefetch_queue() const { load_queue_.prefetch_next(); }

 private:
  template <QueuedUnit kUnit>
  struct Dispatch;
  using Dispatcher = void (*)(QueuedUnits&, ResidentWarp&, const InstructionTiming&);

  struct Passage {
    Cycles begun, done;
  };

  Passage pass_queues(ResidentWarp& warp, const InstructionTiming& timing, MemoryTimes times, bool executed,
                      Cycles room = 0);
  void dispatch_beside_l1(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_load_store(ResidentWarp& warp, const InstructionTiming& timing);
  void pass_through(ResidentWarp& warp, const InstructionTiming& timing);
  void finish(ResidentWarp& warp, const InstructionTiming& timing, Passage passage);
  void look_up_constants(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_constant_load(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_to_address_unit(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_texture(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_fp64(ResidentWarp& warp, const InstructionTiming& timing);

  std::array<Dispatcher, kQueuedUnitCount> dispatchers_;
  SmState& sm_;
  AsyncUnits& async_;
  Departures load_queue_, textures_under_way_;
  Cycles texture_intake_free_ = 0, fp64_free_ = 0;
};

}  // namespace warpgrind::timing
