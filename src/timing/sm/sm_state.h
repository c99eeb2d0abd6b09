// What the units of one SM share: its clock, its resident blocks and warps, and the way by which results reach those.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "exec/block.h"
#include "timing/launch_timing.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sampling/lap_runner.h"
#include "timing/sampling/lap_track.h"
#include "timing/sm/events.h"
#include "timing/sm/fetch_caches.h"
#include "timing/sm/instruction_timing.h"
#include "timing/sm/presence.h"
#include "timing/sm/register_hazards.h"
#include "timing/sm/scheduler.h"
#include "timing/sm/scoreboards.h"
#include "timing/sm/warp_executor.h"
#include "timing/sm/warpgroup_products.h"

namespace warpgrind::timing {

// What one host thread adds up, whichever SMs it runs.
struct alignas(64) Worker {
  Worker(const exec::Launch& launch, const ProgramTiming& program, const LapPlan& plan)
      : executor(launch, program), stalls(program.instructions.size()), lap_plan(plan) {}

  WarpExecutor executor;
  std::shared_ptr<exec::Block> spare_block;  // which is in this thread's cache
  std::vector<StallCycles> stalls;           // by Instruction::index
  std::uint64_t instructions = 0;
  const LapPlan& lap_plan;
  std::optional<LapRunner> lap_runner;
};

// Some workers may be null.
std::vector<StallCycles> stalls_by_instruction(std::span<const std::unique_ptr<Worker>> workers,
                                               std::size_t instructions);

struct alignas(64) ResidentBlock {
  Timeline::BlockSpan span;
  Cycles barrier_opens = 0;
  std::uint32_t waiting = 0;         // at a barrier, by Warp::index
  std::uint16_t opening_cycles = 0;  // that the address unit spends on the barrier's result
  std::uint8_t warps = 0;
  std::uint8_t unfinished = 0;           // those whose end is not known
  std::uint8_t live = 0;                 // those that have not exited
  std::uint8_t running = 0;              // those that do not wait for others of the block
  std::shared_ptr<exec::Block> storage;  // null if its warps ran to their ends when it started
  std::array<std::uint8_t, 32> slot_of{};
  std::array<std::uint8_t, 32> held_slots{};  // of the unfinished warps: another block may have the others'
  std::uint32_t suspended = 0;                // the Waiting warps, by Warp::index
  std::shared_ptr<TimedCluster> cluster;
  LapTrack laps;
  double skipped_before = 0;  // the cycles that its SM had skipped when it started

  std::span<const std::uint8_t> slots() const { return std::span(held_slots).first(unfinished); }
};

struct Subpartition;

struct alignas(64) ResidentWarp {
  static constexpr std::size_t kBusyBytes = 192;  // all that most instructions need

  Cycles charged = 0;     // its states are accounted for until here
  Cycles held_until = 0;  // by a branch, barrier, fence or sleep. May be kPending.
  LogReader log;
  Subpartition* home = nullptr;
  std::uint32_t ahead = 0;    // instructions that it has executed and not issued
  std::uint32_t at = 0;       // the instruction that it will issue, or the one with which it exited
  std::uint32_t fetched = 0;  // an instruction of the line that it has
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
  LapTrack laps;
  std::uint32_t timeline_index = 0;
  RegisterHazards hazards;
  WarpgroupProducts products;
  Cycles times_out_at = 0;  // while it waits for an mbarrier
};

struct Subpartition {
  Subpartition(const gpu::GpuSpec& gpu, unsigned index);

  // Returns the port that it took, and the cycles that the warp then waits.
  template <bool kIsFirstInItsCycle = false>
  std::pair<Port, Cycles> enter_pipe(Cycles now, const ResidentWarp& warp, const InstructionTiming& timing) {
    const BankUses& banks = timing.bank_uses[std::exchange(last_issuer, &warp) == &warp];
    const Cycles delay = ports.read_registers<kIsFirstInItsCycle>(now, banks, timing.issue_slots);
    // The result comes that much later, so the stall count stands still meanwhile.
    const Cycles wait = timing.wait_cycles, longer = wait + delay + timing.issue_slots - 1;
    return {ports.enter_pipe(timing.port, now, timing.ticks, delay), longer & -Cycles{wait != 0}};
  }

  Ports ports;
  const ResidentWarp* last_issuer = nullptr;
  Cycles load_store_free = 0, convergence_free = 0;
  std::uint64_t taken_places = 0;
  std::uint32_t taken = 0;  // their number
  Presence presence;
  Cycles dual_issues = 0, address_passes = 0;
  StallCycles stalls{};
  Scheduler scheduler;
};

// What a completion means to the warp that its ticket names.
enum class Awaited : std::uint8_t { Scoreboard, Register, Hold, Fetch };
inline Ticket ticket(const ResidentWarp& warp, Awaited awaited, std::uint16_t token = 0) {
  return static_cast<Ticket>(awaited) << 29 | Ticket{warp.slot} << 16 | token;
}

struct SmState {
  SmState(const exec::Launch& of, const ProgramTiming& timings, std::uint32_t number, LoadStoreUnit& unit,
          Timeline* recorded);
  SmState(const SmState&) = delete;
  SmState& operator=(const SmState&) = delete;

  ResidentWarp& named_by(Ticket name) { return warps[name >> 16 & 0xff]; }
  ResidentWarp& in_slot(std::uint32_t slot) { return warps[slot]; }
  ResidentWarp& in_place(unsigned subpartition, unsigned place) {
    return warps[place * subpartition_count + subpartition];
  }
  static Subpartition& home_of(const ResidentWarp& warp) { return *warp.home; }
  ResidentBlock& block_of(const ResidentWarp& warp) { return blocks[warp.block]; }

  void fail(exec::KernelFault first);
  Ticket result_ticket(const ResidentWarp& warp, const InstructionTiming& timing, Source source) const;
  // The instruction's unit begins it at `begun`.
  void expect_results(ResidentWarp& warp, const InstructionTiming& timing, Source source, Cycles begun,
                      Cycles done) const;
  // Returns when the unit begins its last pass. A pass over 64-bit values takes two `turns`.
  Cycles enter_address_unit(ResidentWarp& warp, std::uint32_t passes, std::uint32_t turns = 1);

  bool faulted = false;
  const bool by_registers;  // dependences come from them, and not from the instructions' control fields
  const std::uint32_t index, subpartition_count;
  const exec::Launch& launch;
  const gpu::TimingSpec& spec;
  const ProgramTiming& program;
  const InstructionTiming* instructions;  // the program's
  LoadStoreUnit& load_store;
  Timeline* timeline;  // null unless this SM's warps are being recorded
  Worker* worker = nullptr;

  Cycles now = 0;
  Cycles next_event = kPending;  // at which something happens without a warp's issuing
  Cycles address_unit_free = 0;
  std::vector<ResidentWarp> warps;  // by slot
  std::vector<Subpartition> subpartitions;
  std::vector<ResidentBlock> blocks;
  FetchCaches caches;
  exec::KernelFault fault;
};

}  // namespace warpgrind::timing
