#include "timing/sm/instruction_timing.h"

#include <algorithm>
#include <utility>

#include "base/rounding.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sm/run_ahead_limits.h"

namespace warpgrind::timing {
namespace {

using gpu::Pipe;
using isa::Flow;
using isa::Instruction;
using isa::Op;
using isa::Space;
using isa::Variant;

constexpr std::uint8_t kNoScoreboard = isa::Control::kNoScoreboard, kAllScoreboards = 0x3f;

std::uint32_t integer_multiply_lanes(const gpu::GpuSpec& gpu) {
  const std::uint32_t heavy = gpu.timing.pipes.heavy_lanes;
  return heavy ? std::min(heavy, gpu.units.fp32_lanes) : gpu.units.fp32_lanes;
}

// Without an ALU the cores are one group, which only an integer product slows.
std::uint32_t heavy_lanes(const gpu::GpuSpec& gpu) {
  return gpu.timing.pipes.alu_lanes ? integer_multiply_lanes(gpu) : gpu.units.fp32_lanes;
}

// The ticks in which one sub-partition does `work`, if the whole SM does `per_cycle` of it.
std::uint32_t ticks_for(const gpu::GpuSpec& gpu, std::uint32_t work, std::uint32_t per_cycle) {
  return std::uint64_t{work} * kPipeTicksPerCycle * gpu.sm.subpartitions / std::max(per_cycle, 1U);
}

class Classifier {
 public:
  Classifier(const gpu::GpuSpec& gpu, const Instruction& in, InstructionTiming& timing)
      : gpu_(gpu), spec_(gpu.timing), in_(in), op_(in.facts.op), timing_(timing) {}

  void classify() {
    if (op_ == Op::WarpReduction && in_.pipe == Pipe::Adu)
      return queued(Route::AddressUnit, spec_.latency.warp_reduction);
    if (isa::uses_mbarrier(op_) && in_.pipe == Pipe::Adu) return queued(Route::Mbarrier, spec_.cluster.mbarrier);
    if (op_ == Op::ClusterArrival) return queued(Route::ClusterArrival, 0);
    if (op_ == Op::ClusterWait) return queued(Route::ClusterWait, spec_.latency.barrier);
    if (op_ == Op::WarpgroupProduct) return warpgroup_product();
    if (op_ == Op::WarpgroupWait) return warpgroup_wait();
    if (op_ == Op::TensorMemoryWork) return queued(Route::TensorMemoryWork, spec_.warpgroup.latency);
    if (op_ == Op::TensorMemoryTransfer)
      return math(Port::None, 0, spec_.warpgroup.shared_latency + in_.writes[0].count);
    switch (in_.pipe) {
      case Pipe::Tma: return copy_engine();
      case Pipe::None: return no_pipe();
      case Pipe::Alu: return own_pipe_or_cores(Port::Alu, spec_.pipes.alu_lanes);
      case Pipe::Fp16: return own_pipe_or_cores(Port::Fp16, spec_.pipes.fp16_lanes);
      case Pipe::Uniform: return own_pipe_or_cores(Port::Uniform, spec_.pipes.uniform_lanes);
      case Pipe::Fma: return fp32();
      case Pipe::FmaHeavy: return integer_multiply();
      case Pipe::Fp64: return fp64();
      case Pipe::Tensor: return tensor();
      case Pipe::Xu: return special_function();
      case Pipe::Lsu: return load_store();
      case Pipe::Tex: return queued(Route::Texture, 0, Port::TextureQueue);
      case Pipe::Adu: return address_unit();
      case Pipe::Cbu: return control();
    }
  }

 private:
  void math(Port port, std::uint32_t ticks, std::uint32_t latency) {
    const bool signals = in_.control.write_scoreboard != kNoScoreboard || in_.control.read_scoreboard != kNoScoreboard;
    timing_.port = port;
    timing_.route = signals ? Route::Scoreboarded : Route::Plain;
    timing_.ticks = ticks;
    timing_.latency = std::min(latency, 0xffffU);
  }
  void queued(Route route, std::uint32_t latency, Port port = Port::Queue) {
    timing_.port = port;
    timing_.route = route;
    timing_.latency = latency;
  }
  bool has(Variant variant) const { return in_.facts.variants.has(variant); }
  std::uint32_t warp_ticks(std::uint32_t lanes) const { return ticks_for(gpu_, isa::kWarpSize, lanes); }

  void no_pipe() {
    math(Port::None, 0, spec_.latency.arithmetic);
    if (timing_.route == Route::Scoreboarded) timing_.latency = spec_.latency.operand_read;
  }

