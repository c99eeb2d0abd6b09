#include "exec/untimed_driver.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/rounding.h"
#include "base/thread_pool.h"
#include "exec/block.h"
#include "exec/float_environment.h"
#include "exec/pauses.h"

namespace warpgrind::exec {
namespace {

// Hands out blocks in order, and keeps the fault of the earliest one.
class BlockQueue {
 public:
  BlockQueue(const Launch& launch, std::uint64_t first, unsigned jobs)
      : end_(launch.block_count()),
        blocks_communicate_(exec::blocks_communicate(launch.program())),
        sms_(launch.gpu().sm_count),
        cluster_size_(launch.cluster_size()),
        hand_(cluster_size_ > 1 ? 1 : std::clamp<std::uint64_t>(end_ / (8 * sms_), 1, 32)),
        jobs_(jobs),
        next_(first) {}

  bool blocks_communicate() const { return blocks_communicate_; }
  bool is_shared() const { return jobs_ > 1; }
  bool has_more() const { return next_.load(std::memory_order_relaxed) < end_; }

  // A block's SM, and how many blocks that SM had before it. A large grid is dealt several blocks at a time, which is
  // quicker to count, and its last blocks singly, so that SMs differ by one block at most.
  std::pair<std::uint32_t, std::uint64_t> place(std::uint64_t block) const {
    const std::uint64_t hand = block < round_down(end_, sms_ * hand_) ? hand_ : 1;
    return {block / hand % sms_, block / (hand * sms_) * hand + block % hand};
  }

  // Empty when none are left. Batches start large, so that threads do not meet in the same pages of memory, and shrink
  // so that they end together. A block that waits for an earlier one must find it started, so such blocks go singly.
  std::pair<std::uint64_t, std::uint64_t> take_batch() {
    const std::uint64_t left = end_ - std::min(next_.load(std::memory_order_relaxed), end_);
    const std::uint64_t size =
        blocks_communicate_ ? cluster_size_ : round_up(left / (4 * jobs_) + 1, hand_ * cluster_size_);
    const std::uint64_t first = std::min(next_.fetch_add(size, std::memory_order_relaxed), end_);
    return {first, std::min(first + size, end_)};
  }

  // Earlier blocks go on if they cannot be waiting for this one, so the fault is the same on any number of threads.
  void fail(std::uint64_t block, KernelFault fault) {
    const std::lock_guard lock(mutex_);
    const bool stops_all = blocks_communicate_ || fault.fault.kind == isa::FaultKind::Interrupted;
    stopped_from_ = stops_all ? 0 : std::min(stopped_from_.load(), block);
    if (!fault_ || block < faulting_block_) {
      fault_ = std::move(fault);
      faulting_block_ = block;
    }
  }
  void stop() {
    const std::lock_guard lock(mutex_);
    stopped_from_ = 0;
  }
  bool has_stopped(std::uint64_t block) const { return block >= stopped_from_.load(std::memory_order_relaxed); }
  const std::optional<KernelFault>& fault() const { return fault_; }

 private:
  const std::uint64_t end_;
  const bool blocks_communicate_;
  const std::uint64_t sms_, cluster_size_, hand_, jobs_;
  std::atomic<std::uint64_t> stopped_from_ = ~std::uint64_t{0};
  std::mutex mutex_;
  std::optional<KernelFault> fault_;
  std::uint64_t faulting_block_ = 0;
  alignas(64) std::atomic<std::uint64_t> next_;
};

// One thread's clusters. It holds one at a time, as that is kindest to the host's caches, and takes on more only when
// those that it has seem to wait for blocks that have not started.
class ResidentBlocks {
 public:
  ResidentBlocks(Launch& launch, BlockQueue& queue, PauseBarrier& pauses, Worker& worker)
      : launch_(launch), queue_(queue), pauses_(pauses), worker_(worker) {}
  ResidentBlocks(const ResidentBlocks&) = delete;
  ResidentBlocks& operator=(const ResidentBlocks&) = delete;
  ~ResidentBlocks() {
    set_stuck(false);
    launch_.add_steps(worker_.clock());
  }

