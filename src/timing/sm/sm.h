// One streaming multiprocessor: it decides when each resident warp executes its next instruction.
//
// A warp is touched twice for each instruction. When it issues, `dispatch` books the units and learns when the results
// will come. Then `prepare` works out when the next one will be ready, charges the cycles until then to their states,
// and offers the warp to its scheduler. If that time depends on L2, `prepare` is called again once it is known. What
// the instructions did comes from the warp's log, so that its registers stay out of the host's caches.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "exec/block.h"
#include "timing/launch_timing.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sm/fetch_caches.h"
#include "timing/sm/instruction_timing.h"
#include "timing/sm/presence.h"
#include "timing/sm/register_hazards.h"
#include "timing/sm/scheduler.h"
#include "timing/sm/scoreboards.h"
#include "timing/sm/warp_executor.h"

namespace warpgrind::timing {

// What one host thread adds up, whichever SMs it runs.
struct alignas(64) Worker {
  Worker(const exec::Launch& launch, const ProgramTiming& program)
      : executor(launch, program), stalls(program.instructions.size()) {}

  WarpExecutor executor;
  std::unique_ptr<exec::Block> spare_block;  // which is in this thread's cache
  std::vector<StallCycles> stalls;           // by Instruction::index
  std::uint64_t instructions = 0;
};

class alignas(64) Sm {
 public:
  // `timeline`, if not null, gets this SM's warps. Unless `runs_ahead`, each instruction executes when it issues.
  Sm(const exec::Launch& launch, const ProgramTiming& program, std::uint32_t index, LoadStoreUnit& unit,
     Timeline* timeline, bool runs_ahead);

  // The block will start at `start`, which the SM has not reached. Blocks must come in order of time, and fit.
  void assign(std::uint64_t block, Cycles start) {
    arriving_.push_back({block, start});
    next_arrival_ = std::min(next_arrival_, start);
  }

  // Runs up to `end`, but pauses before an instruction through which SMs see each other. Call it once in each epoch.
  void run_alone(Cycles end, Worker& worker);
  bool paused() const { return paused_; }
  // Goes on to `end` while no other SM runs.
  void run_in_turn(Cycles end, Worker& worker);

  // The blocks whose end has become known, which may lie ahead. The caller empties it.
  std::vector<Timeline::BlockSpan>& ended() { return ended_; }
  const exec::KernelFault* fault() const { return faulted_ ? &fault_ : nullptr; }
  std::uint32_t resident_warps() const { return presence_.warps(); }
  // Fills in this SM's part, once it is empty.
  void report(LaunchTiming& timing) const;
  // Null if there is none.
  const exec::Block* live_block() const;

 private:
  struct Arrival {
    std::uint64_t block = 0;
    Cycles start = 0;
  };

  struct alignas(64) ResidentBlock {
    Timeline::BlockSpan span;
    Cycles barrier_opens = 0;
    std::uint32_t waiting = 0;  // at a barrier, by Warp::index
    std::uint8_t warps = 0;
    std::uint8_t unfinished = 0;           // those whose end is not known
    std::uint8_t live = 0;                 // those that have not exited
    std::uint8_t running = 0;              // those that do not wait for others of the block
    std::unique_ptr<exec::Block> storage;  // null if its warps ran to their ends when it started
    std::array<std::uint8_t, 32> slot_of{};

    std::span<const std::uint8_t> slots() const { return std::span(slot_of).first(warps); }
  };

  struct alignas(64) ResidentWarp {
    static constexpr std::size_t kBusyBytes = 192;  // all that most instructions need

    Cycles charged = 0;     // its states are accounted for until here
    Cycles held_until = 0;  // by a branch, barrier, fence or sleep. May be kPending.
    LogReader log;
    std::uint32_t ahead = 0;  // instructions that it has executed and not issued
    std::uint32_t at = 0;     // the instruction that it will issue, or the one with which it exited
    std::uint32_t line = 0;   // of instructions, that it has
    std::uint8_t slot = 0, subpartition = 0, place = 0;  // in the SM, and in its scheduler
    std::uint8_t block = 0, index = 0;
    std::uint8_t stall_cycles = 0;  // that it has yet to wait
    isa::WarpStatus status = isa::WarpStatus::Exited;
    Stall held_by = Stall::BranchResolving;
    bool redirected = false;  // its path changed, so its buffered instructions are of no use
    bool blocked = false;     // `prepare` has to be called again
    bool fetching = false;    // and not before the fetch caches say so
    Scoreboards scoreboards;

    isa::Warp* state = nullptr;  // not to be used once its block has no storage
    const isa::Row* registers = nullptr;
    std::vector<std::byte> log_storage;
    std::uint32_t timeline_index = 0;
    RegisterHazards hazards;
  };

  struct Subpartition {
    explicit Subpartition(const gpu::GpuSpec& gpu);