  void own_pipe_or_cores(Port port, std::uint32_t lanes) {
    math(lanes ? port : Port::Heavy, warp_ticks(lanes ? lanes : heavy_lanes(gpu_)), spec_.latency.arithmetic);
  }

  // The second group of lanes is taken to be as wide as the first.
  void fp32() {
    const bool second =
        gpu_.units.fp32_lanes > heavy_lanes(gpu_) || (spec_.pipes.multiply_lanes && op_ == Op::Multiply);
    const std::uint32_t values = std::max<std::uint32_t>(in_.writes[0].count, 1);
    math(second ? Port::EitherFma : Port::Heavy, values * warp_ticks(heavy_lanes(gpu_)), spec_.latency.arithmetic);
  }

  void integer_multiply() {
    const bool wide = has(Variant::Wide) || has(Variant::High);
    timing_.issue_slots = wide ? 3 : 1;
    // The other forms stand for moves, sums and shifts.
    const bool is_product = in_.reads[0].count && in_.reads[1].count;
    const std::uint32_t lanes = is_product ? integer_multiply_lanes(gpu_) : heavy_lanes(gpu_);
    math(Port::Heavy, (wide ? 2 : 1) * warp_ticks(lanes), spec_.latency.arithmetic);
  }

  void fp64() {
    math(Port::Fp64, warp_ticks(gpu_.units.fp64_lanes), spec_.latency.fp64);
    if (spec_.pipes.shared_fp64) queued(Route::SharedFp64, spec_.latency.fp64, Port::TextureQueue);
  }

  void tensor() {
    if (op_ == Op::MultiplyAdd) return math(Port::Tensor, warp_ticks(spec_.pipes.fp16_lanes), spec_.latency.arithmetic);
    // Each register of A holds 64 16-bit values or their like, and each of those meets the 8 columns of B.
    constexpr std::uint32_t kMacsPerRegister = 64 * 8, kFp64MacsPerRegister = 16 * 8, kLeastCycles = 4;
    const std::uint32_t registers = in_.reads[0].count ? in_.reads[0].count : 2;
    std::uint32_t ticks = 0, gap = 0;
    if (in_.facts.op_class == isa::OpClass::Fp64) {
      ticks = ticks_for(gpu_, registers * kFp64MacsPerRegister, spec_.pipes.tensor_fp64_macs);
    } else {
      const bool halved = spec_.pipes.tensor_halves_fp32_rate && has(Variant::Fp32);
      const std::uint32_t macs = spec_.pipes.tensor_macs ? spec_.pipes.tensor_macs : gpu_.units.fp32_lanes;
      ticks = ticks_for(gpu_, registers * kMacsPerRegister * (halved ? 2 : 1), macs);
      gap = spec_.interval.mma_gap * kPipeTicksPerCycle;
    }
    const std::uint32_t least = kLeastCycles * kPipeTicksPerCycle;
    math(Port::Tensor, std::max(ticks + gap, least),
         std::max(ticks, least) / kPipeTicksPerCycle + spec_.latency.tensor);
  }

  // Each of a warp's rows of A has 32 bytes, which meet each column of B.
  void warpgroup_product() {
    constexpr std::uint32_t kRows = 16, kDepth = 16;
    const isa::WarpgroupShape shape = in_.facts.product;
    const gpu::WarpgroupSpec& spec = spec_.warpgroup;
    queued(Route::Product, spec.latency + (shape.columns && !shape.a_in_registers ? spec.shared_latency : 0));
    timing_.ticks = ticks_for(gpu_, kRows * kDepth * shape.columns, spec.macs);
    timing_.product_cycles = std::max({timing_.ticks / kPipeTicksPerCycle, shape.wavefronts(),
                                       shape.columns && shape.a_in_registers ? spec.register_cycles : 0});
  }

  void warpgroup_wait() {
    timing_.route = Route::ProductWait;
    timing_.count_limit = in_.facts.pending;
  }

  void copy_engine() {
    const Route route = op_ == Op::BulkCopy           ? Route::BulkCopy
                        : op_ == Op::CommitBulkCopies ? Route::CommitBulkCopies
                                                      : Route::MapControl;
    queued(route, spec_.copy_engine.issue);
  }

  void special_function() {
    // A conversion to or from 64 bits takes a cycle more, and is no faster than FP64 arithmetic.
    const bool wide = in_.writes[0].count == 2 || in_.reads[0].count == 2;
    if (wide && spec_.pipes.shared_fp64) return fp64();
    const std::uint32_t ticks = warp_ticks(gpu_.units.special_function_lanes);
    math(Port::SpecialFunction, wide ? std::max(ticks + kPipeTicksPerCycle, warp_ticks(gpu_.units.fp64_lanes)) : ticks,
         spec_.latency.special_function + wide);
  }

