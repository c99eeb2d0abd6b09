// The lines of global memory that an SM's warps read in laps that are not timed. L2 is told of them, or it would miss
// what it holds on a card, and other blocks' windows would be too slow.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "timing/memory/memory_system.h"

namespace warpgrind::timing {

class TouchedLines {
 public:
  // A jump that reads more lines than `most` leaves little that is of use in L2.
  void begin_jump(std::uint64_t most) {
    room_ = most;
    places_.assign(most ? kRecentLines : 0, ~0U);
    lines_.clear();
    taken_ = 0;
  }
  bool has_room() const { return room_ > 0; }

  // Within one line.
  void add(std::uint64_t first, std::uint64_t last) {
    const LineId id = global_line(first);
    const SectorMask sectors = (2 << last % kLineBytes / kSectorBytes) - (1 << first % kLineBytes / kSectorBytes);
    std::uint32_t& place = places_[pick(id * 0x9e37'79b9, kRecentLines)];
    if (place >= lines_.size() || lines_[place].id != id) {
      place = lines_.size();
      lines_.push_back({id});
      room_ -= room_ > 0;
    } else if (place < taken_ && sectors & ~lines_[place].sectors) {
      lines_.push_back(lines_[std::exchange(place, lines_.size())]);
    }
    lines_[place].sectors |= sectors;
  }

  // Those since the last call.
  std::span<const LineSectors> take() { return std::span(lines_).subspan(std::exchange(taken_, lines_.size())); }

 private:
  static constexpr std::uint32_t kRecentLines = 1 << 13;

  std::uint64_t room_ = 0;
  std::vector<LineSectors> lines_;
  std::vector<std::uint32_t> places_;  // in `lines_`, by a hash of the line
  std::size_t taken_ = 0;
};

}  // namespace warpgrind::timing
