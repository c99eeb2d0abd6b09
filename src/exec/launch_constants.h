// All that compiled code and patterns of access take to be fixed. They serve any launch whose constants are equal.
#pragma once

#include <cstdint>
#include <vector>

#include "base/dim3.h"
#include "isa/program.h"
#include "isa/warp.h"

namespace warpgrind::exec {

struct LaunchConstants {
  bool operator==(const LaunchConstants& other) const;
  // Sets the last two fields from the others.
  void note_launch();

  std::uint64_t kernel = 0;  // its serial number, as these may outlive it
  const isa::Program* program = nullptr;
  const isa::AddressSpace* memory = nullptr;
  Dim3 block;
  std::uint32_t cluster_size = 1, shared_bytes = 0;
  std::vector<isa::Row> thread_indices;
  std::vector<isa::Row> rows;  // of Program::launch_rows, each with equal lanes
  std::uint64_t hash = 0;
  bool recurs = false;  // a recent launch seems to have had the same
};

}  // namespace warpgrind::exec
