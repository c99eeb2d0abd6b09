// The issue loop, and the states of a warp between two issues.
#include "timing/sm/sm.h"

#include <algorithm>
#include <utility>

#include "isa/simd.h"

namespace warpgrind::timing {
namespace {

constexpr std::array<Stall, kPortCount> kThrottles = [] {
  std::array<Stall, kPortCount> throttles{};
  throttles.fill(Stall::MathPipeThrottle);
  throttles[static_cast<int>(Port::SpecialFunction)] = throttles[static_cast<int>(Port::Queue)] = Stall::MioThrottle;
  throttles[static_cast<int>(Port::GlobalQueue)] = Stall::LgThrottle;
  return throttles;
}();

}  // namespace

// Charges a warp's cycles to their states, for its sub-partition and its instruction. Adding nothing costs the host
// less than a branch that it cannot predict.
class Sm::Account {
 public:
  Account(Sm& sm, ResidentWarp& warp, Subpartition& part)
      : recorder_(sm.timeline_ ? &sm : nullptr),
        warp_(warp),
        of_part_(part.stalls),
        of_instruction_(sm.worker_->stalls[warp.at]),
        charged_(warp.charged) {}
  ~Account() { warp_.charged = charged_; }

  Cycles charged() const { return charged_; }
  void add(Stall stall, Cycles cycles) {
    if (recorder_) [[unlikely]] {
      recorder_->record(warp_, stall, charged_, charged_ + cycles);
    }
    of_part_[static_cast<int>(stall)] += cycles;
    of_instruction_[static_cast<int>(stall)] += cycles;
    charged_ += cycles;
  }
  void add_until(Stall stall, Cycles end) { add(stall, std::max(end, charged_) - charged_); }