    Ports ports;
    const ResidentWarp* last_issuer = nullptr;
    Cycles load_store_free = 0, convergence_free = 0;
    std::uint64_t taken_places = 0;
    std::uint32_t taken = 0;  // their number
    Presence presence;
    Cycles dual_issues = 0;
    StallCycles stalls{};
    Scheduler scheduler;
  };

  // What a completion means to the warp that its ticket names.
  enum class Awaited : std::uint8_t { Scoreboard, Register, Hold, Fetch };
  ResidentWarp& named_by(Ticket name) { return warps_[name >> 16 & 0xff]; }
  static Ticket ticket(const ResidentWarp& warp, Awaited awaited, std::uint16_t token = 0) {
    return static_cast<Ticket>(awaited) << 29 | Ticket{warp.slot} << 16 | token;
  }

  // sm_blocks.cc
  void start_next_block();
  void fail(exec::KernelFault fault);
  std::uint32_t claim_slot();
  void start_warp(ResidentWarp& warp, isa::Warp& state, Cycles start);
  void note_waiting(ResidentWarp& warp, std::uint32_t released_warps);
  void retire(ResidentWarp& warp, Cycles end);
  void record(const ResidentWarp& warp, Stall stall, Cycles start, Cycles end);
  static isa::LaneMask executing_lanes(const isa::Warp& state) { return state.active & state.test(state.next->guard); }
  ResidentWarp& in_slot(std::uint32_t slot) { return warps_[slot]; }
  Subpartition& home_of(const ResidentWarp& warp) { return subpartitions_[warp.subpartition]; }
  ResidentBlock& block_of(const ResidentWarp& warp) { return blocks_[warp.block]; }
  ResidentWarp& in_place(unsigned subpartition, unsigned place) {
    return warps_[place * subpartition_count_ + subpartition];
  }

  // sm_execution.cc
  void run_ahead(ResidentWarp& warp);
  bool extend_log(ResidentWarp& warp);
  bool step_now(ResidentWarp& warp);

  // sm.cc
  struct Loop;
  class Account;
  template <class Simd>
  void run(Cycles end, bool in_turn);
  void choose_loop();
  void prefetch_for_epoch(Cycles end, std::span<const Completion> completions);
  void complete(Completion completion);
  void prefetch_step(const ResidentWarp& warp) const;
  template <class Simd>
  bool visit(unsigned subpartition, bool in_turn);
  template <class Simd>
  bool issue(ResidentWarp& warp, Subpartition& part, const InstructionTiming& timing);
  bool issue_second(ResidentWarp& warp, Subpartition& part);
  bool can_follow_at_once(const ResidentWarp& warp, const Subpartition& part, std::uint32_t issued) const;
  void prepare(ResidentWarp& warp);
  void prepare(ResidentWarp& warp, Subpartition& part);
  bool await_instruction(ResidentWarp& warp, Account& account);
  bool await_operands(ResidentWarp& warp, const InstructionTiming& timing, Account& account);

  // sm_dispatch.cc
  void dispatch_to_queue(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_load_store(ResidentWarp& warp, const InstructionTiming& timing);
  void dispatch_constant_load(ResidentWarp& warp, const InstructionTiming& timing);
  ControlRecord dispatch_control(ResidentWarp& warp, const InstructionTiming& timing);
  Cycles enter_address_unit(ResidentWarp& warp, std::uint32_t passes);
  Ticket result_ticket(const ResidentWarp& warp, const InstructionTiming& timing, Source source) const;
  void expect_results(ResidentWarp& warp, const InstructionTiming& timing, Source source, Cycles begun, Cycles done);

  // What the driver looks at in every epoch comes first.
  bool paused_ = false, faulted_ = false;
  Presence presence_;
  std::vector<Timeline::BlockSpan> ended_;

  const exec::Launch& launch_;
  const gpu::TimingSpec& spec_;
  const ProgramTiming& program_;
  const InstructionTiming* instructions_;  // the program's
  const std::uint32_t index_, subpartition_count_;
  const bool by_registers_, dual_issue_, runs_ahead_;
  LoadStoreUnit& unit_;
  Timeline* timeline_;
  Worker* worker_ = nullptr;
  void (*loop_)(Sm&, Cycles, bool) = nullptr;

  Cycles now_ = 0, next_arrival_ = kPending;
  Cycles address_unit_free_ = 0, warp_starter_free_ = 0;
  std::vector<ResidentWarp> warps_;  // by slot
  std::vector<Subpartition> subpartitions_;
  std::vector<ResidentBlock> blocks_;
  std::vector<Arrival> arriving_;
  std::uint64_t blocks_started_ = 0;
  std::uint32_t next_subpartition_ = 0;
  Departures load_queue_;
  FetchCaches caches_;
  exec::KernelFault fault_;
};

}  // namespace warpgrind::timing
