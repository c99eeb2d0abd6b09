#include "count/counting_driver.h"

#include <mutex>
#include <utility>

#include "count/run_counter.h"
#include "exec/untimed_driver.h"

namespace warpgrind::count {
namespace {

class CountingWorker final : public exec::ObservingWorker<RunCounter> {
 public:
  explicit CountingWorker(const exec::Launch& launch) : ObservingWorker(launch, launch) {}
  void start_block(const isa::BlockState& block) override { observer.on_block(block); }
};

}  // namespace

std::optional<exec::KernelFault> run_counting(exec::Launch& launch, unsigned jobs, LaunchCounts& counts,
                                              std::uint64_t first_block) {
  std::mutex mutex;
  return exec::run_untimed(launch, jobs, first_block, [&](const exec::RunWorker& run) {
    CountingWorker worker(launch);
    run(worker);
    LaunchCounts own = worker.observer.take();
    const std::lock_guard lock(mutex);
    counts.absorb(std::move(own));
  });
}

}  // namespace warpgrind::count
