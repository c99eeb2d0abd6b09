// Runs a launch on one host thread, so that its findings are the same each time, and checks every step.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "check/global_check.h"

namespace warpgrind::check {

struct CheckedLaunch {
  std::vector<Finding> findings;
  std::optional<exec::KernelFault> fault;  // among the findings, if it is the program's mistake
};

// Calls `let_others_run` while a block is slow to end, since it may be waiting for the host or for another launch.
CheckedLaunch run_checking(exec::Launch& launch, const KernelRoles& roles, Allocations& allocations,
                           const HeapBlocks& heap, const std::function<void()>& let_others_run);

}  // namespace warpgrind::check
