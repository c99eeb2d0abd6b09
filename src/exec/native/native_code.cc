#include "exec/native/native_code.h"

#include <utility>

#ifdef __x86_64__
#include "exec/native/trace_writer.h"
#endif

namespace warpgrind::exec {

#ifdef __x86_64__
[[gnu::noinline]] const Trace* NativeCode::compile(const isa::Warp& warp, Variant variant, std::uint64_t visits) {
  const isa::Program& program = *constants_.program;
  if (refused_ || program.target == isa::SimdTarget::Portable || (assembler_ && !assembler_->has_room()))
    return nullptr;
  const auto history = [&](const isa::Instruction& in) -> const GuardHistory& { return entries_[in.index].history; };
  TracePlan plan{PathChooser{program, accesses_, limits_, history}.from(*warp.next, variant == Partial),
                 variant == Partial, limits_.counts_suffice};
  if (plan.path.empty()) return nullptr;
  // The others have had their visits through this one, and need some of their own.
  for (const PathStep& step : std::span(plan.path).subspan(1))
    entries_[step.instruction->index].starts[variant == Partial ? Partial : Affine].visits = 0;
  if (variant == Affine) {
    plan.segment = find_affine_segment(plan.path, constants_, accesses_, warp);
    if (plan.segment->was_cut && visits + 1 < kVisitsBeforeCompiling + kMostSamples) return nullptr;
    if (plan.segment->steps.empty()) plan.segment.reset();
  }
  try {
    if (!assembler_) assembler_ = std::make_unique<TraceAssembler>(constants_);
    Trace trace = write_trace(plan, constants_, accesses_, *assembler_);
    trace.number = traces_.size();
    if (plan.segment) segments_.push_back(plan.segment);
    return traces_.emplace_back(std::make_unique<Trace>(std::move(trace))).get();
  } catch (const Xbyak::Error&) {
    // A hardened host may forbid executable memory. The handlers give the same results.
    refused_ = true;
    return nullptr;
  }
}

void NativeCode::forget_pages() {
  for (const std::shared_ptr<AffineSegment>& segment : segments_) {
    for (AccessGroup& group : segment->groups) group.valid = {};
  }
}
#else
class TraceAssembler {};
const Trace* NativeCode::compile(const isa::Warp&, Variant, std::uint64_t) { return nullptr; }
void NativeCode::forget_pages() {}
#endif

NativeCode::NativeCode(const LaunchConstants& constants, const RepeatedAccesses& accesses, TraceLimits limits)
    : constants_(constants),
      accesses_(accesses),
      limits_(std::move(limits)),
      entries_(constants.program->instructions.size()) {}
NativeCode::~NativeCode() = default;

}  // namespace warpgrind::exec
