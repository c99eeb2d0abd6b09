// One streaming multiprocessor: it decides when each resident warp executes its next instruction.
//
// A warp is touched twice for each instruction. When it issues, a unit takes it and says when the results
// will come. Then `prepare` works out when the next one will be ready, charges the cycles until then to their states,
// and offers the warp to its scheduler. If that time depends on L2, `prepare` is called again once it is known. What
// the instructions did comes from the warp's log, so that its registers stay out of the host's caches.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "timing/sm/async_units.h"
#include "timing/sm/queued_units.h"
#include "timing/sm/run_ahead.h"
#include "timing/sm/sm_state.h"

namespace warpgrind::timing {

class alignas(64) Sm {
 public:
  // `timeline`, if not null, gets this SM's warps. Unless `runs_ahead`, each instruction executes when it issues.
  Sm(const exec::Launch& launch, const ProgramTiming& program, std::uint32_t index, LoadStoreUnit& unit,
     Timeline* timeline, bool runs_ahead);

  // The block will start at `start`, which the SM has not reached. Blocks must come in order of time, and fit. One of a
  // cluster has its storage there, already started with `clock`.
  void assign(std::uint64_t block, Cycles start, std::shared_ptr<TimedCluster> cluster = nullptr) {
    arriving_.push_back({block, start, std::move(cluster)});
    state_.next_event = std::min(state_.next_event, start);
  }
  const Cycles* clock() const { return &state_.now; }
  void post(const Event& event) { async_.post(event); }
  // The caller empties it.
  Outbox& outbox() { return async_.outbox(); }

  // Runs up to `end`, but pauses before an instruction through which SMs see each other. Call it once in each epoch.
  void run_alone(Cycles end, Worker& worker);
  bool paused() const { return paused_; }
  // Goes on to `end` while no other SM runs.
  void run_in_turn(Cycles end, Worker& worker);

  struct Ended {
    Timeline::BlockSpan span;
    std::uint32_t warps = 0;  // of any block, that have left since the one before
  };
  // The blocks whose end has become known, which may lie ahead. The caller empties it.
  std::vector<Ended>& ended() { return ended_; }
  const exec::KernelFault* fault() const { return state_.faulted ? &state_.fault : nullptr; }
  std::uint32_t resident_warps() const { return presence_.warps(); }
  LapSkipper& laps() { return run_ahead_.skipper; }
  // Fills in this SM's part, once it is empty.
  void report(LaunchTiming& timing) const;
  // Null if there is none.
  const exec::Block* live_block() const;
  // Of its blocks' state. It does not repeat while a warp is far ahead of its issue, or in a long sleep.
  std::uint64_t fingerprint() const;

 private:
  struct Arrival {
    std::uint64_t block = 0;
    Cycles start = 0;
    std::shared_ptr<TimedCluster> cluster;
  };

  // sm_blocks.cc
  void take_event();
  void review_schedulers();
  void plan_events();
  void start_next_block();
  std::uint32_t claim_slot();
  void start_warp(ResidentWarp& warp, isa::Warp& state, Cycles start);
  void note_waiting(ResidentWarp& warp, std::uint32_t released_warps, bool commits_products);
  void wake(ResidentBlock& block, Event::Kind cause);
  void retire(ResidentWarp& warp, Cycles end);
  void record(const ResidentWarp& warp, Stall stall, Cycles start, Cycles end);
  static isa::LaneMask executing_lanes(const isa::Warp& state) { return state.active & state.test(state.next->guard); }

  // sm_skips.cc. False after a fault.
  bool skip_left_out(ResidentWarp& warp);

  // sm_loop.cc
  struct Loop;
  void choose_loop();

  // sm.cc
  class Account;
  struct Visit;
  using Visitor = bool (*)(Sm&, Turn, bool in_turn);
  Visitor choose_visitor() const;
  void complete(Completion completion);
  template <class Simd>
  bool visit(Turn turn, bool in_turn);
  template <class Simd>
  bool issue(ResidentWarp& warp, Subpartition& part, const InstructionTiming& timing);
  static std::uint32_t take_branch(Cycles now, ResidentWarp& warp, const InstructionTiming& timing);
  void follow(ResidentWarp& warp, const ControlRecord& control, bool commits_products);
  bool go_on_in_same_turn(ResidentWarp& warp, Subpartition& part, std::uint32_t issued);
  bool can_follow_at_once(const ResidentWarp& warp, const Subpartition& part, std::uint32_t issued) const;
  void prepare(ResidentWarp& warp);
  void prepare(ResidentWarp& warp, Subpartition& part);
  bool await_instruction(ResidentWarp& warp, Account& account);
  void await_products(const ResidentWarp& warp, const InstructionTiming& timing, Account& account) const;
  bool await_operands(ResidentWarp& warp, const InstructionTiming& timing, Account& account);

  // What the driver looks at in every epoch comes first.
  bool paused_ = false;
  Presence presence_;
  std::vector<Ended> ended_;
  SmState state_;

  const bool dual_issue_;
  const bool may_go_on_ = dual_issue_ || state_.program.has_skips;  // with a warp that has just issued
  const bool may_take_shortcuts_ =
      !state_.by_registers && !may_go_on_ && state_.subpartition_count == kMostSubpartitions &&
      state_.launch.gpu().units.issue_clocks == 1 && state_.spec.issue.policy == gpu::IssueSpec::Policy::OldestBlock;
  void (*loop_)(Sm&, Cycles, bool) = nullptr;
  const Visitor visitor_ = choose_visitor();
  Cycles next_review_ = Scheduler::kPatience;
  std::vector<Arrival> arriving_;
  Cycles warp_starter_free_ = 0;
  std::uint64_t blocks_started_ = 0;
  std::uint32_t next_subpartition_ = 0, warps_left_ = 0;
  std::uint32_t draws_ = state_.index << 24;
  RunAhead run_ahead_;
  AsyncUnits async_;
  QueuedUnits queued_;
};

}  // namespace warpgrind::timing