  void run() {
    constexpr int kPatience = 1 << 12, kPollingCost = 1 << 9;
    for (int patience = kPatience; (running_ > 0 || admit()) && !queue_.has_stopped(slots_[0].index);) {
      const std::size_t before = running_;
      bool polling = true;
      for (std::size_t i = 0; i < running_;) {
        polling &= run_round(slots_[i]);
        if (slots_[i].cluster->first_live_block()) {
          ++i;
        } else {
          retire(i);
        }
      }
      if (running_ < before || !queue_.blocks_communicate()) {
        patience = kPatience;
      } else if ((patience -= polling ? kPollingCost : 1) <= 0) {
        patience = kPatience;
        if (queue_.is_shared()) std::this_thread::yield();
        for (std::size_t more = running_; more > 0 && running_ < card_capacity() && admit();) --more;
      }
      if (launch_.may_pause()) pause_if_stuck(running_ != before, polling);
    }
  }

 private:
  struct Slot {
    std::unique_ptr<Cluster> cluster;
    std::uint64_t index = 0;  // of its first block
    std::uint32_t rounds = 0;
  };

  std::size_t card_capacity() const {
    return std::size_t{launch_.gpu().sm_count} * launch_.occupancy().blocks_per_sm / launch_.cluster_size();
  }

  void set_stuck(bool is_stuck) {
    if (std::exchange(is_stuck_, is_stuck) != is_stuck) pauses_.change_stuck(is_stuck ? 1 : -1);
  }

  void pause_if_stuck(bool blocks_changed, bool all_polled) {
    if (blocks_changed) stagnation_.restart(worker_.clock());
    stagnation_.add_round(worker_.clock(), all_polled);
    const std::uint64_t warps = running_ * launch_.cluster_size() * launch_.occupancy().warps_per_block;
    set_stuck(running_ > 0 && stagnation_.is_long(launch_.pause_count() > 0, warps));
    if (!pauses_.is_due()) return;
    // The blocks may be waiting for one that this thread has yet to take on.
    std::uint64_t fingerprint = queue_.has_more() && running_ < card_capacity() ? worker_.clock() : 0;
    for (const Slot& slot : std::span(slots_).first(running_)) {
      for (const std::unique_ptr<Block>& block : slot.cluster->blocks()) fingerprint += block->fingerprint();
    }
    pauses_.pause(fingerprint);
    is_stuck_ = false;
    stagnation_.restart(worker_.clock());
  }

  bool admit() {
    constexpr std::uint64_t kBlocksInAReport = 16;
    if (batch_.first == batch_.second || finished_ >= kBlocksInAReport)
      launch_.finish_blocks(std::exchange(finished_, 0));
    if (batch_.first == batch_.second) {
      batch_ = queue_.take_batch();
      if (batch_.first == batch_.second) return false;
    }
    if (running_ == slots_.size()) slots_.push_back({std::make_unique<Cluster>(launch_)});
    Slot& slot = slots_[running_++];
    slot.index = batch_.first;
    slot.rounds = 0;
    const gpu::Occupancy& occupancy = launch_.occupancy();
    for (const std::unique_ptr<Block>& block : slot.cluster->blocks()) {
      const auto [sm, earlier] = queue_.place(batch_.first);
      const std::uint32_t first_slot = earlier % std::max(occupancy.blocks_per_sm, 1U) * occupancy.warps_per_block;
      block->start(batch_.first++, sm, first_slot, &worker_.clock());
      worker_.start_block(block->state());
    }
    return true;
  }

  void retire(std::size_t position) {
    std::rotate(&slots_[position], &slots_[position] + 1, slots_.data() + running_--);
    finished_ += launch_.cluster_size();
  }

