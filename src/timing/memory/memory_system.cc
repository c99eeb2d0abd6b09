#include "timing/memory/memory_system.h"

#include <algorithm>
#include <vector>

#include "timing/memory/crossbar.h"
#include "timing/memory/l2_cache.h"

namespace warpgrind::timing {

struct MemorySystem::State {
  explicit State(const gpu::GpuSpec& spec) : gpu(spec), l2(spec), crossbar(spec, l2) {}

  const gpu::GpuSpec& gpu;
  std::vector<LoadStoreUnit> units;
  L2Cache l2;
  Crossbar crossbar;
  Cycles epoch_end = 0;
};

MemorySystem::MemorySystem(const gpu::GpuSpec& gpu) : state_(std::make_unique<State>(gpu)) {
  state_->units.reserve(gpu.sm_count);
  for (std::uint32_t sm = 0; sm < gpu.sm_count; ++sm) state_->units.emplace_back(gpu);
}

MemorySystem::~MemorySystem() = default;

void MemorySystem::begin_launch(std::uint32_t carveout_bytes, bool flush_l2, FirstWave wave) {
  const std::uint32_t lines = l1_lines(state_->gpu, carveout_bytes);
  for (LoadStoreUnit& unit : state_->units) unit.begin_launch(lines);
  state_->l2.begin_launch(flush_l2);
  state_->crossbar.begin_launch(lines, sm_places(state_->gpu, wave));
  state_->epoch_end = 0;
}

LoadStoreUnit& MemorySystem::unit(std::uint32_t sm) { return state_->units[sm]; }

Cycles MemorySystem::lookahead() const { return state_->crossbar.least_latency(); }

void MemorySystem::exchange(Cycles epoch_end) {
  state_->epoch_end = epoch_end;
  constexpr std::uint32_t kAhead = 4;
  const std::uint32_t count = state_->units.size();
  for (std::uint32_t sm = 0; sm < count; ++sm) {
    if (sm + 2 * kAhead < count) {
      state_->crossbar.prefetch_link(sm + 2 * kAhead);
      prefetch(&unit(sm + 2 * kAhead).mailbox());
    }
    if (sm + kAhead < count) state_->crossbar.prefetch_queues(sm + kAhead, unit(sm + kAhead).mailbox());
    state_->crossbar.exchange(sm, unit(sm).mailbox(), epoch_end);
  }
}

void MemorySystem::serve() { state_->crossbar.run(state_->epoch_end); }

void MemorySystem::advance(Cycles epoch_end) {
  exchange(epoch_end);
  serve();
  exchange(epoch_end);
}

Cycles MemorySystem::next_request() const {
  Cycles earliest = state_->crossbar.next_request();
  for (LoadStoreUnit& unit : state_->units) {
    const Mailbox& mailbox = unit.mailbox();
    if (!mailbox.requests.empty()) earliest = std::min(earliest, mailbox.waiting().front().ready);
    for (const Fetch& fetch : mailbox.fetches) earliest = std::min(earliest, fetch.cycle);
  }
  return earliest;
}

bool MemorySystem::can_be_warmed() const { return state_->l2.can_be_warmed(); }

void MemorySystem::warm(std::uint32_t sm, std::span<const LineSectors> lines) {
  if (lines.empty() || !can_be_warmed()) return;
  constexpr std::size_t kAhead = 8;
  const std::uint32_t partition = state_->crossbar.partition_of(sm);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i + kAhead < lines.size()) state_->l2.prefetch_tags(partition, lines[i + kAhead].id);
    state_->l2.warm(partition, lines[i].id, lines[i].sectors);
  }
}

void MemorySystem::collect(MemoryEvents& events) const {
  events.l1s.clear();
  for (const LoadStoreUnit& unit : state_->units) events.l1s.push_back(unit.events());
  state_->l2.collect(events);
}

Cycles MemorySystem::end_launch(MemoryEvents& events) {
  exchange(kPending);
  serve();
  collect(events);
  return std::max(state_->crossbar.last_write(), to_cycles(state_->l2.drained_at()));
}

double MemorySystem::dram_sector_cycles() const { return state_->l2.dram().sector_cycles(); }

}  // namespace warpgrind::timing
