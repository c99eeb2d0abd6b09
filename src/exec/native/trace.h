// The likeliest path through some hot code, compiled. The active lanes are the same all along it. It is left by one of
// its exits: at its end, or where a guard or an access does not do what it mostly did.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "exec/repeated_accesses.h"

namespace warpgrind::exec {

class FusedLoads;
struct TraceFrame;

struct Trace {
  static constexpr std::size_t kLongest = 192;
  // The first two places of TraceFrame::guards, for the guards that the path fixes.
  static constexpr std::uint32_t kFails = 0, kHolds = 1, kFirstVarying = 2;

  // A repeated access, an instruction with a guard, or one that ends a run.
  struct Event {
    const isa::Instruction* instruction = nullptr;
    const AccessPattern* pattern = nullptr;
    const isa::Instruction* next_run = nullptr;
    std::uint32_t guard = kHolds;
  };

  struct Exit {
    // What follows: any trace, the handler, the driver, or the trace that takes nothing to be affine.
    enum class Reason : std::uint8_t { End, NeedsStep, EndOfRun, NotAffine };

    const isa::Instruction *next = nullptr, *last = nullptr;
    std::uint32_t steps = 0, events = 0;  // before it
    Reason reason = Reason::End;
  };

  // Two sums in one word, so that the code adds to both at once.
  struct Counter {
    std::uint32_t times = 0, threads = 0;
  };

  std::span<const Event> events_before(const Exit& exit) const { return std::span(events).first(exit.events); }

  // Its counters are one for each exit, with the active lanes, and then one for each varying guard: the times that
  // it held in no active lane, and the lanes in which it failed. Going round again counts as an exit.
  std::size_t counter_count() const { return exits.size() + varying_guards; }
  std::size_t counter_of_guard(std::uint32_t guard) const { return exits.size() + guard - kFirstVarying; }

  // Returns the exit's number, and leaves `warp.next` as it is. The frame gets only the steps of whole laps.
  std::uint32_t (*execute)(isa::Warp& warp, TraceFrame& frame, Counter* counters) = nullptr;
  std::uint32_t number = 0;  // among its thread's
  std::uint32_t varying_guards = 0;
  std::vector<Exit> exits;
  std::vector<Event> events;  // in the order of the path
  std::vector<const isa::Instruction*> path;
  std::vector<std::shared_ptr<FusedLoads>> fused_loads;  // that its code points into
};

// What a thread's traces share with the code that runs them.
struct TraceFrame {
  static constexpr std::size_t kMostScalars = 128;

  std::uint64_t steps = 0;
  std::uint32_t laps_left = 0;  // how often the warp may yet go back in the program
  // The lanes, active or not, in which each guard of the last trace held.
  std::array<isa::LaneMask, Trace::kFirstVarying + Trace::kLongest> guards{0, isa::kAllLanes};
  isa::Effects* effects = nullptr;
  std::array<std::uint32_t, kMostScalars> scalars;  // of an affine segment, by node
};

}  // namespace warpgrind::exec
