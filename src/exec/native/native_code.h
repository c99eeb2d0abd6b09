// Hot code, compiled to x86 vector code. Values stay in host registers from one instruction to the next,
// and the launch's constants are folded in. The handlers remain the reference: this gives the same bits wherever they
// can be read, and calls them, or a repeated access, for what it cannot compile.
#pragma once

#include <memory>
#include <vector>

#include "exec/launch_constants.h"
#include "exec/native/trace.h"
#include "exec/native/trace_path.h"

namespace warpgrind::exec {

struct AffineSegment;
class TraceAssembler;

// For one host thread.
class NativeCode {
 public:
  // Compiling costs about as much as interpreting this many times.
  static constexpr std::uint32_t kVisitsBeforeCompiling = 128;

  NativeCode(const LaunchConstants& constants, const RepeatedAccesses& accesses, TraceLimits limits);
  ~NativeCode();

  // The trace that starts at the warp's next instruction, if that is hot and could be compiled. After a trace has found
  // that this warp's values are not affine, there is another.
  const Trace* at(const isa::Warp& warp, bool may_be_affine = true) {
    // A restored convergence barrier can make even a whole warp execute its BSYNC again.
    const bool partial = (~warp.active | warp.convergence.restored) != 0;
    const Variant variant = !may_be_affine ? Whole : partial ? Partial : Affine;
    Start& start = entries_[warp.next->index].starts[variant];
    if (!start.trace && ++start.visits - kVisitsBeforeCompiling < kMostSamples) [[unlikely]] {
      start.trace = compile(warp, variant, start.visits);
    }
    return start.trace;
  }
  void note(const isa::Step& step) { entries_[step.instruction.index].history.note(step.active, step.executed); }
  const TraceLimits& limits() const { return limits_; }
  void forget_pages();

 private:
  enum Variant { Affine, Partial, Whole };
  static constexpr std::uint32_t kMostSamples = 3;

  struct Start {
    const Trace* trace = nullptr;
    std::uint64_t visits = 0;
  };
  struct Entry {
    std::array<Start, 3> starts;  // by Variant
    GuardHistory history;
  };

  const Trace* compile(const isa::Warp& warp, Variant variant, std::uint64_t visits);

  const LaunchConstants& constants_;
  const RepeatedAccesses& accesses_;
  const TraceLimits limits_;
  std::vector<Entry> entries_;  // by Instruction::index
  std::vector<std::unique_ptr<Trace>> traces_;
  std::vector<std::shared_ptr<AffineSegment>> segments_;  // that their code points into
  std::unique_ptr<TraceAssembler> assembler_;
  bool refused_ = false;
};

}  // namespace warpgrind::exec
