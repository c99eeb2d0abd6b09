#include "timing/sm/queued_units.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "base/rounding.h"
#include "isa/simd.h"
#include "timing/sm/texture_work.h"

namespace warpgrind::timing {
namespace {

using isa::u32;

// So a sub-partition holds few barriers, and the oldest blocks get through theirs first (scheduler.cu).
constexpr u32 kEntriesOfABarrier = 4;

WorkRecord take_work(LogReader& log, const InstructionTiming& timing) {
  return timing.record == Record::None ? WorkRecord{} : log.take<WorkRecord>();
}

Source source_of(const InstructionTiming& timing) { return timing.port == Port::GlobalQueue ? Source::L1 : Source::Sm; }

// The unit is booked in the order of issue, so a wait in the sub-partition delays this instruction alone.
Cycles done_at(MemoryTimes times, Cycles begun) {
  return times.done == kPending ? kPending : times.done + (std::max(begun, times.accepted) - times.accepted);
}

// A sleep ends at the next tick of a timer whose period is the power of two at or above the time asked for.
Cycles wake_time(Cycles now, u32 nanoseconds, u32 clock_khz) {
  constexpr u32 kShortest = 32, kLongest = 1 << 20;
  const Cycles period = Cycles{std::bit_ceil(std::clamp(nanoseconds, kShortest, kLongest))} * clock_khz / 1'000'000;
  return round_up(now + 1, std::max<Cycles>(period, 1));
}

}  // namespace

template <QueuedUnit kUnit>
struct QueuedUnits::Dispatch {
  template <class Simd>
  static void run(QueuedUnits& units, ResidentWarp& warp, const InstructionTiming& timing) {
    if constexpr (kUnit == QueuedUnit::BesideL1) units.dispatch_beside_l1(warp, timing);
    if constexpr (kUnit == QueuedUnit::LoadStore) units.dispatch_load_store(warp, timing);
    if constexpr (kUnit == QueuedUnit::ConstantLoad) units.dispatch_constant_load(warp, timing);
    if constexpr (kUnit == QueuedUnit::Address) units.dispatch_to_address_unit(warp, timing);
    if constexpr (kUnit == QueuedUnit::Texture) units.dispatch_texture(warp, timing);
    if constexpr (kUnit == QueuedUnit::SharedFp64) units.dispatch_fp64(warp, timing);
  }
};

QueuedUnits::QueuedUnits(SmState& sm, AsyncUnits& async)
    : sm_(sm),
      async_(async),
      load_queue_(sm.spec.issue.load_queue_entries),
      textures_under_way_(sm.spec.texture.under_way) {
  const isa::SimdTarget target = sm.launch.program().target;
  [&]<int... kEach>(std::integer_sequence<int, kEach...>) {
    dispatchers_ = {
        isa::compiled_for<Dispatch<QueuedUnit{kEach}>, void, QueuedUnits&, ResidentWarp&, const InstructionTiming&>(
            target)...};
  }(std::make_integer_sequence<int, kQueuedUnitCount>());
}

void QueuedUnits::dispatch_to_address_unit(ResidentWarp& warp, const InstructionTiming& timing) {
  const Cycles begun = sm_.enter_address_unit(warp, std::max<u32>(take_work(warp.log, timing).count, 1));
  sm_.expect_results(warp, timing, Source::Sm, begun, begun + timing.latency);
}

// An instruction with data to send stays in its sub-partition until the unit takes it. Others wait in the SM's queue.
QueuedUnits::Passage QueuedUnits::pass_queues(ResidentWarp& warp, const InstructionTiming& timing, MemoryTimes times,
                                              bool executed, Cycles room) {
  Subpartition& part = sm_.home_of(warp);
  const bool stores = has_no_result(timing.memory);
  room = std::max(room, stores || timing.memory.op == isa::MemoryOp::Atomic ? times.accepted : load_queue_.room_at());
  if (executed) load_queue_.add(times.accepted);
  const Cycles begun = part.ports.enter_queue(timing.port, sm_.now, std::max(room, part.load_store_free));
  part.load_store_free = std::max(part.load_store_free, sm_.now) + timing.ticks / kPipeTicksPerCycle;
  return {begun, std::max(done_at(times, begun), stores ? begun + sm_.spec.latency.store_drain : 0)};
}

void QueuedUnits::dispatch_beside_l1(ResidentWarp& warp, const InstructionTiming& timing) {
  const WorkRecord work = take_work(warp.log, timing);
  if (!work.executed) [[unlikely]] {
    return pass_through(warp, timing);
  }
  const MemoryTimes times = sm_.load_store.execute_beside_l1(sm_.now, timing.memory, work.count, warp.subpartition);
  const auto [begun, done] = pass_queues(warp, timing, times, true);
  sm_.expect_results(warp, timing, Source::Sm, begun, done);
}

[[gnu::noinline]] void QueuedUnits::pass_through(ResidentWarp& warp, const InstructionTiming& timing) {
  sm_.load_store.pass_through(sm_.now);
  finish(warp, timing, pass_queues(warp, timing, {sm_.now, sm_.now + sm_.spec.latency.operand_read}, false));
}

void QueuedUnits::dispatch_load_store(ResidentWarp& warp, const InstructionTiming& timing) {
  const bool copies = timing.route == Route::AsyncCopy;
  if (copies) warp.scoreboards.forget(sm_.now);
  const WorkRecord work = take_work(warp.log, timing);
  if (!work.executed) return pass_through(warp, timing);

  Ticket name = sm_.result_ticket(warp, timing, source_of(timing));
  if (copies && !sm_.by_registers) name = ticket(warp, Awaited::Scoreboard, warp.scoreboards.next_copy_token());
  if (timing.route == Route::Fence) name = ticket(warp, Awaited::Hold);
  const auto global = warp.log.take_all<Footprint::Line>(work.global_lines);
  const auto atomic_work = warp.log.take_all<AtomicWork>(is_atomic(timing.memory) ? work.global_lines : 0);
  const auto local = warp.log.take_all<Footprint::Line>(work.local_lines);
  const u32 words = divide_up<u32>(timing.memory.bytes, kWordBytes);
  const MemoryTimes times = sm_.load_store.execute(sm_.now, {timing.memory,
                                                             {global, work.global_wavefronts},
                                                             {local, words},
                                                             atomic_work,
                                                             work.count,
                                                             warp.subpartition,
                                                             name});
  Passage passage = pass_queues(warp, timing, times, true, timing.reaches_cluster ? async_.room_at() : 0);
  if (timing.reaches_cluster) passage.done = std::max(passage.done, async_.access_cluster(warp, timing, passage.begun));
  finish(warp, timing, passage);
}

void QueuedUnits::finish(ResidentWarp& warp, const InstructionTiming& timing, Passage passage) {
  auto [begun, done] = passage;
  if (timing.route == Route::Fence) {
    warp.held_until = done;
    warp.held_by = Stall::Membar;
    return;
  }
  if (!sm_.by_registers && timing.route == Route::CommitCopies) {
    return warp.scoreboards.commit_copies(timing.control.write_scoreboard, done);
  }
  if (!sm_.by_registers && timing.route == Route::AsyncCopy) {
    warp.scoreboards.add_copy(done);
    done = begun + sm_.spec.latency.operand_read;
  }
  sm_.expect_results(warp, timing, source_of(timing), begun, done);
}

void QueuedUnits::dispatch_constant_load(ResidentWarp& warp, const InstructionTiming& timing) {
  if (timing.record != Record::None || !sm_.caches.holds_loaded_constant(timing.constant_address, sm_.now))
    return look_up_constants(warp, timing);
  const Cycles begun = sm_.enter_address_unit(warp, 1);
  sm_.expect_results(warp, timing, Source::Sm, begun, begun + timing.latency);
}

[[gnu::noinline]] void QueuedUnits::look_up_constants(ResidentWarp& warp, const InstructionTiming& timing) {
  const WorkRecord work = take_work(warp.log, timing);
  std::span<const u32> constants(&timing.constant_address, work.executed);
  if (work.executed && timing.record == Record::Constants) constants = warp.log.take_all<u32>(work.count);
  const Cycles begun = sm_.enter_address_unit(warp, std::max<u32>(constants.size(), 1));
  const Ticket name = sm_.result_ticket(warp, timing, Source::Sm);
  Cycles arrival = begun;
  // The result waits for the first line that must come from L2, and the lines after it are not looked up.
  for (auto address = constants.begin(); address != constants.end() && arrival != kPending; ++address) {
    arrival = std::max(arrival, sm_.caches.constant_load(*address, begun, name));
  }
  sm_.expect_results(warp, timing, Source::Sm, begun, arrival == kPending ? kPending : arrival + timing.latency);
}

// The unit takes instructions in at a fixed pace. Their passes then share L1 with loads and stores.
void QueuedUnits::dispatch_texture(ResidentWarp& warp, const InstructionTiming& timing) {
  const WorkRecord work = take_work(warp.log, timing);
  const auto path = static_cast<TexturePath>(work.count);
  const gpu::TextureSpec& spec = sm_.spec.texture;
  const Cycles begun = sm_.home_of(warp).ports.enter_queue(
      Port::TextureQueue, sm_.now, std::max(texture_intake_free_, textures_under_way_.room_at()));
  texture_intake_free_ = begun + (work.executed ? intake_cycles(path) : 1);
  if (!work.executed) return sm_.expect_results(warp, timing, Source::L1, begun, begun + sm_.spec.latency.operand_read);

  const u32 latency =
      spec.fetch + (path >= TexturePath::Sample ? spec.sample : 0) + (path >= TexturePath::Filter ? spec.filter : 0);
  const MemoryTimes times = sm_.load_store.execute(
      sm_.now, {.use = timing.memory,
                .global = {warp.log.take_all<Footprint::Line>(work.global_lines), work.global_wavefronts},
                .scheduler = warp.subpartition,
                .ticket = sm_.result_ticket(warp, timing, Source::L1),
                .further_cycles = latency});
  for (u32 entry = 0; entry < intake_cycles(path) / intake_cycles(TexturePath::Fetch); ++entry)
    textures_under_way_.add(times.accepted);
  sm_.expect_results(warp, timing, Source::L1, begun, done_at(times, begun));
}

void QueuedUnits::dispatch_fp64(ResidentWarp& warp, const InstructionTiming& timing) {
  Ports& ports = sm_.home_of(warp).ports;
  const Cycles begun = ports.enter_queue(Port::TextureQueue, sm_.now, fp64_free_);
  fp64_free_ =
      begun + divide_up(timing.ticks, kPipeTicksPerCycle * sm_.subpartition_count) + sm_.spec.interval.shared_fp64_gap;
  ports.count_work(Port::Fp64, timing.ticks);
  sm_.expect_results(warp, timing, Source::Sm, begun, begun + timing.latency);
}

ControlRecord QueuedUnits::dispatch_control(ResidentWarp& warp, const InstructionTiming& timing) {
  Subpartition& part = sm_.home_of(warp);
  const ControlRecord control =
      timing.record == Record::Control
          ? warp.log.take<ControlRecord>()
          : ControlRecord{.next = warp.at + 1, .executed = take_work(warp.log, timing).executed != 0};
  const bool moved = control.moved;
  const bool converges = timing.route == Route::Convergence || timing.route == Route::ConvergenceNote;
  if (converges && !control.executed)
    return sm_.expect_results(warp, timing, Source::Sm, sm_.now, sm_.now + 1), control;

  Cycles begun = 0;
  if (converges) {
    begun = part.ports.enter_queue(Port::Queue, sm_.now, part.convergence_free);
    // Taking up other lanes is a second operation.
    const bool switched = moved && !timing.calls;
    part.convergence_free = begun + Cycles{sm_.spec.interval.convergence} * (switched ? 2 : 1);
  } else if (timing.route == Route::IndirectBranch || timing.route == Route::Sleep) {
    // A jump to several places executes again for each.
    begun = sm_.enter_address_unit(warp, 1 + control.extra_operation, 2);
  } else {
    begun = sm_.enter_address_unit(warp, 1);
  }
  const bool regroups = control.extra_operation && timing.route != Route::IndirectBranch;
  const Cycles done = begun + timing.latency + (regroups ? sm_.spec.latency.regroup : 0);
  sm_.expect_results(warp, timing, Source::Sm, begun, std::min(done, begun + sm_.spec.latency.operand_read));

  warp.redirected = moved;
  if (timing.route == Route::Barrier || timing.route == Route::BarrierArrival) {
    sm_.block_of(warp).barrier_opens = std::max(sm_.block_of(warp).barrier_opens, done);
    sm_.block_of(warp).opening_cycles = timing.ticks / kPipeTicksPerCycle;
    part.ports.widen_last(Port::Queue, kEntriesOfABarrier);
  }
  if (moved || (timing.route != Route::ConvergenceNote && timing.route != Route::BarrierArrival)) {
    warp.held_until = done;
    warp.held_by = timing.route == Route::Barrier ? Stall::Barrier : Stall::BranchResolving;
  }
  if (timing.route == Route::Sleep && control.executed) {
    warp.held_until = wake_time(done, control.sleep_nanoseconds, sm_.launch.gpu().clock_khz);
    warp.held_by = Stall::Sleeping;
  }
  return control;
}

}  // namespace warpgrind::timing