  void load_store() {
    const Space space = in_.memory.space;
    Route route = space == Space::GlobalToShared ? Route::AsyncCopy : Route::LoadStore;
    if (op_ == Op::CommitCopies) route = Route::CommitCopies;
    if (in_.memory.op == isa::MemoryOp::Fence) route = Route::Fence;
    queued(route, 0);
    if (route != Route::LoadStore || (space != Space::None && space != Space::Shared && space != Space::Remote))
      timing_.port = Port::GlobalQueue;
  }

  void address_unit() {
    if (op_ == Op::ConstantLoad) return queued(Route::ConstantLoad, spec_.latency.constant_load);
    if (op_ == Op::Match) return queued(Route::Match, spec_.latency.constant_load);
    if (in_.flow != Flow::Barrier) {
      const bool special = op_ == Op::ReadSpecial || op_ == Op::ReadBlockIndex;
      return queued(Route::AddressUnit, special ? spec_.latency.special_register : spec_.latency.constant_load);
    }
    queued(op_ == Op::BarrierArrival ? Route::BarrierArrival : Route::Barrier,
           op_ == Op::BarrierVote ? spec_.latency.barrier_vote : spec_.latency.barrier);
    timing_.ticks = op_ == Op::BarrierVote ? spec_.interval.address_unit * kPipeTicksPerCycle : 0;
  }

  void control() {
    if (in_.flow == Flow::Sleep) return queued(Route::Sleep, spec_.latency.indirect_branch);
    const bool jumps = in_.flow == Flow::Branch || in_.flow == Flow::Call;
    if (jumps && in_.src[0].file == isa::File::Warp && op_ != Op::Branch) {
      return queued(Route::IndirectBranch, spec_.latency.indirect_branch);
    }
    if (op_ == Op::WarpSync && in_.reads[0].count) return queued(Route::MaskedSync, spec_.latency.indirect_branch);
    if (in_.flow == Flow::Branch) {
      timing_.route = Route::Branch;
      timing_.latency = spec_.latency.branch;
      return;
    }
    const bool waits = in_.flow != Flow::Next && op_ != Op::Yield && op_ != Op::LeaveRegion;
    queued(waits ? Route::Convergence : Route::ConvergenceNote,
           jumps ? spec_.latency.branch : spec_.latency.convergence);
  }

  const gpu::GpuSpec& gpu_;
  const gpu::TimingSpec& spec_;
  const Instruction& in_;
  const Op op_;
  InstructionTiming& timing_;
};

// Follows the reuse cache along the program's text. It has a slot for each source position and bank.
class BankReads {
 public:
  explicit BankReads(std::uint32_t read_cycles) : read_cycles_(std::min(read_cycles, 15U)) {}

  void count(const Instruction& in, InstructionTiming& timing) {
    const bool on_fma_pipe =
        (in.pipe == Pipe::Fma || in.pipe == Pipe::FmaHeavy) && !in.facts.variants.has(Variant::High);
    Reads all, missed;
    for (std::size_t position = 0; position < in.reads.size(); ++position) {
      const isa::RegisterSpan span = in.reads[position];
      // The FMA pipe takes its first factor in the first of the cycles (random_mixes.py).
      const bool is_first = on_fma_pipe && position == 0;
      for (unsigned number = span.first; number < span.first + span.count; ++number) {
        unsigned& slot = slots_[position][number % 2];
        add(all, number, is_first);
        if (slot != number + 1) add(missed, number, is_first);
        slot = span.reuse ? number + 1 : 0;
      }
    }
    timing.bank_uses = {uses_of(all), uses_of(missed)};
  }

 private:
  struct Reads {
    std::vector<unsigned> registers;
    BankUses::Counts by_bank{}, free_cycles{};
  };

  void add(Reads& reads, unsigned number, bool is_first) const {
    if (std::ranges::count(reads.registers, number)) return;
    reads.registers.push_back(number);
    std::uint8_t& cycles = reads.free_cycles[number % 2];
    cycles = std::max<std::uint32_t>({cycles, ++reads.by_bank[number % 2], is_first ? read_cycles_ : 0});
  }
  BankUses uses_of(const Reads& reads) const {
    return {reads.by_bank, reads.free_cycles, static_cast<int>(read_cycles_)};
  }

