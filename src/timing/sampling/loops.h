// A kernel's outermost loops, and the points at which a warp or a block has gone once round one: the end of a lap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "isa/program.h"
#include "isa/warp.h"

namespace warpgrind::timing {

// In a loop with barriers a lap ends when the last of them opens, and in any other when the warp jumps back.
enum class Lap : std::uint8_t { None, OfWarp, OfBlock };

class Loops {
 public:
  struct Loop {
    std::uint32_t first = 0, last = 0;  // by Instruction::index
    bool has_barrier = false;
  };

  explicit Loops(const isa::Program& program);

  bool empty() const { return loops_.empty(); }
  // Null if the instruction is in none.
  const Loop* around(std::uint32_t index) const;
  bool stays_within_one(std::uint32_t from, std::uint32_t to) const {
    return to >= out_of_line_ || (around(from) && around(from) == around(to));
  }
  // For a Ready warp whose run has just ended with `last`.
  Lap lap_ended_by(const isa::Instruction& last, const isa::Warp& warp) const;
  bool is_last_barrier(const isa::Instruction& in) const { return std::ranges::count(last_barriers_, in.index); }
  // A loop's calls and rare paths lead out of line, and lanes that are done wait for the others outside it.
  bool has_left(const Loop& loop, const isa::Warp& warp) const {
    const std::uint32_t at = warp.next->index;
    return (at < loop.first || at > loop.last) && at < out_of_line_ && warp.active == warp.convergence.live;
  }

 private:
  std::vector<Loop> loops_;                   // in order, and apart
  std::vector<std::uint32_t> last_barriers_;  // of inner loops too
  std::uint32_t out_of_line_ = 0;             // from here on lie functions and rare paths
};

}  // namespace warpgrind::timing