  // Gives each warp that can go on a turn. False after a fault.
  bool take_turns(Block& block, std::uint64_t index, Round& round) {
    try {
      if (worker_.take_turns(block.warps(), round)) return true;
      queue_.fail(index, block.interruption());
    } catch (isa::Fault& fault) {
      queue_.fail(index, locate(std::move(fault), *round.latest));
    }
    return false;
  }

  // Waits for mbarriers time out when nothing else can happen, and now and then. Returns whether any wait has ended.
  static bool end_waits(Slot& slot, bool is_idle) {
    constexpr std::uint32_t kLongestWait = 256;
    if (isa::open_cluster_barrier(slot.cluster->state())) return true;
    if (!is_idle && ++slot.rounds % kLongestWait) return false;
    bool any = false;
    for (const std::unique_ptr<Block>& block : slot.cluster->blocks()) {
      for (isa::Warp& warp : block->warps()) {
        if (warp.status != isa::WarpStatus::Waiting || !isa::may_time_out(warp)) continue;
        warp.status = isa::WarpStatus::Ready;
        any = true;
      }
    }
    return any;
  }

  // Returns whether all warps that ran were polling.
  bool run_round(Slot& slot) {
    Round round;
    for (const std::unique_ptr<Block>& block : slot.cluster->blocks()) {
      if (!take_turns(*block, slot.index, round)) return false;
    }
    if (round.has_waiters) round.ran |= end_waits(slot, !round.ran);
    if (!round.ran) queue_.fail(slot.index, slot.cluster->first_live_block()->deadlock());
    if (launch_.interrupted()) {
      const Block* live = slot.cluster->first_live_block();
      queue_.fail(live ? slot.index : launch_.block_count(),
                  live ? live->interruption() : KernelFault{{isa::FaultKind::Interrupted}});
    }
    return round.polling;
  }

  Launch& launch_;
  BlockQueue& queue_;
  PauseBarrier& pauses_;
  Worker& worker_;
  Stagnation stagnation_;
  bool is_stuck_ = false;
  std::vector<Slot> slots_;  // the running ones first, oldest first
  std::size_t running_ = 0;
  std::pair<std::uint64_t, std::uint64_t> batch_;
  std::uint64_t finished_ = 0;
};

}  // namespace

bool blocks_communicate(const isa::Program& program) {
  return std::ranges::any_of(program.instructions, [](const isa::Instruction& in) { return in.memory.coherent; });
}

// A kernel may wait for another host thread with a time limit. Its sleeps must not outrun that thread, so each counts
// for about as long as the host takes over one poll.
SleepClock::SleepClock(const Launch& launch)
    : clock_khz_(launch.gpu().clock_khz), longest_nanoseconds_(blocks_communicate(launch.program()) ? 128 : 1 << 20) {}

std::uint64_t SleepClock::cycles(std::uint32_t nanoseconds) const {
  return divide_up(std::uint64_t{std::min(nanoseconds, longest_nanoseconds_)} * clock_khz_, 1'000'000);
}

std::optional<KernelFault> run_untimed(Launch& launch, unsigned jobs, std::uint64_t first_block,
                                       const std::function<void(const RunWorker&)>& with_worker) {
  if (first_block >= launch.block_count()) return std::nullopt;
  jobs = std::clamp<std::uint64_t>(jobs, 1, (launch.block_count() - first_block) / launch.cluster_size());
  BlockQueue queue(launch, first_block, jobs);
  PauseBarrier pauses(launch, jobs);
  std::vector<std::exception_ptr> errors(jobs);
  const auto work = [&](unsigned job) {
    try {
      const auto run = [&](Worker& worker) { ResidentBlocks(launch, queue, pauses, worker).run(); };
      with_worker(std::ref(run));
    } catch (...) {
      errors[job] = std::current_exception();
      queue.stop();
    }
    pauses.leave();
  };
  {
    const DefaultFloatEnvironment environment;
    TaskGroup others;
    for (unsigned job = 1; job < jobs; ++job) others.start([&, job] { work(job); });
    work(0);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return queue.fault();
}

}  // namespace warpgrind::exec
