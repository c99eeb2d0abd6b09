// All that compiled code and patterns of access take to be fixed. They serve any launch whose constants are equal.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "base/dim3.h"
#include "isa/program.h"
#include "isa/warp.h"

namespace warpgrind::exec {

struct LaunchConstants {
  bool operator==(const LaunchConstants& other) const {
    const auto shape = [](const LaunchConstants& of) {
      return std::tie(of.kernel, of.memory, of.block, of.cluster_size, of.shared_bytes);
    };
    const auto value = [](const isa::Row& row) { return row[0]; };
    return shape(*this) == shape(other) && std::ranges::equal(rows, other.rows, {}, value, value);
  }
  std::uint64_t hash() const {
    std::uint64_t sum = kernel;
    for (const isa::Row& row : rows) sum = sum * 0x9e37'79b9'7f4a'7c15 + row[0];
    return sum;
  }

  std::uint64_t kernel = 0;  // its serial number, as these may outlive it
  const isa::Program* program = nullptr;
  const isa::AddressSpace* memory = nullptr;
  Dim3 block;
  std::uint32_t cluster_size = 1, shared_bytes = 0;
  std::vector<isa::Row> thread_indices;
  std::vector<isa::Row> rows;  // of Program::launch_rows, each with equal lanes
};

}  // namespace warpgrind::exec
