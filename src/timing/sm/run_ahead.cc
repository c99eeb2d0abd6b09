#include "timing/sm/run_ahead.h"

#include <utility>

#include "isa/fault.h"

namespace warpgrind::timing {

// The timeline needs each instruction's lanes, which no log has.
void RunAhead::advance(ResidentWarp& warp) {
  if (warp.status != isa::WarpStatus::Ready) return;
  if (sm_.worker->lap_plan.stride) [[unlikely]] {
    skipper.on_caught_up(warp);
  }
  if (sm_.program.instructions[warp.at].at_issue || sm_.timeline || !enabled_) return;
  for (bool advanced = extend_log(warp) && sm_.program.crosses_barriers; advanced;) {
    advanced = false;
    for (const std::uint8_t slot : sm_.block_of(warp).slots()) advanced |= extend_log(sm_.in_slot(slot));
  }
}

bool RunAhead::extend_log(ResidentWarp& warp) {
  isa::Warp& state = *warp.state;
  if (sm_.faulted || warp.ahead >= WarpExecutor::kFarthest || state.status != isa::WarpStatus::Ready) return false;
  std::vector<std::byte>& storage = warp.log_storage;
  const std::size_t unread = warp.ahead ? storage.data() + storage.size() - warp.log.position() : 0;
  ResidentBlock& block = sm_.block_of(warp);
  std::optional<LapWatch> watch;
  if (const LapPlan& plan = sm_.worker->lap_plan; plan.stride) [[unlikely]] {
    if (warp.laps.at_lap_end || block.laps.at_lap_end) return false;
    watch.emplace(plan.loops, warp.laps.steps_left(), block.laps.steps_left());
  }
  try {
    const std::uint32_t executed = sm_.worker->executor.run_ahead(state, unread, watch ? &*watch : nullptr);
    if (executed == 0) return false;
    warp.ahead += executed;
    warp.laps.position += executed;
    block.laps.position += executed;
    if (watch && watch->ended != Lap::None) (watch->ended == Lap::OfWarp ? warp.laps : block.laps).at_lap_end = true;
  } catch (isa::Fault& fault) {
    sm_.fail(exec::locate(std::move(fault), state));
    return false;
  }
  const std::span<const std::byte> log = sm_.worker->executor.log();
  storage.erase(storage.begin(), storage.end() - static_cast<std::ptrdiff_t>(unread));
  storage.insert(storage.end(), log.begin(), log.end());
  warp.log = LogReader(storage.data());
  return true;
}

bool RunAhead::step_now(ResidentWarp& warp) {
  try {
    sm_.worker->executor.step(*warp.state);
  } catch (isa::Fault& fault) {
    sm_.fail(exec::locate(std::move(fault), *warp.state));
    return false;
  }
  warp.ahead = 1;
  ++warp.laps.position;
  ++sm_.block_of(warp).laps.position;
  warp.log = LogReader(sm_.worker->executor.log().data());
  return true;
}

// In passes, since the addresses of each are in what the one before asks for.
bool RunAhead::prefetch_due(Cycles end, std::span<const Completion> completions) const {
  std::array<const ResidentWarp*, kMostSubpartitions * Scheduler::kMaxWarps> due;
  std::size_t count = 0;
  const auto add = [&](const ResidentWarp& warp) {
    if (count < due.size()) prefetch_bytes(due[count++] = &warp, ResidentWarp::kBusyBytes);
  };
  for (const Completion& completion : completions) {
    if (!(completion.ticket & FetchCaches::kFillTicket)) add(sm_.named_by(completion.ticket));
  }
  for (unsigned index = 0; index < sm_.subpartition_count; ++index) {
    const Subpartition& part = sm_.subpartitions[index];
    if (part.scheduler.next().cycle() >= end) continue;
    for (std::uint64_t left = part.scheduler.due_before(end); left; left &= left - 1) {
      add(sm_.in_place(index, std::countr_zero(left)));
    }
  }
  if (count == 0 && sm_.next_event >= end) return false;
  for (const Subpartition& part : sm_.subpartitions) part.ports.prefetch_queues();
  prefetch(sm_.blocks.data(), sm_.blocks.size());
  for (const ResidentWarp* warp : std::span(due).first(count)) prefetch_step(sm_, *warp);
  return true;
}

}  // namespace warpgrind::timing
