// The issue loop. Most issues are of a warp that has run ahead, and go on to an instruction that can wait for nothing
// but its scoreboards. Those take a shortcut past the questions of `visit` and `prepare`, with the same outcome.
#include <algorithm>

#include "isa/simd.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {

struct Sm::Loop {
  using Shuts = Scheduler::Shuts;

  template <class Simd>
  static void run(Sm& sm, Cycles end, bool in_turn) {
    SmState& state = sm.state_;
    sm.paused_ = false;
    for (;;) {
      const bool takes_shortcuts = sm.may_take_shortcuts_ && !state.timeline && end < Scheduler::kShortcutsEnd;
      const std::optional<Turn> turn = takes_shortcuts ? issue_quickly<Simd>(sm, end) : next_turn(state, end);
      if (turn) {
        if (!sm.visitor_(sm, *turn, in_turn)) return;
        continue;
      }
      if (state.faulted || (state.now = std::min(state.next_event, end)) == end) return;
      sm.take_event();
      if (state.faulted) return;
    }
  }

  // Moves the clock to it, unless an event or the end comes first.
  static std::optional<Turn> next_turn(SmState& state, Cycles end) {
    for (;;) {
      Turn turn;
      for (const Subpartition& part : state.subpartitions) turn.bits = std::min(turn.bits, part.scheduler.next().bits);
      if (turn.cycle() >= std::min(state.next_event, end)) return std::nullopt;
      state.now = turn.cycle();
      if (state.subpartitions[turn.subpartition()].scheduler.confirm(turn.place(), state.now)) return turn;
    }
  }

  // As `next_turn`, after the turns that have a shortcut.
  template <class Simd>
  static std::optional<Turn> issue_quickly(Sm& sm, Cycles end) {
    SmState& state = sm.state_;
    Subpartition* const parts = state.subpartitions.data();
    const Tables tables{state.instructions, state.worker->stalls.data(), state.warps.data(), state.caches.settled()};
    // No shortcut starts an event. An exit may, but the last step that a warp has run ahead takes none.
    const Cycles limit = std::min(state.next_event, end);
    std::uint64_t issued = 0;
    const auto stop = [&](std::optional<Turn> turn) { return state.worker->instructions += issued, turn; };
    for (;;) {
      const auto bits = [&](unsigned index) { return parts[index].scheduler.next().bits; };
      const Turn turn{std::min(std::min(bits(0), bits(1)), std::min(bits(2), bits(3)))};
      const Cycles now = turn.cycle();
      if (now >= limit) return stop(std::nullopt);
      state.now = now;
      const std::size_t index = turn.subpartition(), place = turn.place();
      Subpartition& part = parts[index];
      if (!part.scheduler.confirm<true>(place, now)) continue;
      ResidentWarp& warp = tables.warps[place * kMostSubpartitions + index];
      const std::size_t at = warp.at;
      const InstructionTiming& timing = tables.instructions[at];
      if (warp.ahead <= 1 || timing.shortcut == Shortcut::None) return stop(turn);
      Issue<Simd> issue{sm, tables, part, warp, timing, now, place, at};
      issue.select();
      ++issued;
      if (timing.shortcut == Shortcut::Pipe) {
        issue.template into_pipe<false>();
      } else if (timing.shortcut == Shortcut::Queue) {
        issue.into_queue();
      } else if (timing.shortcut == Shortcut::Branch) {
        issue.branch();
      } else if (timing.shortcut == Shortcut::ScoreboardedPipe) {
        issue.template into_pipe<true>();
      } else if (!issue.control() && state.faulted) {
        return stop(std::nullopt);
      }
    }
  }

  // Where the SM's arrays are, by Instruction::index or by slot.
  struct Tables {
    const InstructionTiming* instructions;
    StallCycles* stalls;
    ResidentWarp* warps;
    const FetchCaches::Settled* settled;
  };

  template <class Simd>
  struct Issue {
    Sm& sm;
    const Tables& tables;
    Subpartition& part;
    ResidentWarp& warp;
    const InstructionTiming& timing;
    const Cycles now;
    const std::size_t place, at;

