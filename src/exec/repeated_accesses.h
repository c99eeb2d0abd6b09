// A load or store mostly repeats its pattern of addresses at another place. Once a full warp's pattern is known, one
// comparison and one range check replace the handler's analysis, and what the access costs is known too. Anything else,
// faults included, is left to the handler.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "exec/launch.h"

namespace warpgrind::exec {

struct AccessPattern {
  isa::Row distances;  // of each lane's address from lane 0's
  isa::Row offsets;    // from the lowest address
  // Executes the instruction for all 32 lanes, if they repeat the pattern. Leaves `warp.next` as it is.
  bool (*repeat)(AccessPattern&, isa::Warp&, const isa::Instruction&) = nullptr;
  std::uint32_t span = 0;                   // bytes from the lowest address to the end of the highest
  std::uint32_t phase = 0, phase_mask = 0;  // the low bits of lane 0's address, on which alignment and cost depend
  std::uint64_t last_lowest = 0;            // in global memory: the lowest address of the last repeat

  // A block's warps mostly take turns, so an access moves on as far in the next `lag` repeats as in the last.
  std::array<std::uintptr_t, 32> earlier_hosts{};
  std::uint32_t repeats = 0, lag = 0;
};

// For one host thread.
class RepeatedAccesses {
 public:
  explicit RepeatedAccesses(const Launch& launch);

  // Once there is one, it stays at that address.
  AccessPattern* pattern(const isa::Instruction& instruction) const {
    return entries_[instruction.index].pattern.get();
  }

  // After the handler ran for all 32 lanes. Returns whether that step's pattern is now the one that is looked for.
  bool learn(const isa::Instruction& instruction, const isa::Effects& effects) {
    Entry& entry = entries_[instruction.index];
    return --entry.wait == 0 && replace(entry, instruction, effects);
  }

 private:
  struct Entry {
    std::unique_ptr<AccessPattern> pattern;
    std::uint32_t wait = 8, next_wait = 16;  // misses before it learns; ever more, as some never repeat
  };

  bool replace(Entry& entry, const isa::Instruction& instruction, const isa::Effects& effects) const;

  isa::SimdTarget target_;
  std::uint32_t lag_;
  std::vector<Entry> entries_;  // by Instruction::index
};

}  // namespace warpgrind::exec
