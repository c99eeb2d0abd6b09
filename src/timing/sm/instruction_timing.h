// What the timing model needs to know of each instruction on one card, worked out once for a launch.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/gpu_spec.h"
#include "isa/program.h"
#include "timing/launch_timing.h"
#include "timing/relief.h"
#include "timing/sm/register_hazards.h"
#include "timing/sm/step_log.h"

namespace warpgrind::timing {

// Pipes whose width does not divide a warp take fractions of a cycle.
inline constexpr std::uint32_t kPipeTicksPerCycle = 256;

// What must have room before an instruction can issue.
enum class Port : std::uint8_t {
  None,
  Alu,
  Heavy,  // the FP32 lanes that do integers too
  Light,  // the other FP32 lanes
  EitherFma,
  Fp16,
  Fp64,
  Tensor,
  Uniform,
  SpecialFunction,
  Queue,        // Nsight Compute's MIO
  GlobalQueue,  // its LG
  TextureQueue,
};
inline constexpr int kPortCount = static_cast<int>(Port::TextureQueue) + 1;

// What happens to an instruction once it has issued.
enum class Route : std::uint8_t {
  Plain,  // nothing that a later instruction waits for through a counter
  Scoreboarded,
  Branch,
  // The rest go through a queue.
  LoadStore,
  AsyncCopy,
  CommitCopies,
  Fence,
  ConstantLoad,
  Match,
  AddressUnit,  // any other work of the unit that does those two
  Texture,
  SharedFp64,
  Barrier,
  BarrierArrival,
  Convergence,  // the warp waits for it
  ConvergenceNote,
  IndirectBranch,
  MaskedSync,  // a WARPSYNC whose masks are in a register
  Sleep,
  // These start work that ends later, or wait for some.
  Mbarrier,
  ClusterArrival,
  ClusterWait,
  BulkCopy,
  CommitBulkCopies,
  MapControl,
  TensorMemoryWork,
  Product,
  ProductWait,
};

// What an instruction reads from the two banks of the register file.
struct BankUses {
  using Counts = std::array<std::uint8_t, 2>;

  BankUses() = default;
  // Of the `read_cycles` in which it may read, `free_cycles` must be free.
  BankUses(Counts bank_reads, Counts free_cycles, int read_cycles);

  Counts reads{};
  // It begins no sooner than this after each bank is free, and after its issue.
  std::array<std::int8_t, 2> leads{};
  std::uint8_t least_wait = 0;
};

// Where an instruction goes from its queue. The first is the load/store unit too, for shuffles and shared memory.
enum class QueuedUnit : std::uint8_t { BesideL1, LoadStore, ConstantLoad, Address, Texture, SharedFp64 };
inline constexpr int kQueuedUnitCount = static_cast<int>(QueuedUnit::SharedFp64) + 1;

// Which quick way through the issue loop an instruction can take (sm_loop.cc).
enum class Shortcut : std::uint8_t { Pipe, ScoreboardedPipe, Branch, Queue, Control, None };

struct alignas(64) InstructionTiming {
  static constexpr std::uint32_t kNoConstant = ~std::uint32_t{0};
  static constexpr std::uint16_t kAlwaysSkipped = 1 << 15;

  Port port = Port::None;
  Route route = Route::Plain;
  isa::Control control;
  isa::MemoryUse memory;
  Record record = Record::None;
  bool at_issue = false;  // what it does depends on when it runs, so its warp cannot run ahead past it
  bool calls = false;
  bool reaches_cluster = false;  // a load, store or atomic that may go to another block
  bool ordered = false;          // also, other SMs may see its effect, or it theirs
  // DEPBAR waits until the counter in this mask is at most `count_limit`, and a ProductWait likewise.
  std::uint8_t count_mask = 0, count_limit = 0;
  // By whether the same warp issued the instruction before, so that the reuse cache saves reads.
  std::array<BankUses, 2> bank_uses;
  std::uint8_t issue_slots = 1;
  // These follow from the others.
  Shortcut shortcut = Shortcut::None;
  QueuedUnit unit = QueuedUnit::Address;
  Stall throttle = Stall::MathPipeThrottle;  // the state of a warp that its port refuses
  std::uint8_t wait_cycles = 0;              // that its stall count adds to the cycle of its issue
  std::uint8_t product_cycles = 0;           // for which it holds the tensor core, computing or waiting for its factors
  bool follows_fence = false;                // the first product after a wgmma.fence
  std::array<std::uint16_t, 4> rows{};       // of the warp's, for the host to prefetch
  std::uint16_t latency = 0;
  std::uint32_t ticks = 0;  // for which it holds its pipe or its way to a unit; a barrier, when it opens
  std::uint32_t constant_address = kNoConstant;  // of a fixed constant operand: the bank, then 16 bits of offset
  // Only in an experiment: see Relief.
  std::uint16_t skipped = 0;  // of every kAlwaysSkipped executions
  bool coalesced : 1 = false, conflict_free : 1 = false;

  // The address that it waits for before it issues. A constant load looks its own up later.
  std::optional<std::uint32_t> constant_operand() const {
    return constant_address == kNoConstant || route == Route::ConstantLoad ? std::nullopt
                                                                           : std::optional(constant_address);
  }
};
static_assert(sizeof(InstructionTiming) == 64, "one line of the host's cache");

struct ProgramTiming {
  ProgramTiming(const gpu::GpuSpec& gpu, const isa::Program& program, bool in_clusters = false,
                std::span<const Relief> reliefs = {});

  std::vector<InstructionTiming> instructions;  // by Instruction::index
  std::vector<RegisterUse> registers;           // the same; empty unless dependences come from them
  std::uint8_t counted_scoreboards = 0;
  // Every barrier waits for the whole block, in whatever order its warps come, so they may run ahead through it.
  bool crosses_barriers = false;
  bool has_bulk_copies = false, has_products = false, has_cluster_barriers = false, has_skips = false;
};

// The lanes that an SM has for a pipe's instructions. A card that lacks the pipe has none.
std::uint32_t pipe_lanes(const gpu::GpuSpec& gpu, gpu::Pipe pipe);

}  // namespace warpgrind::timing
