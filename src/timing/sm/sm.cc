// The issue loop, and the states of a warp between two issues.
#include "timing/sm/sm.h"

#include <algorithm>
#include <utility>

#include "isa/simd.h"

namespace warpgrind::timing {
namespace {

Stall throttle_of(Port port) {
  if (port < Port::SpecialFunction) return Stall::MathPipeThrottle;
  return port == Port::GlobalQueue ? Stall::LgThrottle : Stall::MioThrottle;
}

}  // namespace

inline void Sm::charge(ResidentWarp& warp, Stall stall, Cycles until, isa::LaneMask lanes) {
  // Adding nothing costs the host less than a branch that it cannot predict.
  const Cycles cycles = std::max(until, warp.charged) - warp.charged;
  if (timeline_ && cycles) [[unlikely]] {
    record(warp, stall, until, lanes);
  }
  home_of(warp).timing.stalls[static_cast<int>(stall)] += cycles;
  worker_->stalls[warp.at][static_cast<int>(stall)] += cycles;
  warp.charged += cycles;
}

struct Sm::Loop {
  template <class Simd>
  static void run(Sm& sm, Cycles end, bool in_turn) {
    sm.run(end, in_turn);
  }
};

void Sm::choose_loop() { loop_ = isa::compiled_for<Loop, void, Sm&, Cycles, bool>(launch_.program().target); }

void Sm::prefetch_for_epoch(Cycles end, std::span<const Completion> completions) {
  Cycles first = completions.empty() ? kPending : now_;
  for (const Subpartition& part : subpartitions_) first = std::min(first, part.scheduler.next_visit());
  if (first >= end) return;
  for (const Subpartition& part : subpartitions_) {
    part.scheduler.prefetch_entries();
    part.ports.prefetch_queues();
  }
  const auto prefetch_warp = [](const ResidentWarp& warp) { prefetch(reinterpret_cast<const char*>(&warp), 3 * 64); };
  for (const Completion& completion : completions) {
    if (!(completion.ticket & FetchCaches::kFillTicket)) prefetch_warp(named_by(completion.ticket));
  }
  for (const Subpartition& part : subpartitions_) {
    for (std::uint64_t left = part.scheduler.due_before(end); left; left &= left - 1) {
      prefetch_warp(in_place(part, std::countr_zero(left)));
    }
  }
}

void Sm::run_alone(Cycles end, Worker& worker) {
  worker_ = &worker;
  prefetch(subpartitions_.data(), subpartitions_.size());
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

void Sm::run(Cycles end, bool in_turn) {
  paused_ = false;
  Cycles next_arrival = arriving_.empty() ? kPending : arriving_.front().start;
  for (;;) {
    Cycles next = next_arrival;
    for (const Subpartition& part : subpartitions_) next = std::min(next, part.scheduler.next_visit());
    now_ = std::min(next, end);
    if (now_ == end) return;
    while (next_arrival == now_) {
      start_block(arriving_.front());
      if (fault_) return;
      arriving_.pop_front();
      next_arrival = arriving_.empty() ? kPending : arriving_.front().start;
    }
    for (Subpartition& part : subpartitions_) {
      if (part.scheduler.next_visit() == now_ && !visit(part, in_turn)) return;
    }
  }
}

// False if the SM must stop.
bool Sm::visit(Subpartition& part, bool in_turn) {
  const std::optional<unsigned> place = part.scheduler.select(now_, part.ports);
  if (!place) return true;
  ResidentWarp& warp = in_place(part, *place);
  const InstructionTiming& timing = program_.instructions[warp.at];
  const auto lanes = [&] { return warp.state->active & warp.state->test(warp.state->next->guard); };
  if (timing.ordered && !in_turn && lanes()) {
    paused_ = true;
    return false;
  }

  const Refusals refusals = part.scheduler.take(*place, now_, timing.control.yield, part.ports);
  charge(warp, Stall::DispatchStall, warp.charged + refusals.dispatch);
  charge(warp, throttle_of(timing.port), warp.charged + refusals.port);
  charge(warp, Stall::NotSelected, now_);
  charge(warp, Stall::Selected, now_ + 1, timeline_ ? lanes() : 0);
  ++part.timing.issue_active;
  for (bool first = true;; first = false) {
    if (!issue(warp, part)) return false;
    if (!dual_issue_ || !first || !can_follow_at_once(warp, part)) break;
    warp.at = warp.next;
  }
  part.scheduler.end_turn(now_, part.ports);
  prepare(warp);
  return true;
}

// False after a fault.
bool Sm::issue(ResidentWarp& warp, Subpartition& part) {
  const InstructionTiming& timing = program_.instructions[warp.at];
  if (warp.ahead == 0 && !step_now(warp)) return false;
  ++worker_->instructions;
  ++part.timing.issued;
  warp.next = warp.at + 1;
  warp.stall_cycles = std::max<std::uint8_t>(timing.control.stall, 1) - 1;

  if (timing.route <= Route::Scoreboarded) {
    part.ports.enter_pipe(timing.port, now_, timing.ticks);
    part.ports.read_registers(now_, part.last_issuer == &warp ? timing.bank_reads_with_reuse : timing.bank_reads);
    if (timing.issue_slots > 1) part.ports.hold_dispatch(now_, timing.issue_slots);
    part.last_issuer = &warp;
    if (by_registers_) {
      const Source source = timing.port == Port::SpecialFunction ? Source::Sm : Source::Arithmetic;
      warp.hazards.write(program_.registers[warp.at], source, now_ + timing.latency);
    } else if (timing.route == Route::Scoreboarded) {
      expect_results(warp, timing, Source::Sm, now_, now_ + timing.latency);
    }
  } else if (timing.route == Route::Branch) {
    const auto branch = warp.log.take<BranchRecord>();
    warp.next = branch.next;
    if (branch.moved) {
      warp.held_until = now_ + timing.latency;
      warp.held_by = Stall::BranchResolving;
      warp.redirected = true;
    }
  } else {
    dispatch_to_queue(warp, timing);
  }
  if (--warp.ahead == 0) run_ahead(warp);
  return !fault_;
}

// Whether the warp's next instruction can issue in the same turn as the one that just has.
bool Sm::can_follow_at_once(const ResidentWarp& warp, const Subpartition& part) const {
  if (warp.status != isa::WarpStatus::Ready || warp.next != warp.at + 1 || warp.held_until > now_) return false;
  const InstructionTiming& timing = program_.instructions[warp.next];
  return !timing.ordered && part.ports.gate(timing.port).opens_at() <= now_ &&
         warp.hazards.ready_at(program_.registers[warp.next]).last() <= now_;
}

// Each stage charges the cycles that the stages before it leave, so repeating one changes nothing.
void Sm::prepare(ResidentWarp& warp) {
  warp.blocked = true;
  const bool exited = warp.status == isa::WarpStatus::Exited;
  if ((warp.status != isa::WarpStatus::Ready && !exited) || warp.held_until == kPending) return;
  if (!exited) warp.at = warp.next;
  charge(warp, Stall::Wait, warp.charged + std::exchange(warp.stall_cycles, 0));
  if (warp.held_until > warp.charged) charge(warp, warp.held_by, warp.held_until);

  if (exited) {
    const Cycles idle_at = warp.scoreboards.idle_at();
    if (idle_at == kPending) return;
    charge(warp, Stall::Drain, std::max(idle_at, warp.charged + spec_.launch.warp_end_cycles));
    return retire(warp);
  }
  const InstructionTiming& timing = program_.instructions[warp.at];
  if (!await_instruction(warp) || !await_operands(warp, timing)) return;
  warp.blocked = false;
  prefetch(warp.log.position());
  home_of(warp).scheduler.offer(warp.place, warp.charged, timing.port);
}

inline bool Sm::await_instruction(ResidentWarp& warp) {
  const std::uint32_t line = warp.at / FetchCaches::kInstructionsPerLine;
  if (line == warp.line && !warp.redirected) return true;
  // A warp's buffer hides a short wait for the next line, but not for a branch's target.
  const Cycles arrival = caches_.instructions(line, std::max(now_, warp.held_until), ticket(warp, Awaited::Fetch));
  if (arrival == kPending) {
    warp.fetching = true;
    return false;
  }
  charge(warp, Stall::NoInstruction, std::max(arrival, warp.redirected ? warp.held_until + spec_.latency.refetch : 0));
  warp.line = line;
  warp.redirected = false;
  return true;
}

inline bool Sm::await_operands(ResidentWarp& warp, const InstructionTiming& timing) {
  if (timing.control.wait_mask || timing.count_mask || by_registers_) {
    if (program_.counted_scoreboards) warp.scoreboards.forget(now_);
    Arrivals arrivals = by_registers_ ? warp.hazards.ready_at(program_.registers[warp.at])
                                      : warp.scoreboards.zero_at(timing.control.wait_mask);
    if (timing.count_mask)
      arrivals.include(Source::L1, warp.scoreboards.all_but_at(timing.count_mask, timing.count_limit));
    if (arrivals.last() == kPending) return false;
    if (by_registers_) charge(warp, Stall::Wait, arrivals[Source::Arithmetic]);
    charge(warp, Stall::LongScoreboard, arrivals[Source::L1]);
    charge(warp, Stall::ShortScoreboard, arrivals[Source::Sm]);
  }
  if (timing.constant_address == InstructionTiming::kNoConstant || timing.route == Route::ConstantLoad) return true;
  const Cycles arrival = caches_.constant_operand(timing.constant_address, warp.charged, ticket(warp, Awaited::Fetch));
  warp.fetching = arrival == kPending;
  if (!warp.fetching) charge(warp, Stall::ImcMiss, arrival);
  return !warp.fetching;
}

}  // namespace warpgrind::timing
