#include "exec/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/rounding.h"
#include "exec/driver_constants.h"

namespace warpgrind::exec {
namespace {

gpu::Occupancy launch_occupancy(const gpu::GpuSpec& gpu, const binary::KernelInfo& kernel, const LaunchConfig& config,
                                std::uint32_t registers) {
  gpu::BlockResources block = block_resources(gpu, kernel, config);
  block.registers_per_thread = registers;
  block.carveout_bytes = gpu::driver_carveout(gpu, block, config.preferred_carveout_percent);
  return gpu::occupancy(gpu, block);
}

std::uint32_t local_bytes(const Kernel& kernel, const LaunchConfig& config) {
  const bool has_stack = std::ranges::any_of(
      kernel.program.kinds, [](const isa::InstructionKind& kind) { return kind.space == isa::Space::Local; });
  return has_stack || kernel.info.stack_bytes ? round_up(kernel.info.stack_bytes + config.stack_limit_bytes, 16) : 0;
}

std::vector<isa::Row> thread_index_rows(Dim3 block) {
  std::vector<isa::Row> rows(3 * divide_up(block.count(), isa::kWarpSize));
  std::uint32_t thread = 0;
  for (std::uint32_t z = 0; z < block.z; ++z) {
    for (std::uint32_t y = 0; y < block.y; ++y) {
      for (std::uint32_t x = 0; x < block.x; ++x, ++thread) {
        isa::Row* xyz = &rows[std::size_t{3} * (thread / isa::kWarpSize)];
        xyz[0][thread % isa::kWarpSize] = x;
        xyz[1][thread % isa::kWarpSize] = y;
        xyz[2][thread % isa::kWarpSize] = z;
      }
    }
  }
  return rows;
}

std::uint32_t value_of(const isa::LaunchRow& row, const isa::LaunchState& state) {
  if (row.bank == isa::LaunchRow::kImmediate) return row.value;
  const std::span<const std::byte> bank = state.constant_banks[row.bank];
  std::uint32_t word = 0;
  if (row.value < bank.size()) std::memcpy(&word, &bank[row.value], std::min(sizeof word, bank.size() - row.value));
  return word;
}

std::string coordinates(Dim3 index) { return fmt::format("({}, {}, {})", index.x, index.y, index.z); }

const char* headline(isa::FaultKind kind) {
  using enum isa::FaultKind;
  switch (kind) {
    case IllegalAddress: return "illegal memory access";
    case MisalignedAddress: return "misaligned memory access";
    case InvalidAddressSpace: return "operation not allowed in this address space";
    case InvalidPc: return "invalid jump";
    case NoSuchBlock: return "access outside the cluster";
    case IllegalInstruction:
    case LaneOutsideMask: return "illegal instruction";
    case StackOverflow: return "stack overflow";
    case Trap: return "trap";
    case Assert: return "failed assertion";
    case Unsupported: return "unsupported instruction";
    case Deadlock: return "deadlock";
    case Interrupted: break;
  }
  return "interrupted";
}

}  // namespace

gpu::BlockResources block_resources(const gpu::GpuSpec& gpu, const binary::KernelInfo& kernel,
                                    const LaunchConfig& config) {
  return {.threads = static_cast<std::uint32_t>(config.block.count()),
          .registers_per_thread = kernel.registers,
          .shared_bytes = kernel.static_shared_bytes + config.dynamic_shared_bytes +
                          gpu::implicit_shared_bytes(gpu, kernel.parameter_bytes),
          .barriers = kernel.barriers};
}

Launch::Launch(const gpu::GpuSpec& gpu, const Kernel& kernel, const LaunchConfig& config,
               std::span<const std::byte> parameters, const isa::AddressSpace& memory, isa::SystemCalls* system_calls)
    : gpu_(gpu),
      kernel_(kernel),
      config_(config),
      occupancy_(launch_occupancy(gpu, kernel.info, config, registers_per_thread())) {
  constexpr std::uint32_t kSharedGranule = 128;
  const std::uint32_t own_shared = round_up(kernel.info.static_shared_bytes, 16) + config.dynamic_shared_bytes;
  state_ = {.program = &kernel.program,
            .memory = &memory,
            .system_calls = system_calls,
            .constant_banks = kernel.constant_banks,
            .grid = config.grid,
            .block = config.block,
            .cluster = config.cluster.value_or(Dim3{}),
            .shared_bytes = round_up(own_shared, kSharedGranule) + reserved_shared_bytes(kernel.info.arch),
            .local_bytes = local_bytes(kernel, config),
            .warps_per_sm = gpu.sm.warps,
            .clock_khz = gpu.clock_khz};
  bank_zero_ = fill_bank_zero(*this, parameters);
  state_.constant_banks[0] = bank_zero_;
  LaunchConstants constants{.kernel = kernel.serial.value(),
                            .program = &kernel.program,
                            .memory = &memory,
                            .block = config.block,
                            .cluster_size = cluster_size(),
                            .shared_bytes = state_.shared_bytes,
                            .thread_indices = thread_index_rows(config.block)};
  constants.rows.reserve(kernel.program.launch_rows.size());
  for (const isa::LaunchRow& row : kernel.program.launch_rows)
    constants.rows.push_back(isa::splat(value_of(row, state_)));
  constants.note_launch();
  constants_ = std::make_shared<const LaunchConstants>(std::move(constants));
  state_.thread_indices = constants_->thread_indices.data();
}

Dim3 Launch::index_in_clusters(std::uint64_t number) const {
  const Dim3 shape = state_.cluster, inner = shape.unflatten(number % cluster_size());
  const Dim3 outer = (config_.grid / shape).unflatten(number / cluster_size());
  return {outer.x * shape.x + inner.x, outer.y * shape.y + inner.y, outer.z * shape.z + inner.z};
}

KernelFault locate(isa::Fault fault, const isa::Warp& warp) {
  const Dim3 thread = warp.launch().block.unflatten(warp.index * isa::kWarpSize + fault.lane);
  return {std::move(fault), warp.block->index, thread, warp.next - 1};
}

std::string where(const isa::Instruction& instruction, const Kernel& kernel) {
  const binary::SourceLocation source = kernel.program.line(instruction).source;
  const std::string sass =
      fmt::format("{:#06x}: {}", kernel.program.offset(instruction), kernel.program.line(instruction).text);
  if (source.line == 0 || source.file >= kernel.source_files.size()) return sass;
  return fmt::format("{}:{}, {}", kernel.source_files[source.file], source.line, sass);
}

std::string describe(const KernelFault& fault, const Launch& launch) {
  std::string text = fmt::format("{} in kernel {}", headline(fault.fault.kind), launch.kernel().info.signature);
  if (!fault.fault.detail.empty()) text += ": " + fault.fault.detail;
  if (!fault.instruction) return text;
  text += fmt::format("\n  by thread {} of block {}\n  at {}", coordinates(fault.thread), coordinates(fault.block),
                      where(*fault.instruction, launch.kernel()));
  if (launch.program().line(*fault.instruction).source.line == 0)
    text += "\n  Compile with -lineinfo to see the source line.";
  return text;
}

}  // namespace warpgrind::exec