  const std::uint32_t read_cycles_;
  std::array<std::array<unsigned, 2>, 4> slots_{};  // a register's number plus one
};

bool needs_result(const Instruction& in, const Instruction& of) {
  const isa::RegisterSpan written = of.writes[0];
  return std::any_of(in.reads.begin(), in.reads.end(), [&](isa::RegisterSpan read) {
    return read.first < written.first + written.count && written.first < read.first + read.count;
  });
}

Record record_of(const Instruction& in, Route route) {
  if (route == Route::Branch) return Record::Branch;
  if (in.flow != Flow::Next) return Record::Control;
  if (route >= Route::Product) return Record::None;
  if (route == Route::Match || route >= Route::Mbarrier) return Record::Work;
  if (in.uneventful || route <= Route::Scoreboarded || route == Route::AddressUnit || route == Route::SharedFp64)
    return Record::None;
  return in.memory.space == Space::None       ? Record::Work
         : in.memory.space == Space::Constant ? Record::Constants
                                              : Record::Access;
}

std::array<std::uint16_t, 4> rows_touched(const Instruction& in) {
  std::vector<std::uint16_t> rows;
  for (const isa::Operand operand : {in.src[0], in.src[1], in.src[2], in.dst[0], in.src[3]}) {
    if (operand.file == isa::File::Warp) rows.push_back(operand.row);
  }
  if (in.writes[0].count > 1) rows.push_back(in.writes[0].first + 1);
  rows.resize(4, rows.empty() ? 0 : rows[0]);
  return {rows[0], rows[1], rows[2], rows[3]};
}

std::uint32_t constant_address(const isa::Program& program, const Instruction& in) {
  for (const isa::Operand operand : in.src) {
    if (operand.file != isa::File::Launch) continue;
    const isa::LaunchRow row = program.launch_rows[operand.row];
    if (row.bank != isa::LaunchRow::kImmediate) return row.bank << 16 | row.value;
  }
  return InstructionTiming::kNoConstant;
}

Stall throttle_of(Port port) {
  switch (port) {
    case Port::SpecialFunction:
    case Port::Queue: return Stall::MioThrottle;
    case Port::GlobalQueue: return Stall::LgThrottle;
    case Port::TextureQueue: return Stall::TexThrottle;
    default: return Stall::MathPipeThrottle;
  }
}

QueuedUnit unit_of(const InstructionTiming& timing) {
  if (timing.route == Route::ConstantLoad) return QueuedUnit::ConstantLoad;
  if (timing.route == Route::Texture) return QueuedUnit::Texture;
  if (timing.route == Route::SharedFp64) return QueuedUnit::SharedFp64;
  if (timing.route > Route::ConstantLoad) return QueuedUnit::Address;
  const bool is_beside_l1 = timing.route == Route::LoadStore && timing.port == Port::Queue && !timing.reaches_cluster;
  return is_beside_l1 ? QueuedUnit::BesideL1 : QueuedUnit::LoadStore;
}

// Operands go to the load/store unit one register at a time. A global address takes two (operands.cu).
std::uint32_t registers_sent(const isa::MemoryUse& use) {
  if (use.space == Space::None) return 2;  // a shuffle's value and lane
  if (use.space == Space::GlobalToShared) return 3;
  const std::uint32_t address = use.space == Space::Global || use.space == Space::Generic ? 2 : 1;
  return address + (has_no_result(use) || is_atomic(use) ? divide_up<std::uint32_t>(use.bytes, kWordBytes) : 0);
}

Shortcut shortcut_of(const InstructionTiming& timing) {
  if (timing.at_issue || timing.route >= Route::Mbarrier || timing.route == Route::Fence) return Shortcut::None;
  if (timing.route == Route::Plain) return Shortcut::Pipe;
  if (timing.route == Route::Scoreboarded) return Shortcut::ScoreboardedPipe;
  if (timing.route == Route::Branch) return Shortcut::Branch;
  return timing.route < Route::Barrier ? Shortcut::Queue : Shortcut::Control;
}

}  // namespace

BankUses::BankUses(Counts bank_reads, Counts free_cycles, int read_cycles) : reads(bank_reads) {
  for (int bank = 0; bank < 2; ++bank) leads[bank] = std::max(free_cycles[bank] - read_cycles, INT8_MIN);
  least_wait = std::max<int>({leads[0], leads[1], 0});
}

ProgramTiming::ProgramTiming(const gpu::GpuSpec& gpu, const isa::Program& program, bool in_clusters,
                             std::span<const Relief> reliefs)
    : instructions(program.instructions.size()) {
  BankReads banks(gpu.timing.issue.register_read_cycles);
  bool fenced = false;
  for (const Instruction& in : program.instructions) {
    InstructionTiming& timing = instructions[in.index];
    if (gpu.runs_stand_in_code()) registers.push_back(register_use(program, in));
    if (program.refusal(in)) continue;
    Classifier(gpu, in, timing).classify();
    timing.constant_address = constant_address(program, in);
    timing.memory = in.memory;
    timing.calls = in.flow == Flow::Call;
    timing.reaches_cluster = in.memory.space == Space::Remote || (in_clusters && in.memory.space == Space::Generic);
    has_bulk_copies |= in.pipe == Pipe::Tma;
    has_products |= timing.route == Route::Product || timing.route == Route::TensorMemoryWork;
    timing.follows_fence = timing.route == Route::Product && std::exchange(fenced, false);
    fenced |= in.facts.op == Op::WarpgroupFence;
    has_cluster_barriers |= timing.route == Route::ClusterArrival;
    timing.record = record_of(in, timing.route);
    timing.rows = rows_touched(in);
    timing.bank_uses.fill({{}, {}, static_cast<int>(gpu.timing.issue.register_read_cycles)});
    if (gpu.runs_stand_in_code()) continue;

    timing.control = in.control;
    // Yielding bars the warp from the next cycle.
    timing.control.stall = std::max<std::uint8_t>(in.control.stall, in.control.yield ? 2 : 1);
    if (timing.issue_slots > 1 && &in != &program.instructions.back() && needs_result((&in)[1], in)) {
      timing.control.stall += std::max<int>(gpu.timing.latency.wide_multiply - (timing.issue_slots - 1), 0);
    }
    const bool has_read_ports = timing.port != Port::None && timing.port <= Port::Fp64;
    if (has_read_ports && gpu.timing.issue.register_banks == 2) banks.count(in, timing);
    if (in.facts.op == Op::AwaitCount) {
      timing.count_mask = 1 << in.facts.scoreboard;
      timing.count_limit = in.facts.pending;
      counted_scoreboards |= timing.count_mask;
    }
    if (timing.route == Route::CommitCopies) counted_scoreboards |= 1 << in.control.write_scoreboard;
    if (timing.route == Route::CommitBulkCopies)
      counted_scoreboards |= 1 << in.control.read_scoreboard & kAllScoreboards;
  }
  mark_run_ahead_limits(program, in_clusters, *this);
  relieve(gpu, program, reliefs, *this);
  for (InstructionTiming& timing : instructions) {
    timing.shortcut = shortcut_of(timing);
    timing.unit = unit_of(timing);
    if (timing.route >= Route::LoadStore && timing.route <= Route::Fence)
      timing.ticks = gpu.timing.interval.load_store * registers_sent(timing.memory) / 2 * kPipeTicksPerCycle;
    timing.throttle = throttle_of(timing.port);
    timing.wait_cycles = std::max<std::uint8_t>(timing.control.stall, 1) - 1;
  }
}

std::uint32_t pipe_lanes(const gpu::GpuSpec& gpu, Pipe pipe) {
  const gpu::TimingSpec& spec = gpu.timing;
  const auto own_or_cores = [&](std::uint32_t lanes) { return lanes ? lanes : heavy_lanes(gpu); };
  switch (pipe) {
    case Pipe::Alu: return own_or_cores(spec.pipes.alu_lanes);
    case Pipe::Fp16: return own_or_cores(spec.pipes.fp16_lanes);
    case Pipe::Uniform: return own_or_cores(spec.pipes.uniform_lanes);
    case Pipe::Fma: return gpu.units.fp32_lanes;
    case Pipe::FmaHeavy: return heavy_lanes(gpu);
    case Pipe::Fp64: return gpu.units.fp64_lanes;
    case Pipe::Xu: return gpu.units.special_function_lanes;
    case Pipe::Tensor: return spec.pipes.tensor_macs ? own_or_cores(spec.pipes.fp16_lanes) : 0;
    case Pipe::Lsu: return std::max(isa::kWarpSize / gpu.memory_timing.l1.instruction_cycles, 1U);
    case Pipe::Tex: return isa::kWarpSize / 2;
    case Pipe::Adu: return isa::kWarpSize / spec.interval.address_unit;
    case Pipe::Cbu: return isa::kWarpSize * gpu.sm.subpartitions / spec.interval.convergence;
    case Pipe::Tma: return isa::kWarpSize / spec.interval.address_unit;
    case Pipe::None: break;
  }
  return 0;
}

}  // namespace warpgrind::timing