    template <bool kIsScoreboarded>
    void into_pipe() {
      const auto [port, wait] = part.enter_pipe<true>(now, warp, timing);
      leave<Shuts::Pipe>(port);
      if (kIsScoreboarded) sm.state_.expect_results(warp, timing, Source::Sm, now, now + timing.latency);
      go_on<false>(at + 1, wait);
    }
    void into_queue() {
      sm.queued_.dispatch(warp, timing);
      leave<Shuts::Queue>(timing.port);
      go_on<false>(at + 1, timing.wait_cycles);
    }
    void branch() {
      const std::uint32_t next = take_branch(now, warp, timing);
      leave<Shuts::Queue>(timing.port);
      go_on<true>(next, timing.wait_cycles);
    }
    // False if other warps were concerned.
    bool control() {
      const ControlRecord record = sm.queued_.dispatch_control(warp, timing);
      leave<Shuts::Queue>(timing.port);
      if (!record.released_warps && record.status == isa::WarpStatus::Ready)
        return go_on<true>(record.next, timing.wait_cycles), true;
      warp.charged = now + 1;
      warp.stall_cycles = timing.wait_cycles;
      follow_slowly(sm, warp, record);
      return false;
    }

    void charge(StallCycles& of_instruction, Stall stall, Cycles cycles) const {
      part.stalls[static_cast<int>(stall)] += cycles;
      of_instruction[static_cast<int>(stall)] += cycles;
    }
    void select() const {
      StallCycles& stalls = tables.stalls[at];
      const Cycles waited = now - warp.charged;
      const Refusals refusals = part.scheduler.refusals(place, waited);
      charge(stalls, Stall::DispatchStall, refusals.dispatch);
      charge(stalls, timing.throttle, refusals.port);
      charge(stalls, Stall::NotSelected, waited - refusals.dispatch - refusals.port);
      charge(stalls, Stall::Selected, 1);
      --warp.ahead;
    }
    template <Shuts kShuts>
    void leave(Port port) const {
      part.scheduler.template on_issue<Simd, kShuts>(place, timing.control.yield, now, port, part.ports);
    }

    template <bool kMayBeHeld>
    void go_on(std::size_t to, Cycles wait) const {
      warp.at = to;
      if (tables.settled[to] == FetchCaches::Settled::No) [[unlikely]] {
        warp.charged = now + 1;
        warp.stall_cycles = wait;
        return prepare_and_settle(sm, warp);
      }
      const InstructionTiming& next = tables.instructions[to];
      StallCycles& stalls = tables.stalls[to];
      Cycles ready = now + 1 + wait;
      const auto charge_until = [&](Stall stall, Cycles end) {
        end = std::max(end, ready);
        charge(stalls, stall, end - std::exchange(ready, end));
      };
      charge(stalls, Stall::Wait, wait);
      warp.fetched = to;
      if (kMayBeHeld) {
        charge_until(warp.held_by, warp.held_until);
        charge_until(Stall::NoInstruction, (warp.held_until + sm.state_.spec.latency.refetch) &
                                               -Cycles{std::exchange(warp.redirected, false)});
      }
      if (next.control.wait_mask) {
        const Arrivals arrivals = warp.scoreboards.uncounted_zero_at(next.control.wait_mask);
        if (arrivals[Source::L1] == kPending) {
          warp.charged = ready;
          warp.blocked = true;
          return;
        }
        charge_until(Stall::LongScoreboard, arrivals[Source::L1]);
        charge_until(Stall::ShortScoreboard, arrivals[Source::Sm]);
      }
      warp.charged = ready;
      prefetch_tags(sm.state_, warp, next);
      part.scheduler.offer_again(place, timing.control.yield, ready, next.port, part.ports);
    }
  };

  [[gnu::noinline]] static void follow_slowly(Sm& sm, ResidentWarp& warp, const ControlRecord& record) {
    sm.follow(warp, record, false);
    if (!sm.state_.faulted) sm.prepare(warp);
  }

  [[gnu::noinline]] static void prepare_and_settle(Sm& sm, ResidentWarp& warp) {
    sm.prepare(warp);
    SmState& state = sm.state_;
    const InstructionTiming& timing = state.instructions[warp.at];
    const bool counts = timing.count_mask || timing.control.wait_mask & state.program.counted_scoreboards;
    if (counts || timing.route >= Route::Product) return;
    state.caches.settle(warp.at, timing.constant_operand(), state.now);
  }
};

void Sm::choose_loop() { loop_ = isa::compiled_for<Loop, void, Sm&, Cycles, bool>(state_.launch.program().target); }

}  // namespace warpgrind::timing
