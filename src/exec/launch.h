// One launch of a kernel: what all its blocks share.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dim3.h"
#include "exec/kernel.h"
#include "exec/launch_constants.h"
#include "gpu/occupancy.h"
#include "isa/fault.h"

namespace warpgrind::exec {

struct LaunchConfig {
  Dim3 grid, block;
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint32_t stack_limit_bytes = 1024;  // cudaLimitStackSize
  std::optional<int> preferred_carveout_percent;
  isa::DeviceAddr grid_workspace = 0;  // zeroed global memory for a cooperative launch's grid barrier
  std::optional<Dim3> cluster;         // which divides the grid
  std::uint64_t grid_id = 1;           // counts the context's launches
};

// What each block asks of an SM.
gpu::BlockResources block_resources(const gpu::GpuSpec& gpu, const binary::KernelInfo& kernel,
                                    const LaunchConfig& config);

// A fault, with the thread and the instruction that raised it.
struct KernelFault {
  isa::Fault fault;
  Dim3 block, thread;
  const isa::Instruction* instruction = nullptr;  // null if no one instruction did
};

class Launch {
 public:
  // The configuration must be within the card's limits. `parameters` is laid out as KernelInfo::parameters says.
  Launch(const gpu::GpuSpec& gpu, const Kernel& kernel, const LaunchConfig& config,
         std::span<const std::byte> parameters, const isa::AddressSpace& memory, isa::SystemCalls* system_calls);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  const gpu::GpuSpec& gpu() const { return gpu_; }
  const Kernel& kernel() const { return kernel_; }
  const isa::Program& program() const { return kernel_.program; }
  const LaunchConfig& config() const { return config_; }
  const gpu::Occupancy& occupancy() const { return occupancy_; }
  // The driver gives a thread at least 16, whatever the compiler asked for, and 32 if it may call the driver's own
  // functions (bench/probes/system_registers.cu). That is not known of older cards.
  std::uint32_t registers_per_thread() const {
    return std::max(kernel_.info.registers, gpu_.runs_stand_in_code() ? 0 : kernel_.info.calls_driver ? 32U : 16U);
  }
  std::span<const std::byte> parameters() const {
    return std::span(bank_zero_).subspan(kernel_.info.parameter_offset, kernel_.info.parameter_bytes);
  }
  const isa::LaunchState& state() const { return state_; }
  const isa::Row* launch_rows() const { return constants_->rows.data(); }
  const std::shared_ptr<const LaunchConstants>& constants() const { return constants_; }
  std::uint64_t block_count() const { return config_.grid.count(); }

  std::uint32_t cluster_size() const { return state_.cluster.count(); }
  // Drivers number the blocks cluster by cluster, and within a cluster by rank.
  Dim3 block_index(std::uint64_t number) const {
    return cluster_size() == 1 ? config_.grid.unflatten(number) : index_in_clusters(number);
  }

  // Any thread may ask the driver to stop, which then returns an Interrupted fault.
  void interrupt() { interrupted_ = true; }
  bool interrupted() const { return interrupted_.load(std::memory_order_relaxed); }
  // Drivers report progress here, and any thread may read it.
  void finish_blocks(std::uint64_t count) { finished_blocks_.fetch_add(count, std::memory_order_relaxed); }
  std::uint64_t finished_blocks() const { return finished_blocks_.load(std::memory_order_relaxed); }
  // The warp instructions of an untimed run.
  void add_steps(std::uint64_t count) { steps_.fetch_add(count, std::memory_order_relaxed); }
  std::uint64_t steps() const { return steps_.load(std::memory_order_relaxed); }

  // A launch that may be waiting for other work pauses when it seems to get nowhere: its driver calls `pause` while
  // none of its warps run. The fingerprint repeats if their state does.
  void allow_pauses(std::function<void(std::uint64_t fingerprint)> give_way) { give_way_ = std::move(give_way); }
  bool may_pause() const { return give_way_ != nullptr; }
  void pause(std::uint64_t fingerprint) {
    ++pause_count_;
    give_way_(fingerprint);
  }
  std::uint64_t pause_count() const { return pause_count_; }

 private:
  Dim3 index_in_clusters(std::uint64_t number) const;

  const gpu::GpuSpec& gpu_;
  const Kernel& kernel_;
  LaunchConfig config_;
  gpu::Occupancy occupancy_;
  std::vector<std::byte> bank_zero_;
  std::shared_ptr<const LaunchConstants> constants_;
  isa::LaunchState state_;
  std::function<void(std::uint64_t)> give_way_;
  std::uint64_t pause_count_ = 0;
  std::atomic<bool> interrupted_ = false;
  alignas(64) std::atomic<std::uint64_t> finished_blocks_ = 0;
  std::atomic<std::uint64_t> steps_ = 0;
};

// For a Fault that `step` threw.
KernelFault locate(isa::Fault fault, const isa::Warp& warp);
// "file.cu:12, 0x0040: LDG.E R0, [R2.64]"
std::string where(const isa::Instruction& instruction, const Kernel& kernel);
// Lines for the user: the kernel, the thread, the address, the source line and the SASS.
std::string describe(const KernelFault& fault, const Launch& launch);

}  // namespace warpgrind::exec