 private:
  Sm* recorder_;
  ResidentWarp& warp_;
  StallCycles &of_part_, &of_instruction_;
  Cycles charged_;
};

struct Sm::Loop {
  template <class Simd>
  static void run(Sm& sm, Cycles end, bool in_turn) {
    sm.run<Simd>(end, in_turn);
  }
};

void Sm::choose_loop() { loop_ = isa::compiled_for<Loop, void, Sm&, Cycles, bool>(launch_.program().target); }

void Sm::prefetch_step(const ResidentWarp& warp) const {
  prefetch_bytes(warp.log.position(), 1);
  if (warp.ahead || warp.status != isa::WarpStatus::Ready) return;
  prefetch_bytes(warp.state, offsetof(isa::Warp, convergence) + 64);
  for (const std::uint16_t row : instructions_[warp.at].rows) prefetch(&warp.registers[row]);
}

// In passes, since the addresses of each are in what the one before asks for.
void Sm::prefetch_for_epoch(Cycles end, std::span<const Completion> completions) {
  std::array<const ResidentWarp*, kMostSubpartitions * Scheduler::kMaxWarps> due;
  std::size_t count = 0;
  const auto add = [&](const ResidentWarp& warp) {
    if (count < due.size()) prefetch_bytes(due[count++] = &warp, ResidentWarp::kBusyBytes);
  };
  for (const Completion& completion : completions) {
    if (!(completion.ticket & FetchCaches::kFillTicket)) add(named_by(completion.ticket));
  }
  for (unsigned index = 0; index < subpartition_count_; ++index) {
    const Subpartition& part = subpartitions_[index];
    if (part.scheduler.next_visit() >= end) continue;
    for (std::uint64_t left = part.scheduler.due_before(end); left; left &= left - 1) {
      add(in_place(index, std::countr_zero(left)));
    }
  }
  if (count == 0 && next_arrival_ >= end) return;
  for (const Subpartition& part : subpartitions_) part.ports.prefetch_queues();
  load_queue_.prefetch_next();
  prefetch(blocks_.data(), blocks_.size());
  prefetch_items(arriving_);
  prefetch_items(ended_);
  for (const ResidentWarp* warp : std::span(due).first(count)) prefetch_step(*warp);
}

void Sm::run_alone(Cycles end, Worker& worker) {
  worker_ = &worker;
  for (const Subpartition& part : subpartitions_) prefetch_bytes(&part, offsetof(Subpartition, scheduler) + 64);
  unit_.prefetch_queues();
  for (const Subpartition& part : subpartitions_) part.scheduler.prefetch_warps();
  const std::span<const Completion> completions = unit_.take_completions();
  prefetch_for_epoch(end, completions);
  for (const Completion& completion : completions) {
    if (completion.ticket & FetchCaches::kFillTicket) {
      for (const Completion& served : caches_.on_fill(completion)) complete(served);
    } else {
      complete(completion);
    }
  }
  loop_(*this, end, false);
}

void Sm::run_in_turn(Cycles end, Worker& worker) {
  worker_ = &worker;
  loop_(*this, end, true);
}

void Sm::complete(Completion completion) {
  completion.done = std::max(completion.done, now_);
  ResidentWarp& warp = named_by(completion.ticket);
  const auto token = static_cast<std::uint16_t>(completion.ticket);
  switch (static_cast<Awaited>(completion.ticket >> 29)) {
    case Awaited::Scoreboard: warp.scoreboards.complete(token, completion.done); break;
    case Awaited::Register:
      warp.hazards.complete(token, completion.done);
      warp.scoreboards.complete(isa::Control::kNoScoreboard, completion.done);
      break;
    case Awaited::Hold: warp.held_until = completion.done; break;
    case Awaited::Fetch: warp.fetching = false; break;
  }
  if (warp.blocked && !warp.fetching) prepare(warp);
}

template <class Simd>
void Sm::run(Cycles end, bool in_turn) {
  paused_ = false;
  const std::span<const Subpartition> parts = subpartitions_;
  for (;;) {
    std::array<Cycles, kMostSubpartitions> visits;
    for (unsigned i = 0; i < visits.size(); ++i)
      visits[i] = i < parts.size() ? parts[i].scheduler.next_visit() : kPending;
    now_ = std::min(std::ranges::min(visits), std::min(next_arrival_, end));
    if (now_ == end) return;
    if (now_ == next_arrival_) {
      start_next_block();
      if (faulted_) return;
      continue;
    }
    unsigned due = 0;
    for (unsigned i = 0; i < visits.size(); ++i) due |= unsigned{visits[i] == now_} << i;
    for (const unsigned subpartition : isa::each_lane(due)) {
      if (!visit<Simd>(subpartition, in_turn)) return;
    }
  }
}

// False if the SM must stop.
template <class Simd>
bool Sm::visit(unsigned subpartition, bool in_turn) {
  Subpartition& part = subpartitions_[subpartition];
  const unsigned place = part.scheduler.select();
  if (place == Scheduler::kNone) return true;
  ResidentWarp& warp = in_place(subpartition, place);
  const std::uint32_t at = warp.at;
  const InstructionTiming& timing = instructions_[at];
  if (timing.ordered && !in_turn && executing_lanes(*warp.state)) {
    paused_ = true;
    return false;
  }
  {
    const Refusals refusals = part.scheduler.take(place, now_, timing.control.yield);
    Account account(*this, warp, part);
    account.add(Stall::DispatchStall, refusals.dispatch);
    account.add(kThrottles[static_cast<int>(timing.port)], refusals.port);
    account.add(Stall::NotSelected, now_ - account.charged());
    account.add(Stall::Selected, 1);
  }
  if (!issue<Simd>(warp, part, timing)) return false;
  if (dual_issue_ && can_follow_at_once(warp, part, at)) [[unlikely]] {
    if (!issue_second(warp, part)) return false;
  }
  prepare(warp, part);
  return true;
}

[[gnu::noinline]] bool Sm::issue_second(ResidentWarp& warp, Subpartition& part) {
  ++part.dual_issues;
  return issue<isa::Portable>(warp, part, instructions_[warp.at]);
}

// False after a fault.
template <class Simd>
bool Sm::issue(ResidentWarp& warp, Subpartition& part, const InstructionTiming& timing) {
  if (warp.ahead == 0 && !step_now(warp)) return false;
  --warp.ahead;
  ++worker_->instructions;
  warp.stall_cycles = std::max<std::uint8_t>(timing.control.stall, 1) - 1;

  Port port = timing.port;
  ControlRecord control{.next = warp.at + 1};
  if (timing.route <= Route::Scoreboarded) {
    port = part.ports.enter_pipe(port, now_, timing.ticks);
    part.ports.read_registers(now_, timing.bank_reads[part.last_issuer == &warp], timing.issue_slots);
    part.last_issuer = &warp;
    if (by_registers_) {
      const Source source = timing.port == Port::SpecialFunction ? Source::Sm : Source::Arithmetic;
      warp.hazards.write(program_.registers[warp.at], source, now_ + timing.latency);
    } else if (timing.route == Route::Scoreboarded) {
      expect_results(warp, timing, Source::Sm, now_, now_ + timing.latency);
    }
  } else if (timing.route == Route::Branch) {
    const auto branch = warp.log.take<BranchRecord>();
    control.next = branch.next;
    warp.held_until = now_ + branch.moved * timing.latency;
    warp.held_by = Stall::BranchResolving;
    warp.redirected = branch.moved;
  } else if (timing.route < Route::Barrier) {
    dispatch_to_queue(warp, timing);
  } else {
    control = dispatch_control(warp, timing);
  }
  part.scheduler.on_issue<Simd>(now_, port, part.ports);
  if (control.status != isa::WarpStatus::Exited) warp.at = control.next;
  if (control.released_warps || control.status != isa::WarpStatus::Ready) {
    warp.status = control.status;
    note_waiting(warp, control.released_warps);
  }
  if (warp.ahead == 0) run_ahead(warp);
  return !faulted_;
}

// Whether the warp's next instruction can issue in the same turn as the one that just has.
bool Sm::can_follow_at_once(const ResidentWarp& warp, const Subpartition& part, std::uint32_t issued) const {
  if (warp.status != isa::WarpStatus::Ready || warp.at != issued + 1 || warp.held_until > now_) return false;
  const InstructionTiming& timing = instructions_[warp.at];
  return !timing.ordered && part.ports.opens_at(timing.port) <= now_ &&
         warp.hazards.ready_at(program_.registers[warp.at]).last() <= now_;
}

// Each stage charges the cycles that the stages before it leave, so repeating one changes nothing.
inline void Sm::prepare(ResidentWarp& warp, Subpartition& part) {
  warp.blocked = true;
  const bool exited = warp.status == isa::WarpStatus::Exited;
  if ((warp.status != isa::WarpStatus::Ready && !exited) || warp.held_until == kPending) return;
  Account account(*this, warp, part);
  account.add(Stall::Wait, std::exchange(warp.stall_cycles, 0));
  account.add_until(warp.held_by, warp.held_until);

  if (exited) {
    const Cycles idle_at = warp.scoreboards.idle_at();
    if (idle_at == kPending) return;
    account.add_until(Stall::Drain, std::max(idle_at, account.charged() + spec_.launch.warp_end_cycles));
    return retire(warp, account.charged());
  }
  const InstructionTiming& timing = instructions_[warp.at];
  if (!await_instruction(warp, account) || !await_operands(warp, timing, account)) return;
  warp.blocked = false;
  prefetch_step(warp);
  if (timing.port == Port::GlobalQueue && timing.record == Record::Access && warp.ahead) {
    LogReader log = warp.log;
    const auto work = log.take<WorkRecord>();
    if (work.global_lines) unit_.prefetch_tags(log.take<Footprint::Line>().id);
  }
  part.scheduler.offer(warp.place, account.charged(), timing.port, part.ports);
}

[[gnu::noinline]] void Sm::prepare(ResidentWarp& warp) { prepare(warp, home_of(warp)); }

inline bool Sm::await_instruction(ResidentWarp& warp, Account& account) {
  const std::uint32_t line = warp.at / FetchCaches::kInstructionsPerLine;
  if (line == warp.line && !warp.redirected) return true;
  // A warp's buffer hides a short wait for the next line, but not for a branch's target.
  const Cycles arrival = caches_.instructions(line, std::max(now_, warp.held_until), ticket(warp, Awaited::Fetch));
  if (arrival == kPending) {
    warp.fetching = true;
    return false;
  }
  account.add_until(Stall::NoInstruction,
                    std::max(arrival, warp.redirected ? warp.held_until + spec_.latency.refetch : 0));
  warp.line = line;
  warp.redirected = false;
  return true;
}

inline bool Sm::await_operands(ResidentWarp& warp, const InstructionTiming& timing, Account& account) {
  if (timing.control.wait_mask || timing.count_mask || by_registers_) {
    if (program_.counted_scoreboards) warp.scoreboards.forget(now_);
    Arrivals arrivals = by_registers_ ? warp.hazards.ready_at(program_.registers[warp.at])
                                      : warp.scoreboards.zero_at(timing.control.wait_mask);
    if (timing.count_mask)
      arrivals.include(Source::L1, warp.scoreboards.all_but_at(timing.count_mask, timing.count_limit));
    if (arrivals.last() == kPending) return false;
    if (by_registers_) account.add_until(Stall::Wait, arrivals[Source::Arithmetic]);
    account.add_until(Stall::LongScoreboard, arrivals[Source::L1]);
    account.add_until(Stall::ShortScoreboard, arrivals[Source::Sm]);
  }
  if (timing.constant_address == InstructionTiming::kNoConstant || timing.route == Route::ConstantLoad) return true;
  const Cycles arrival =
      caches_.constant_operand(timing.constant_address, account.charged(), ticket(warp, Awaited::Fetch));
  warp.fetching = arrival == kPending;
  if (!warp.fetching) account.add_until(Stall::ImcMiss, arrival);
  return !warp.fetching;
}

}  // namespace warpgrind::timing
