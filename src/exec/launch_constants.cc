#include "exec/launch_constants.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <tuple>

namespace warpgrind::exec {

bool LaunchConstants::operator==(const LaunchConstants& other) const {
  const auto shape = [](const LaunchConstants& of) {
    return std::tie(of.kernel, of.memory, of.block, of.cluster_size, of.shared_bytes);
  };
  const auto value = [](const isa::Row& row) { return row[0]; };
  return shape(*this) == shape(other) && std::ranges::equal(rows, other.rows, {}, value, value);
}

void LaunchConstants::note_launch() {
  constexpr std::uint64_t kMultiplier = 0x9e37'79b9'7f4a'7c15;
  constexpr int kSlotBits = 12;
  static std::array<std::atomic<std::uint64_t>, 1 << kSlotBits> recent;
  hash = kernel * kMultiplier;
  for (const isa::Row& row : rows) hash = (hash + row[0]) * kMultiplier;
  recurs = recent[hash >> (64 - kSlotBits)].exchange(hash, std::memory_order_relaxed) == hash;
}

}  // namespace warpgrind::exec
