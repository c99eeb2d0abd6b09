#include "exec/plain_driver.h"

#include "exec/untimed_driver.h"

namespace warpgrind::exec {
namespace {

struct NoObserver : UnreadCounters {
  static TraceLimits trace_limits() { return {.counts_suffice = true}; }
  void on_warp(const isa::Warp&) {}
  void on_run(const isa::Instruction&, isa::LaneMask) {}
  void on_stop(const isa::Instruction&, isa::LaneMask) {}
  void on_pattern(const isa::Instruction&, const isa::Access&) {}
  void on_repeat(const isa::Instruction&, const AccessPattern&) {}
  template <class Simd>
  void on_step(const isa::Step&, const isa::Effects&) {}
};

}  // namespace

std::optional<KernelFault> run_plain(Launch& launch, unsigned jobs) {
  return run_untimed(launch, jobs, 0, [&](const RunWorker& run) {
    ObservingWorker<NoObserver> worker(launch);
    run(worker);
  });
}

}  // namespace warpgrind::exec
