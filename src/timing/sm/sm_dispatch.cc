// What becomes of an instruction that goes through one of a sub-partition's queues.
#include <algorithm>
#include <bit>
#include <span>

#include "base/rounding.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {
namespace {

using isa::u32;

WorkRecord take_work(LogReader& log, const InstructionTiming& timing) {
  return timing.record == Record::None ? WorkRecord{} : log.take<WorkRecord>();
}

// A sleep ends at the next tick of a timer whose period is the power of two at or above the time asked for.
Cycles wake_time(Cycles now, u32 nanoseconds, u32 clock_khz) {
  constexpr u32 kShortest = 32, kLongest = 1 << 20;
  const Cycles period = Cycles{std::bit_ceil(std::clamp(nanoseconds, kShortest, kLongest))} * clock_khz / 1'000'000;
  return round_up(now + 1, std::max<Cycles>(period, 1));
}

}  // namespace

Ticket Sm::result_ticket(const ResidentWarp& warp, const InstructionTiming& timing, Source source) const {
  if (!by_registers_) {
    return ticket(warp, Awaited::Scoreboard, warp.scoreboards.next_token(timing.control.write_scoreboard, source));
  }
  const std::vector<std::uint16_t>& writes = program_.registers[warp.at].writes;
  return ticket(warp, Awaited::Register, writes.empty() ? 0xffff : writes.front());
}

// The instruction's unit begins it at `begun`.
void Sm::expect_results(ResidentWarp& warp, const InstructionTiming& timing, Source source, Cycles begun, Cycles done) {
  const isa::Control& control = timing.control;
  warp.scoreboards.raise(control.write_scoreboard, source, done);
  if (control.read_scoreboard != isa::Control::kNoScoreboard) {
    warp.scoreboards.raise(control.read_scoreboard, source, std::min(done, begun + spec_.latency.operand_read));
  }
  if (by_registers_) warp.hazards.write(program_.registers[warp.at], source, done);
}

// Returns when the unit begins its last pass.
Cycles Sm::enter_address_unit(ResidentWarp& warp, u32 passes) {
  const Cycles first = std::max(address_unit_free_, now_);
  address_unit_free_ = first + Cycles{passes} * spec_.interval.address_unit;
  const Cycles last = address_unit_free_ - spec_.interval.address_unit;
  return std::max(home_of(warp).ports.enter_queue(Port::Queue, now_, last),
                  now_ + Cycles{passes - 1} * spec_.latency.replay);
}

void Sm::dispatch_to_queue(ResidentWarp& warp, const InstructionTiming& timing) {
  if (timing.route < Route::ConstantLoad) return dispatch_load_store(warp, timing);
  if (timing.route == Route::ConstantLoad) return dispatch_constant_load(warp, timing);
  const Cycles begun = enter_address_unit(warp, std::max<u32>(take_work(warp.log, timing).count, 1));
  expect_results(warp, timing, Source::Sm, begun, begun + timing.latency);
}

void Sm::dispatch_load_store(ResidentWarp& warp, const InstructionTiming& timing) {
  Subpartition& part = home_of(warp);
  const Source source = timing.port == Port::GlobalQueue ? Source::L1 : Source::Sm;
  const bool copies = timing.route == Route::AsyncCopy;
  if (copies) warp.scoreboards.forget(now_);

  const WorkRecord work = take_work(warp.log, timing);
  MemoryTimes times{now_, now_ + spec_.latency.operand_read};
  if (work.executed) {
    Ticket name = result_ticket(warp, timing, source);
    if (copies && !by_registers_) name = ticket(warp, Awaited::Scoreboard, warp.scoreboards.next_copy_token());
    if (timing.route == Route::Fence) name = ticket(warp, Awaited::Hold);
    const auto global = warp.log.take_all<Footprint::Line>(work.global_lines);
    const auto atomic_work = warp.log.take_all<AtomicWork>(is_atomic(timing.memory) ? work.global_lines : 0);
    const auto local = warp.log.take_all<Footprint::Line>(work.local_lines);
    const u32 words = divide_up<u32>(timing.memory.bytes, kWordBytes);
    times = unit_.execute(now_, {timing.memory,
                                 {global, work.global_wavefronts},
                                 {local, words},
                                 atomic_work,
                                 work.count,
                                 warp.subpartition,
                                 name});
  }
  // An instruction with data to send stays in its sub-partition until the unit takes it. Others wait in the SM's queue.
  const isa::MemoryOp op = timing.memory.op;
  const bool stores = op == isa::MemoryOp::Store || op == isa::MemoryOp::Reduction || op == isa::MemoryOp::MatrixStore;
  const Cycles room = stores || op == isa::MemoryOp::Atomic ? times.accepted : load_queue_.room_at();
  if (work.executed) load_queue_.add(times.accepted);
  const Cycles begun = part.ports.enter_queue(timing.port, now_, std::max(room, part.load_store_free));
  part.load_store_free = std::max(part.load_store_free, now_) + spec_.interval.load_store;
  // The unit is booked in the order of issue, so a wait in the sub-partition delays this instruction alone.
  Cycles done = times.done == kPending ? kPending : times.done + (std::max(begun, times.accepted) - times.accepted);
  if (stores) done = std::max(done, begun + spec_.latency.store_drain);
  if (timing.route == Route::Fence) {
    warp.held_until = done;
    warp.held_by = Stall::Membar;
    return;
  }
  if (!by_registers_ && timing.route == Route::CommitCopies) {
    return warp.scoreboards.commit_copies(timing.control.write_scoreboard, done);
  }
  if (!by_registers_ && copies) {
    warp.scoreboards.add_copy(done);
    done = begun + spec_.latency.operand_read;
  }
  expect_results(warp, timing, source, begun, done);
}

