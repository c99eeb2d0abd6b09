#pragma once

#include <memory>
#include <vector>

#include "exec/native/trace_assembler.h"
#include "exec/native/trace_path.h"

namespace warpgrind::exec {

struct TracePlan {
  std::vector<PathStep> path;  // not empty
  bool partial = false, counts_suffice = false;
  std::shared_ptr<AffineSegment> segment;  // may be null
};

// Throws Xbyak::Error.
Trace write_trace(const TracePlan& plan, const LaunchConstants& constants, const RepeatedAccesses& accesses,
                  TraceAssembler& assembler);

}  // namespace warpgrind::exec
