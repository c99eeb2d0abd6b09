// The unit that an SM's schedulers share for shared memory, shuffles and the L1. Each instruction
// holds it for as long as the slower of its tag and data stages, but a load that misses takes the second later.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "gpu/gpu_spec.h"
#include "isa/instruction.h"
#include "timing/launch_timing.h"
#include "timing/memory/data_stage.h"
#include "timing/memory/l1_cache.h"

namespace warpgrind::timing {

// The caller's name for an operation. It comes back unchanged, and need not be unique.
using Ticket = std::uint32_t;

inline constexpr unsigned kMostSubpartitions = 4;  // as a GPU file may have
inline constexpr Cycles kPending = ~Cycles{0};

inline bool has_no_result(const isa::MemoryUse& use) {
  constexpr auto bit = [](isa::MemoryOp op) { return 1U << static_cast<int>(op); };
  return bit(use.op) & (bit(isa::MemoryOp::Store) | bit(isa::MemoryOp::MatrixStore) | bit(isa::MemoryOp::Reduction));
}

struct MemoryOperation {
  const isa::MemoryUse& use;                // one with no space, such as a shuffle, takes one wavefront
  Footprint::View global, local;            // no lines if it touched none
  std::span<const AtomicWork> atomic_work;  // for each line of a global atomic
  std::uint32_t shared_wavefronts = 0;      // 0 if it touched no shared memory
  std::uint32_t scheduler = 0;              // that issued it
  Ticket ticket = 0;
  std::uint32_t further_cycles = 0;  // that the data spends in the texture unit
};

struct MemoryTimes {
  Cycles accepted = 0;  // the unit has taken it: its place in the queue and its source registers are free
  Cycles done = 0;      // a dependent instruction may issue, or kPending. For a store: it has left the unit.
};

struct Completion {
  Ticket ticket = 0;
  Cycles done = 0;
};

class alignas(64) LoadStoreUnit {
 public:
  explicit LoadStoreUnit(const gpu::GpuSpec& gpu);
  LoadStoreUnit(LoadStoreUnit&&) = default;

  void begin_launch(std::uint32_t l1_lines);

  // For an instruction that some lane executed. `issued` is its cycle of issue plus any wait in its sub-partition;
  // the latencies of an idle path are all added here. Accesses to L1 are served in the order of the calls.
  MemoryTimes execute(Cycles issued, const MemoryOperation& operation);
  // The same, more quickly, for a shuffle or an access that reaches shared memory alone. It is never pending.
  MemoryTimes execute_beside_l1(Cycles issued, const isa::MemoryUse& use, std::uint32_t shared_wavefronts,
                                std::uint32_t scheduler);
  // An instruction whose lanes are all predicated off still takes a turn. Returns when.
  Cycles pass_through(Cycles issued);
  // Reads a 128-byte line of code or constants from L2. Always pending.
  void fetch_line(Cycles now, std::uint64_t address, Ticket ticket);
  // The pending operations whose time has become known since the last call, valid until the next one. Call it at the
  // start of each epoch. None is done before that start; some may be done many epochs later.
  std::span<const Completion> take_completions();

  // For the host: what `take_completions` and the next instructions will touch.
  void prefetch_queues() const;
  void prefetch_tags(LineId line) const { l1_.prefetch_tags(line); }

  Mailbox& mailbox() { return l1_.mailbox(); }
  L1Events events() const;
  // For the units that share its way to L2 and its data banks.
  L1Cache& l1() { return l1_; }
  L1Events& own_events() { return events_; }

 private:
  // What one instruction takes of each stage.
  struct Work {
    Cycles issued = 0, start = 0;
    std::uint32_t wavefronts = 0, tag_cycles = 1;
    Cycles latency = 0;
    Cycles arrival = 0;  // of the last answer whose time is known
    std::uint32_t data_cycles = 0, turn = 0;
    Cycles queued = 0;  // between the two stages
  };
  struct Results {
    Cycles first = 0;
    std::uint32_t writebacks = 0, after_first = 0;
  };

  struct Scheduler {
    Cycles writeback_free = 0;
    Cycles store_start = 0;  // of its latest store
    std::uint32_t store_lines = 0;
  };

  struct Waiting {
    Ticket ticket;
    AnswerId last;
    std::uint32_t answer_count;  // its share of awaited_
    std::uint16_t cycles_after_arrival, data_cycles;
    Cycles earliest;
  };

  Work begin(Cycles issued, const isa::MemoryUse& use, std::uint32_t shared_wavefronts);
  void pass_stages(Work& work, bool uses_l1, bool passes_later);
  Results write_back(const Work& work, const isa::MemoryUse& use, std::uint32_t scheduler);
  void access_global(const MemoryOperation& operation, Work& work);
  void access_local(const MemoryOperation& operation, Work& work);
  void send_atomics(const MemoryOperation& operation, Work& work);
  void fence(const MemoryOperation& operation, Work& work);
  bool may_merge_stores(const MemoryOperation& operation, const Footprint::View& footprint, const Work& work);
  void look_up(const Footprint::View& footprint, Work& work);
  Cycles pass_later(Cycles arrival, std::uint32_t cycles);
  void await(AnswerId answer, Work& work);

  const gpu::L1TimingSpec spec_;
  const Cycles l2_cycles_;

  Cycles free_ = 0;
  Cycles last_issued_ = 0;
  Cycles shared_free_ = 0;  // for instructions that do not use the L1
  Cycles l1_turn_ = 0;      // for which the latest that did held the unit
  const std::uint32_t scheduler_count_;
  std::array<Scheduler, kMostSubpartitions> schedulers_{};
  DataStage data_stage_;
  L1Events events_;
  L1Cache l1_;
  std::vector<Waiting> waiting_;
  std::vector<AnswerId> awaited_;
  std::vector<Completion> completions_;
};

}  // namespace warpgrind::timing