void Sm::dispatch_constant_load(ResidentWarp& warp, const InstructionTiming& timing) {
  const WorkRecord work = take_work(warp.log, timing);
  if (!work.executed) {
    const Cycles begun = enter_address_unit(warp, 1);
    return expect_results(warp, timing, Source::Sm, begun, begun + timing.latency);
  }
  const std::span<const u32> constants =
      timing.record == Record::Constants ? warp.log.take_all<u32>(work.count) : std::span(&timing.constant_address, 1);
  const Cycles begun = enter_address_unit(warp, constants.size());
  const Ticket name = result_ticket(warp, timing, Source::Sm);
  Cycles arrival = begun;
  // The result waits for the first line that must come from L2, and the lines after it are not looked up.
  for (auto address = constants.begin(); address != constants.end() && arrival != kPending; ++address) {
    arrival = std::max(arrival, caches_.constant_load(*address, begun, name));
  }
  expect_results(warp, timing, Source::Sm, begun, arrival == kPending ? kPending : arrival + timing.latency);
}

ControlRecord Sm::dispatch_control(ResidentWarp& warp, const InstructionTiming& timing) {
  Subpartition& part = home_of(warp);
  const ControlRecord control =
      timing.record == Record::Control
          ? warp.log.take<ControlRecord>()
          : ControlRecord{.next = warp.at + 1, .executed = take_work(warp.log, timing).executed != 0};
  const bool moved = control.moved;
  const bool converges = timing.route == Route::Convergence || timing.route == Route::ConvergenceNote;
  if (converges && !control.executed) return expect_results(warp, timing, Source::Sm, now_, now_ + 1), control;

  Cycles begun = 0;
  if (converges) {
    begun = part.ports.enter_queue(Port::Queue, now_, part.convergence_free);
    // Taking up other lanes is a second operation.
    const bool switched = moved && !timing.calls;
    part.convergence_free = begun + Cycles{spec_.interval.convergence} * (switched ? 2 : 1);
  } else if (timing.route == Route::IndirectBranch || timing.route == Route::Sleep) {
    // It takes two passes. A jump to several places executes again for each.
    begun = enter_address_unit(warp, 1);
    enter_address_unit(warp, 1);
  } else {
    begun = enter_address_unit(warp, 1);
  }
  const Cycles done = begun + timing.latency;
  expect_results(warp, timing, Source::Sm, begun, std::min(done, begun + spec_.latency.operand_read));

  warp.redirected = moved;
  if (timing.route == Route::Barrier || timing.route == Route::BarrierArrival) {
    block_of(warp).barrier_opens = std::max(block_of(warp).barrier_opens, done);
  }
  if (moved || (timing.route != Route::ConvergenceNote && timing.route != Route::BarrierArrival)) {
    warp.held_until = done;
    warp.held_by = timing.route == Route::Barrier ? Stall::Barrier : Stall::BranchResolving;
  }
  if (timing.route == Route::Sleep && control.executed) {
    warp.held_until = wake_time(done, control.sleep_nanoseconds, launch_.gpu().clock_khz);
    warp.held_by = Stall::Sleeping;
  }
  return control;
}

}  // namespace warpgrind::timing
