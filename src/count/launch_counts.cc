#include "count/launch_counts.h"

#include <array>
#include <bit>
#include <utility>

namespace warpgrind::count {
namespace {

template <class T>
void add_each(std::vector<T>& sums, const std::vector<T>& others) {
  for (std::size_t i = 0; i < others.size(); ++i) sums[i] += others[i];
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  using Counts = std::array<std::uint64_t, sizeof(Tally) / sizeof(std::uint64_t)>;
  auto sums = std::bit_cast<Counts>(*this);
  const auto others = std::bit_cast<Counts>(other);
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += others[i];
  return *this = std::bit_cast<Tally>(sums);
}

void LaunchCounts::absorb(LaunchCounts other) {
  if (by_instruction.empty()) {
    *this = std::move(other);
    return;
  }
  add_each(by_instruction, other.by_instruction);
  by_subpartition += other.by_subpartition;
  add_each(warps_launched, other.warps_launched);
  add_each(blocks_launched, other.blocks_launched);
}

}  // namespace warpgrind::count
