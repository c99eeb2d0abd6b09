#include "count/fingerprint_driver.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "exec/untimed_driver.h"

namespace warpgrind::count {
namespace {

using isa::Access;
using isa::Space;
using isa::u32;
using isa::u64;

constexpr u64 kMultiplier = 0x9e37'79b9'7f4a'7c15;

// Odd, and unrelated to each other.
constexpr std::array<u32, isa::kWarpSize> kLaneWeights = [] {
  std::array<u32, isa::kWarpSize> weights{};
  u64 state = 1;
  for (u32& weight : weights) weight = (state = std::rotl(state * kMultiplier, 29)) | 1;
  return weights;
}();

// Of the lanes' distances from the first, whatever shape the handler has given them.
u32 pattern_hash(const Access& access) {
  const u32 leader = isa::first_lane(access.lanes);
  const u32 stride = access.shape == Access::Shape::Contiguous ? access.bytes : 0;
  const bool scattered = access.shape == Access::Shape::Scattered;
  u32 sum = 0;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
    const u32 distance = scattered ? access.low[lane] - access.low[leader] : (lane - leader) * stride;
    sum += (distance ^ distance >> 13) * kLaneWeights[lane] & -(access.lanes >> lane & 1);
  }
  return sum;
}

// An observer for exec::WarpRunner. A step adds the same whether it was compiled, repeated a pattern or took a handler.
class Fingerprinter : public exec::UnreadCounters {
 public:
  explicit Fingerprinter(const exec::Launch& launch) : patterns_(launch.program().instructions.size()) {}

  // Clusters go to any thread, so their hashes are added up.
  void on_block(const isa::BlockState& block) {
    if (block.rank != 0) return;
    sum_ += std::exchange(hash_, 0);
    add(u64{block.index.x} << 32 | block.index.y << 16 | block.index.z);
  }
  u64 sum() const { return sum_ + hash_; }

  void on_warp(const isa::Warp&) {}
  void on_run(const isa::Instruction&, isa::LaneMask) {}
  void on_stop(const isa::Instruction&, isa::LaneMask) {}
  template <class Simd>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    const isa::Instruction& in = step.instruction;
    on_guard(in, step.active, step.executed);
    if (!step.executed) return;
    if (in.facts.starts_work) return add_work(effects.work);
    switch (in.memory.space) {
      case Space::None: return;
      case Space::Shared: return add_access(effects.shared, false);
      case Space::Local: return add_access(effects.local, true);
      case Space::Constant: return add_access(effects.constant, true);
      case Space::Remote: return add_access(effects.remote, true);
      case Space::Generic:
        add_access(effects.local, true);
        add_access(effects.remote, true);
        [[fallthrough]];
      case Space::GlobalToShared: add_access(effects.shared, false); [[fallthrough]];
      case Space::Global:
      case Space::Texture: add_access(effects.global, true);
    }
  }
  void on_pattern(const isa::Instruction& instruction, const Access& access) {
    patterns_[instruction.index] = pattern_hash(access);
  }
  void on_repeat(const isa::Instruction& instruction, const exec::AccessPattern& pattern) {
    add(patterns_[instruction.index]);
    if (instruction.memory.space == Space::Global) add(pattern.last_lowest + pattern.offsets[0]);
  }

  static exec::TraceLimits trace_limits() { return {}; }
  void on_trace(const exec::Trace& trace, const exec::Trace::Exit& exit, const isa::Warp& warp,
                const exec::TraceFrame& frame) {
    for (const exec::Trace::Event& event : trace.events_before(exit)) {
      if (event.pattern) on_repeat(*event.instruction, *event.pattern);
      on_guard(*event.instruction, warp.active, warp.active & frame.guards[event.guard]);
    }
  }

 private:
  void add(u64 value) { hash_ = std::rotl((hash_ ^ value) * kMultiplier + 1, 29); }
  void on_guard(const isa::Instruction& instruction, isa::LaneMask active, isa::LaneMask executed) {
    if (instruction.flow != isa::Flow::Next) add(u64{instruction.index} << 32 | active);
    if (executed != active) add(u64{instruction.index} << 32 | executed);
  }
  // Bank conflicts do not depend on where a pattern lies.
  void add_access(const Access& access, bool place_matters) {
    if (!access.lanes) return;
    add(pattern_hash(access));
    if (place_matters) add(access.address(isa::first_lane(access.lanes)));
  }
  void add_work(const isa::AsyncWork& work) {
    add(work.tensor.macs);
    if (work.copy.path == isa::BulkCopy::Path::None) return;
    for (const isa::Segment& segment : work.copy.segments) add(segment.global ^ u64{segment.bytes} << 44);
  }

  u64 sum_ = 0, hash_ = 0;
  std::vector<u32> patterns_;  // by Instruction::index
};

class FingerprintingWorker final : public exec::ObservingWorker<Fingerprinter> {
 public:
  explicit FingerprintingWorker(const exec::Launch& launch) : ObservingWorker(launch, launch) {}
  void start_block(const isa::BlockState& block) override { observer.on_block(block); }
};

}  // namespace

std::optional<exec::KernelFault> run_fingerprinting(exec::Launch& launch, unsigned jobs, std::uint64_t& fingerprint) {
  std::atomic<u64> sum = 0;
  auto fault = exec::run_untimed(launch, exec::blocks_communicate(launch.program()) ? 1 : jobs, 0,
                                 [&](const exec::RunWorker& run) {
                                   FingerprintingWorker worker(launch);
                                   run(worker);
                                   sum += worker.observer.sum();
                                 });
  fingerprint = sum;
  return fault;
}

}  // namespace warpgrind::count
