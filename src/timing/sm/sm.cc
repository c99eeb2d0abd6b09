// The rules of an issue, and the states of a warp between two issues.
#include "timing/sm/sm.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "isa/simd.h"

namespace warpgrind::timing {

// Charges a warp's cycles to their states, for its sub-partition and its instruction. Adding nothing costs the host
// less than a branch that it cannot predict.
class Sm::Account {
 public:
  Account(Sm& sm, ResidentWarp& warp, Subpartition& part)
      : recorder_(sm.state_.timeline ? &sm : nullptr),
        warp_(warp),
        of_part_(part.stalls),
        of_instruction_(sm.state_.worker->stalls[warp.at]),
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

struct Sm::Visit {
  template <class Simd>
  static bool run(Sm& sm, Turn turn, bool in_turn) {
    return sm.visit<Simd>(turn, in_turn);
  }
};

Sm::Visitor Sm::choose_visitor() const {
  return isa::compiled_for<Visit, bool, Sm&, Turn, bool>(state_.launch.program().target);
}

void Sm::run_alone(Cycles end, Worker& worker) {
  state_.worker = &worker;
  for (const Subpartition& part : state_.subpartitions) prefetch_bytes(&part, offsetof(Subpartition, scheduler) + 64);
  state_.load_store.prefetch_queues();
  for (const Subpartition& part : state_.subpartitions) part.scheduler.prefetch_warps();
  const std::span<const Completion> completions = state_.load_store.take_completions();
  if (run_ahead_.prefetch_due(end, completions)) {
    queued_.prefetch_queue();
    prefetch_items(arriving_);
    prefetch_items(ended_);
  }
  for (const Completion& completion : completions) {
    if (completion.ticket & FetchCaches::kFillTicket) {
      for (const Completion& served : state_.caches.on_fill(completion)) complete(served);
    } else {
      complete(completion);
    }
  }
  if (state_.program.has_bulk_copies) {
    async_.take_answers();
    plan_events();
  }
  loop_(*this, end, false);
}

void Sm::run_in_turn(Cycles end, Worker& worker) {
  state_.worker = &worker;
  loop_(*this, end, true);
}

void Sm::complete(Completion completion) {
  completion.done = std::max(completion.done, state_.now);
  ResidentWarp& warp = state_.named_by(completion.ticket);
  const auto token = static_cast<std::uint16_t>(completion.ticket);
  switch (static_cast<Awaited>(completion.ticket >> 29)) {
    case Awaited::Scoreboard: warp.scoreboards.complete(token, completion.done); break;
    case Awaited::Register:
      warp.hazards.complete(token, completion.done);
      warp.scoreboards.complete(isa::Control::kNoScoreboard, completion.done);
      break;
    case Awaited::Hold: warp.held_until = std::max(completion.done, async_.drained_at()); break;
    case Awaited::Fetch: warp.fetching = false; break;
  }
  if (warp.blocked && !warp.fetching) prepare(warp);
}

// False if the SM must stop.
template <class Simd>
bool Sm::visit(Turn turn, bool in_turn) {
  Subpartition& part = state_.subpartitions[turn.subpartition()];
  ResidentWarp& warp = state_.in_place(turn.subpartition(), turn.place());
  const std::uint32_t at = warp.at;
  const InstructionTiming& timing = state_.instructions[at];
  if (timing.ordered && !in_turn && executing_lanes(*warp.state)) {
    paused_ = true;
    return false;
  }
  {
    const Refusals refusals = part.scheduler.refusals(warp.place, state_.now - warp.charged);
    Account account(*this, warp, part);
    account.add(Stall::DispatchStall, refusals.dispatch);
    account.add(timing.throttle, refusals.port);
    account.add(Stall::NotSelected, state_.now - account.charged());
    account.add(Stall::Selected, 1);
  }
  if (!issue<Simd>(warp, part, timing)) return false;
  if (may_go_on_) [[unlikely]] {
    if (!go_on_in_same_turn(warp, part, at)) return false;
  }
  prepare(warp, part);
  return true;
}

[[gnu::noinline]] bool Sm::go_on_in_same_turn(ResidentWarp& warp, Subpartition& part, std::uint32_t issued) {
  if (dual_issue_ && can_follow_at_once(warp, part, issued)) {
    ++part.dual_issues;
    if (!issue<isa::Portable>(warp, part, state_.instructions[warp.at])) return false;
  }
  return !state_.program.has_skips || skip_left_out(warp);
}

// False after a fault.
template <class Simd>
bool Sm::issue(ResidentWarp& warp, Subpartition& part, const InstructionTiming& timing) {
  if (warp.ahead == 0 && !run_ahead_.step_now(warp)) return false;
  --warp.ahead;
  ++state_.worker->instructions;
  warp.stall_cycles = timing.wait_cycles;

  Port port = timing.port;
  ControlRecord control{.next = warp.at + 1};
  if (timing.route <= Route::Scoreboarded) {
    std::tie(port, warp.stall_cycles) = part.enter_pipe(state_.now, warp, timing);
    if (state_.by_registers) {
      const Source source = timing.port == Port::SpecialFunction ? Source::Sm : Source::Arithmetic;
      warp.hazards.write(state_.program.registers[warp.at], source, state_.now + timing.latency);
    } else if (timing.route == Route::Scoreboarded) {
      state_.expect_results(warp, timing, Source::Sm, state_.now, state_.now + timing.latency);
    }
  } else if (timing.route == Route::Branch) {
    control.next = take_branch(state_.now, warp, timing);
  } else if (timing.route < Route::Barrier) {
    queued_.dispatch(warp, timing);
  } else if (timing.route < Route::Mbarrier) {
    control = queued_.dispatch_control(warp, timing);
  } else {
    control = async_.dispatch(warp, timing);
  }
  part.scheduler.on_issue<Simd>(warp.place, timing.control.yield, state_.now, port, part.ports);
  follow(warp, control, timing.route == Route::Product);
  if (warp.ahead == 0) run_ahead_.advance(warp);
  return !state_.faulted;
}

// Returns the next instruction.
std::uint32_t Sm::take_branch(Cycles now, ResidentWarp& warp, const InstructionTiming& timing) {
  const auto branch = warp.log.take<BranchRecord>();
  warp.held_until = now + branch.moved * timing.latency;
  warp.held_by = Stall::BranchResolving;
  warp.redirected = branch.moved;
  return branch.next;
}

void Sm::follow(ResidentWarp& warp, const ControlRecord& control, bool commits_products) {
  if (control.status != isa::WarpStatus::Exited) warp.at = control.next;
  if (!control.released_warps && control.status == isa::WarpStatus::Ready) return;
  warp.status = control.status;
  note_waiting(warp, control.released_warps, commits_products);
}

// Whether the warp's next instruction can issue in the same turn as the one that just has.
bool Sm::can_follow_at_once(const ResidentWarp& warp, const Subpartition& part, std::uint32_t issued) const {
  if (warp.status != isa::WarpStatus::Ready || warp.at != issued + 1 || warp.held_until > state_.now) return false;
  const InstructionTiming& timing = state_.instructions[warp.at];
  return !timing.ordered && part.ports.opens_at(timing.port) <= state_.now &&
         warp.hazards.ready_at(state_.program.registers[warp.at]).last() <= state_.now;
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
    account.add_until(Stall::Drain, std::max(idle_at, account.charged() + state_.spec.launch.warp_end_cycles));
    return retire(warp, account.charged());
  }
  const InstructionTiming& timing = state_.instructions[warp.at];
  if (!await_instruction(warp, account) || !await_operands(warp, timing, account)) return;
  warp.blocked = false;
  prefetch_step(state_, warp);
  if (warp.ahead) prefetch_tags(state_, warp, timing);
  part.scheduler.offer(warp.place, account.charged(), timing.port, part.ports);
}

[[gnu::noinline]] void Sm::prepare(ResidentWarp& warp) { prepare(warp, state_.home_of(warp)); }

inline bool Sm::await_instruction(ResidentWarp& warp, Account& account) {
  const std::uint32_t line = warp.at / FetchCaches::kInstructionsPerLine;
  if (line == warp.fetched / FetchCaches::kInstructionsPerLine && !warp.redirected) return true;
  // A warp's buffer hides a short wait for the next line, but not for a branch's target.
  const Cycles arrival =
      state_.caches.instructions(line, std::max(state_.now, warp.held_until), ticket(warp, Awaited::Fetch));
  if (arrival == kPending) {
    warp.fetching = true;
    return false;
  }
  account.add_until(Stall::NoInstruction,
                    std::max(arrival, warp.redirected ? warp.held_until + state_.spec.latency.refetch : 0));
  warp.fetched = warp.at;
  warp.redirected = false;
  return true;
}

// The card shows a wait for products as a barrier.
void Sm::await_products(const ResidentWarp& warp, const InstructionTiming& timing, Account& account) const {
  if (timing.route == Route::ProductWait) {
    account.add_until(Stall::Barrier, warp.products.all_but_at(timing.count_limit));
  } else if (timing.route == Route::Product) {
    if (timing.follows_fence) account.add(Stall::Gmma, state_.spec.warpgroup.fence);
    account.add_until(timing.follows_fence ? Stall::Gmma : Stall::MioThrottle, warp.products.room_at());
  }
}

inline bool Sm::await_operands(ResidentWarp& warp, const InstructionTiming& timing, Account& account) {
  if (timing.control.wait_mask || timing.count_mask || state_.by_registers) {
    if (state_.program.counted_scoreboards) warp.scoreboards.forget(state_.now);
    Arrivals arrivals = state_.by_registers ? warp.hazards.ready_at(state_.program.registers[warp.at])
                                            : warp.scoreboards.zero_at(timing.control.wait_mask);
    if (timing.count_mask)
      arrivals.include(Source::L1, warp.scoreboards.all_but_at(timing.count_mask, timing.count_limit));
    if (arrivals.last() == kPending) return false;
    if (state_.by_registers) account.add_until(Stall::Wait, arrivals[Source::Arithmetic]);
    account.add_until(Stall::LongScoreboard, arrivals[Source::L1]);
    account.add_until(Stall::ShortScoreboard, arrivals[Source::Sm]);
  }
  if (state_.program.has_products) [[unlikely]] {
    await_products(warp, timing, account);
  }
  const std::optional<std::uint32_t> address = timing.constant_operand();
  if (!address) return true;
  const Cycles arrival = state_.caches.constant_operand(*address, account.charged(), ticket(warp, Awaited::Fetch));
  warp.fetching = arrival == kPending;
  if (!warp.fetching) account.add_until(Stall::ImcMiss, arrival);
  return !warp.fetching;
}

}  // namespace warpgrind::timing
