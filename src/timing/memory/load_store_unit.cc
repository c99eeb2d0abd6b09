#include "timing/memory/load_store_unit.h"

#include <algorithm>

#include "base/prefetch.h"
#include "base/rounding.h"

namespace warpgrind::timing {

using isa::MemoryOp;
using isa::Space;

// How far the tag stage may run ahead of the data stage (load_rate.cu: product, on_their_way).
constexpr Cycles kCyclesBetweenStages = 64;

LoadStoreUnit::LoadStoreUnit(const gpu::GpuSpec& gpu)
    : spec_(gpu.memory_timing.l1),
      l2_cycles_(gpu.memory_timing.l2.hit_cycles),
      scheduler_count_(gpu.sm.subpartitions),
      l1_(gpu.memory_timing) {}

void LoadStoreUnit::begin_launch(std::uint32_t l1_lines) {
  free_ = last_issued_ = shared_free_ = l1_turn_ = 0;
  data_stage_ = {};
  schedulers_ = {};
  events_ = {};
  l1_.begin_launch(l1_lines);
  waiting_.clear();
  awaited_.clear();
}

MemoryTimes LoadStoreUnit::execute(Cycles issued, const MemoryOperation& operation) {
  const isa::MemoryUse& use = operation.use;
  const bool uses_l1 = !operation.local.lines.empty() || !operation.global.lines.empty();
  const bool copies = use.space == Space::GlobalToShared;
  const std::size_t awaited_before = awaited_.size();
  Work work = begin(issued, use, copies ? 0 : operation.shared_wavefronts);
  if (!operation.local.lines.empty()) access_local(operation, work);
  if (!operation.global.lines.empty()) access_global(operation, work);
  // A copy that passes L1 by writes shared memory only when its data comes.
  if (copies && !(use.bypasses_l1 && uses_l1)) work.wavefronts = std::max(work.wavefronts, operation.shared_wavefronts);
  if (use.op == MemoryOp::Fence) fence(operation, work);
  const bool awaits = awaited_.size() > awaited_before;
  const bool passes_later = use.op == MemoryOp::Load && !copies && (awaits || work.arrival > work.start + work.latency);
  pass_stages(work, uses_l1, passes_later);
  if (passes_later && !awaits) work.arrival = pass_later(work.arrival, work.data_cycles);

  std::uint32_t after_first = 0;
  Cycles done = work.start + work.queued + work.turn;
  if (!has_no_result(use)) {
    const Results results = write_back(work, use, operation.scheduler);
    if (uses_l1 && !copies) events_.cache_writeback_cycles += results.writebacks;
    after_first = results.after_first + operation.further_cycles;
    done = std::max(results.first, work.arrival) + after_first;
  } else if (uses_l1) {
    // Behind a long queue, only the crossbar knows when it will leave.
    await(l1_.watch_departure(issued + l2_cycles_), work);
  }
  if (awaited_.size() == awaited_before) return {work.start, done};
  waiting_.push_back({.ticket = operation.ticket,
                      .last = *std::max_element(awaited_.begin() + awaited_before, awaited_.end()),
                      .answer_count = static_cast<std::uint32_t>(awaited_.size() - awaited_before),
                      .cycles_after_arrival = static_cast<std::uint16_t>(after_first),
                      .data_cycles = static_cast<std::uint16_t>(passes_later ? work.data_cycles : 0),
                      .earliest = done});
  return {work.start, kPending};
}

MemoryTimes LoadStoreUnit::execute_beside_l1(Cycles issued, const isa::MemoryUse& use, std::uint32_t shared_wavefronts,
                                             std::uint32_t scheduler) {
  Work work = begin(issued, use, shared_wavefronts);
  pass_stages(work, false, false);
  if (has_no_result(use)) return {work.start, work.start + work.turn};
  const Results results = write_back(work, use, scheduler);
  return {work.start, results.first + results.after_first};
}

LoadStoreUnit::Work LoadStoreUnit::begin(Cycles issued, const isa::MemoryUse& use, std::uint32_t shared_wavefronts) {
  Work work{.issued = issued, .start = std::max(issued, free_), .latency = spec_.shuffle_cycles};
  if (!shared_wavefronts) return work;
  // Loads of one address by neighbouring lanes share a wavefront, but every lane's store brings its own data.
  work.wavefronts = use.op == MemoryOp::Store
                        ? std::max(shared_wavefronts, divide_up<std::uint32_t>(use.bytes, kWordBytes))
                        : shared_wavefronts;
  work.latency = spec_.shared_cycles;
  return work;
}

void LoadStoreUnit::pass_stages(Work& work, bool uses_l1, bool passes_later) {
  work.wavefronts = std::max(work.wavefronts, 1U);
  ++events_.instructions;
  events_.data_wavefronts += work.wavefronts;
  last_issued_ = work.issued;
  work.data_cycles = std::max(spec_.instruction_cycles, work.wavefronts * spec_.wavefront_cycles);
  if (!passes_later) {
    const Cycles passes = data_stage_.pass_now(work.start, work.data_cycles);
    work.queued = std::min(passes - work.start, kCyclesBetweenStages);
    work.start = passes - work.queued;
  }
  work.turn = std::max(work.tag_cycles, passes_later ? spec_.instruction_cycles : work.data_cycles);
  free_ = work.start + work.turn;
  if (uses_l1) {
    l1_turn_ = work.turn;
    return;
  }
  // These have queues of their own, so each waits for one access to L1 at most, and delays the rest.
  work.queued = 0;
  work.start = std::min(work.start, std::max(work.issued, shared_free_) + l1_turn_);
  shared_free_ = work.start + work.turn;
}

LoadStoreUnit::Results LoadStoreUnit::write_back(const Work& work, const isa::MemoryUse& use, std::uint32_t scheduler) {
  const std::uint32_t writebacks = std::min(std::max(1U, use.bytes / kWordBytes), work.wavefronts);
  Cycles& writeback_free = schedulers_[scheduler].writeback_free;
  const Cycles writeback = std::max(work.start + work.queued, writeback_free);
  writeback_free = writeback + writebacks * spec_.writeback_cycles;
  events_.writeback_cycles += writebacks;
  return {writeback + work.tag_cycles - 1 + work.latency, writebacks,
          (work.wavefronts - 1) * spec_.replay_cycles + (use.op == MemoryOp::MatrixLoad ? 0 : writebacks - 1)};
}

// The time of an arrival takes in a hit's way from the data banks to the registers.
Cycles LoadStoreUnit::pass_later(Cycles arrival, std::uint32_t cycles) {
  const Cycles way = std::min<Cycles>(arrival, spec_.hit_cycles);
  return data_stage_.pass_later(last_issued_, arrival - way, cycles) + way;
}

Cycles LoadStoreUnit::pass_through(Cycles issued) {
  return execute_beside_l1(issued, {.op = MemoryOp::Store}, 0, 0).accepted;
}

void LoadStoreUnit::look_up(const Footprint::View& footprint, Work& work) {
  if (footprint.lines.size() > 1) {
    for (const Footprint::Line& line : footprint.lines) l1_.prefetch_tags(line.id);
  }
  work.start = std::max(work.start, l1_.room_at());
  work.tag_cycles = spec_.banked_tags ? footprint.banked_tag_cycles() : footprint.lines.size();
  work.wavefronts += footprint.wavefronts;
  work.latency = spec_.hit_cycles;
  events_.tag_cycles += work.tag_cycles;
}

// The card takes waiting instructions from the schedulers in turn, not in the order of issue. So between two stores of
// one warp come those of the other schedulers, which may push its writes out.
bool LoadStoreUnit::may_merge_stores(const MemoryOperation& operation, const Footprint::View& footprint,
                                     const Work& work) {
  const isa::MemoryUse& use = operation.use;
  if (use.op != MemoryOp::Store || use.coherent) return false;
  Scheduler& own = schedulers_[operation.scheduler];
  own.store_start = work.start;
  own.store_lines = footprint.lines.size();
  if (own.store_lines * scheduler_count_ <= spec_.merged_writes) return true;
  std::uint32_t lines = 0;
  for (const Scheduler& scheduler : schedulers_)
    lines += scheduler.store_start > work.issued ? scheduler.store_lines : 0;
  return lines <= spec_.merged_writes;
}

void LoadStoreUnit::await(AnswerId answer, Work& work) {
  if (!answer) return;
  if (l1_.is_answered(answer)) {
    work.arrival = std::max(work.arrival, l1_.arrival(answer));
  } else {
    awaited_.push_back(answer);
  }
}

void LoadStoreUnit::access_global(const MemoryOperation& operation, Work& work) {
  const isa::MemoryUse& use = operation.use;
  const Footprint::View& footprint = operation.global;
  look_up(footprint, work);
  if (is_atomic(use)) return send_atomics(operation, work);
  (use.op == MemoryOp::Store ? events_.global_stores : events_.global_loads).requests += work.tag_cycles;
  const bool may_merge = may_merge_stores(operation, footprint, work);
  for (const Footprint::Line& line : footprint.lines) {
    if (use.op == MemoryOp::Store) {
      const SectorMask written = sectors_of(line.words), present = l1_.store(work.start, line, may_merge);
      events_.global_stores.hits += sector_count(written & present);
      events_.global_stores.misses += sector_count(written & ~present);
    } else if (use.bypasses_l1 || !(spec_.caches_global || use.read_only)) {
      await(l1_.load_uncached(work.start, line, events_.global_loads, use.space == Space::GlobalToShared), work);
    } else {
      await(l1_.load(work.start, line, events_.global_loads), work);
    }
  }
}

void LoadStoreUnit::access_local(const MemoryOperation& operation, Work& work) {
  const Footprint::View& footprint = operation.local;
  look_up(footprint, work);
  (operation.use.op == MemoryOp::Store ? events_.local_stores : events_.local_loads).requests += work.tag_cycles;
  for (const Footprint::Line& line : footprint.lines) {
    if (operation.use.op == MemoryOp::Store) {
      // Here the card counts a whole sector as a hit even if it was absent.
      const SectorMask written = sectors_of(line.words);
      // Each goes to L2 by itself (bench/micro/stack.cu).
      const SectorMask hit = l1_.store(work.start, line, false) | whole_sectors_of(line.words);
      events_.local_stores.hits += sector_count(written & hit);
      events_.local_stores.misses += sector_count(written & ~hit);
    } else {
      await(l1_.load(work.start, line, events_.local_loads), work);
    }
  }
}

void LoadStoreUnit::send_atomics(const MemoryOperation& operation, Work& work) {
  const isa::MemoryUse& use = operation.use;
  const bool returns = use.op == MemoryOp::Atomic;
  (returns ? events_.atomics : events_.reductions).requests += work.tag_cycles;
  std::uint32_t turns = 0;
  const AtomicWork* next = operation.atomic_work.data();
  for (const Footprint::Line& line : operation.global.lines) {
    const AtomicWork& in_line = *next++;
    turns += in_line.depth;
    (returns ? events_.atomics : events_.reductions).misses += in_line.sector_turns;
    if (returns) events_.sectors_received += in_line.sector_turns;
    l1_.forget(line);
    await(l1_.send({.ready = work.start,
                    .line = line.id,
                    .words = line.words,
                    .kind = returns ? Request::Kind::Atomic : Request::Kind::Reduction,
                    .flits = static_cast<std::uint8_t>(in_line.sector_turns + in_line.headers),
                    .work = in_line,
                    .bytes = use.bytes,
                    .floating = use.floating}),
          work);
  }
  work.wavefronts = std::max(work.wavefronts, turns);
}

// A fence beyond the SM comes with an instruction that empties the L1.
void LoadStoreUnit::fence(const MemoryOperation& operation, Work& work) {
  work.latency = spec_.fence_cycles;
  if (!operation.use.coherent) return;
  l1_.invalidate();
  await(l1_.send({.ready = work.start, .kind = Request::Kind::Fence}), work);
}

void LoadStoreUnit::fetch_line(Cycles now, std::uint64_t address, Ticket ticket) {
  mailbox().fetches.push_back({now, code_line(address), ticket});
}

void LoadStoreUnit::prefetch_queues() const {
  l1_.prefetch_queues();
  prefetch(waiting_.data(), std::min<std::size_t>(waiting_.size() + 1, 16));
  prefetch(awaited_.data(), std::min<std::size_t>(awaited_.size() + 1, 64));
  prefetch_items(completions_);
}

std::span<const Completion> LoadStoreUnit::take_completions() {
  completions_.clear();
  for (const Fetch& fetch : mailbox().fetched) completions_.push_back({fetch.ticket, fetch.cycle});
  mailbox().fetched.clear();
  const bool any_answers = !mailbox().answers.empty();
  l1_.receive();
  if (!any_answers) return completions_;

  auto answers = awaited_.begin(), kept_answers = answers;
  auto kept = waiting_.begin();
  for (const Waiting& waiting : waiting_) {
    const auto end = answers + waiting.answer_count;
    if (l1_.is_answered(waiting.last)) {
      Cycles arrival = 0;
      for (; answers != end; ++answers) arrival = std::max(arrival, l1_.arrival(*answers));
      if (waiting.data_cycles) arrival = pass_later(arrival, waiting.data_cycles);
      completions_.push_back({waiting.ticket, std::max(waiting.earliest, arrival + waiting.cycles_after_arrival)});
    } else {
      kept_answers = kept_answers == answers ? end : std::copy(answers, end, kept_answers);
      answers = end;
      *kept++ = waiting;
    }
  }
  waiting_.erase(kept, waiting_.end());
  awaited_.erase(kept_answers, awaited_.end());
  return completions_;
}

L1Events LoadStoreUnit::events() const {
  L1Events events = events_;
  events.request_cycles = l1_.flits();
  events.sectors_stored = l1_.sectors_stored();
  events.sectors_received += l1_.sectors_requested();
  return events;
}

}  // namespace warpgrind::timing
