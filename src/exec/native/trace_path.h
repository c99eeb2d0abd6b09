// Chooses the path of a trace, by what its guards have mostly done.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "exec/native/trace.h"

namespace warpgrind::exec {

class LaneBuilder;

// Where the observer of a thread's steps needs its traces to end.
struct TraceLimits {
  // The observer needs only a trace's counters. Otherwise one ends where the warp goes back in the program, and before
  // it exits or waits at a barrier.
  bool counts_suffice = false;
  // It may be empty, and must be if counts suffice, as it is not asked where a trace goes round.
  std::function<bool(const isa::Instruction& last, const isa::Instruction& next)> ends_between;
};

// How one instruction's guard came out in the steps that were not compiled.
class GuardHistory {
 public:
  void note(isa::LaneMask active, isa::LaneMask executed) {
    ++steps_;
    held_ += executed == active;
    failed_ += executed == 0;
  }
  // In all active lanes alike, if it did so in at least that share of the steps.
  std::optional<bool> usual(double share) const {
    return steps_ && std::max(held_, failed_) >= share * steps_ ? std::optional(held_ >= failed_) : std::nullopt;
  }

 private:
  std::uint32_t steps_ = 0, held_ = 0, failed_ = 0;
};

struct PathStep {
  enum class Way : std::uint8_t { Recipe, Handler, Repeat, Nothing };

  const isa::Instruction* instruction = nullptr;
  const isa::Instruction* next = nullptr;
  Way way = Way::Nothing;
  std::optional<bool> guard;  // unless it varies from lane to lane
  bool checks_guard = false;  // the trace is left here if the guard is not so
  std::function<void(LaneBuilder&)> recipe;

  bool goes_back() const { return next <= instruction; }
};

struct PathChooser {
  // It is empty if the first instruction cannot be compiled. With `partial`, any lanes may be active.
  std::vector<PathStep> from(const isa::Instruction& first, bool partial) const;

  const isa::Program& program;
  const RepeatedAccesses& accesses;
  const TraceLimits& limits;
  std::function<const GuardHistory&(const isa::Instruction&)> history;
};

}  // namespace warpgrind::exec
