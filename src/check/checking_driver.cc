#include "check/checking_driver.h"

#include <fmt/core.h>

#include <chrono>
#include <unordered_map>

#include "base/rounding.h"
#include "check/fault_finding.h"
#include "check/mbarrier_waits.h"
#include "check/private_check.h"
#include "check/shared_check.h"
#include "check/sync_check.h"
#include "exec/untimed_driver.h"
#include "isa/addressing.h"
#include "isa/families/bulk_copy.h"

namespace warpgrind::check {
namespace {

using isa::each_lane;
using isa::Flow;
using isa::Instruction;
using isa::Space;

struct LaunchChecks {
  const exec::Launch& launch;
  const KernelRoles& kernel;
  const std::function<void()>& let_others_run;
  LaunchFindings findings;
  GlobalCheck global;
  LaunchOrder order;

  u32 warps() const { return divide_up(launch.config().block.count(), isa::kWarpSize); }
};

struct BlockChecks {
  explicit BlockChecks(LaunchChecks& all)
      : order(all.order, all.warps()),
        shared(all.launch, all.kernel, all.findings),
        sync(all.kernel, all.findings, all.warps()),
        undefined(all.warps()) {}

  BlockOrder order;
  SharedCheck shared;
  SyncCheck sync;
  MbarrierWaits waits;
  std::vector<UndefinedValues> undefined;  // by warp
};

// Hands each step to the checks that it concerns.
class StepChecker {
 public:
  explicit StepChecker(LaunchChecks& all) : all_(all), roles_(all.kernel.roles.data()) {}

  void start_block(const isa::BlockState& state) {
    BlockChecks& block = blocks_.try_emplace(&state, all_).first->second;
    const Dim3 grid = all_.launch.config().grid;
    block.order.start((u64{state.index.z} * grid.y + state.index.y) * grid.x + state.index.x);
    block.shared.start();
    block.sync.start();
    block.waits.progress();
    for (UndefinedValues& values : block.undefined) values.clear();
    state_ = nullptr;
    turns_ = 0;
  }

  void on_warp(const isa::Warp& warp) {
    if (++turns_ % kTurnsBetweenLooks == 0) pause_if_due();
    if (warp.block != state_) {
      state_ = warp.block;
      block_ = &blocks_.at(state_);
      all_.global.switch_block();
    }
    warp_ = &warp;
    undefined_ = &block_->undefined[warp.index];
  }

  void before_step() {
    const Instruction& in = *warp_->next;
    const Role& role = roles_[in.index];
    if (undefined_->any()) [[unlikely]] {
      undefined_->step(*warp_, in, role, all_.findings);
    }
    if (!role.is_quiet) before(in, role, warp_->active & warp_->test(in.guard));
  }

  template <class Simd>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    const Role& role = roles_[step.instruction.index];
    if (!role.is_quiet && step.executed) after(step.instruction, role, effects);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr u64 kTurnsBetweenLooks = 64;
  static constexpr std::chrono::milliseconds kTimeBetweenPauses{10};

  [[gnu::noinline]] void pause_if_due() {
    if (turns_ != kTurnsBetweenLooks) {
      if (Clock::now() < next_pause_) return;
      all_.let_others_run();
      all_.global.resume();
    }
    next_pause_ = Clock::now() + kTimeBetweenPauses;
  }

  WarpAccess access(const Instruction& in, const Role& role) {
    const bool writes =
        in.memory.space != Space::Local && (role.action == Action::Store || role.action == Action::Atomic);
    const bool follows_fence = writes && block_->order.take_fresh_fence(warp_->index);
    const Instruction* caller = all_.findings.caller_of(warp_->index * isa::kWarpSize + isa::first_lane(warp_->active));
    return {*warp_, in, role, block_->order, *undefined_, caller, follows_fence};
  }

  void check_memory(const Instruction& in, const Role& role, const isa::Effects& effects) {
    const WarpAccess seen = access(in, role);
    const auto reaches = [&](Space space) { return in.memory.space == space || in.memory.space == Space::Generic; };
    if (reaches(Space::Global)) all_.global.check(seen, effects.global);
    if (reaches(Space::Shared)) block_->shared.check(seen, effects.shared);
    if (reaches(Space::Local)) check_local(seen, effects.local, all_.findings);
  }

  // As if the thread that starts it loaded and stored each unit at once, and then arrived at the copy's barrier.
  void check_bulk_copy(const Instruction& in) {
    static constexpr Role kLoad{.action = Action::Load}, kStore{.action = Action::Store};
    const isa::BulkCopy copy = isa::bulk_copy_of(*warp_, in);
    Instruction unit = in;
    unit.memory.bytes = kBulkUnitBytes;
    const WarpAccess load{*warp_, unit, kLoad, block_->order, *undefined_},
        store{*warp_, unit, kStore, block_->order, *undefined_};
    isa::Access global{isa::lane_bit(isa::first_lane(warp_->active)), isa::Access::Shape::Broadcast, kBulkUnitBytes};
    isa::Access shared = global;
    for (u32 offset = 0; offset < copy.bytes; offset += kBulkUnitBytes) {
      global.base = copy.global + offset;
      shared.base = copy.shared + offset;
      if (copy.to_shared) {
        block_->shared.check(store, shared, all_.global.check(load, global));
      } else {
        block_->shared.check(load, shared);
        all_.global.check(store, global);
      }
    }
    if (copy.to_shared) block_->order.release_shared(warp_->index, copy.barrier, false);
  }

  void sync_lanes(LaneMask lanes, const isa::Row& masks) {
    while (lanes) {
      const LaneMask mask = masks[isa::first_lane(lanes)] | (lanes & (0 - lanes));
      block_->order.sync_lanes(warp_->index, mask & warp_->convergence.live, warp_->convergence.live);
      lanes &= ~mask;
    }
  }

  void sync_call(const Instruction& in, const Role& role, LaneMask lanes) {
    static constexpr isa::Row kFullMasks = isa::splat(isa::kAllLanes);
    const std::optional<u32> number = role.sync_call ? role.sync_call->mask_register : std::nullopt;
    const bool is_in_register = number && *number < all_.launch.program().warp_rows;
    const isa::Row& masks = role.action == Action::WarpSync ? *warp_->rows(in.src[0])
                            : is_in_register                ? warp_->reg(*number)
                                                            : kFullMasks;
    if (role.sync_call) block_->sync.sync_call(*warp_, in, lanes, masks);
    sync_lanes(lanes, masks);
  }

  void shuffle(const Instruction& in, LaneMask lanes) {
    if (lanes == isa::kAllLanes) return;
    const isa::Row sources = shuffle_sources(*warp_, in);
    LaneMask misled = 0;
    for (const u32 lane : each_lane(lanes)) misled |= (~lanes >> sources[lane] & 1) << lane;
    if (!misled) return;
    const u32 lane = isa::first_lane(misled);
    if (Finding* finding = all_.findings.suspect(Kind::SyncMask, Site::of(*warp_, in, lane), std::popcount(misled))) {
      finding->summary = fmt::format("lane {} shuffles from lane {}, which does not take part", lane, sources[lane]);
      finding->at.action = "call";
      finding->cause =
          "lanes past the end of the data have returned, or the block does not fill its last warp; keep "
          "them, with a neutral value";
    }
    undefined_->load(in, 0, {misled, in.index});
  }

  [[gnu::noinline]] void before(const Instruction& in, const Role& role, LaneMask lanes) {
    if (!lanes) return;
    const bool is_matrix = role.action == Action::Matrix || in.memory.op == isa::MemoryOp::MatrixLoad ||
                           in.memory.op == isa::MemoryOp::MatrixStore;
    if (role.action == Action::Call) all_.findings.note_call(*warp_, in, lanes);
    if (role.action == Action::BlockBarrier) return block_->sync.barrier(*warp_, in, lanes);
    if (role.sync_call || role.action == Action::WarpSync || is_matrix) sync_call(in, role, lanes);
    if (role.action == Action::Join) block_->sync.join(*warp_, in, lanes);
    if (role.action == Action::Shuffle) shuffle(in, lanes);
    if (in.flow == Flow::Exit) block_->sync.exit(*warp_, in, lanes & warp_->test(in.src_predicate[0]));
    if (in.memory.op == isa::MemoryOp::Store && role.action == Action::Store) {
      isa::compute_accesses(*warp_, in, lanes, stored_);
      if (in.memory.space != Space::Local) block_->sync.store(*warp_, in, lanes);
      check_memory(in, role, stored_);
    }
  }

  void watch_waits(const Instruction& in, const Role& role, const isa::Effects& effects) {
    const bool loads_shared = role.action == Action::Load && in.memory.space == Space::Shared;
    if (role.action == Action::MbarrierWait || (loads_shared && block_->shared.is_phase_word(effects.shared))) {
      block_->waits.poll(all_.launch.kernel(), *warp_, in, effects.shared.lanes);
    } else if (in.flow == Flow::Barrier || in.flow == Flow::Exit ||
               (in.memory.space != Space::None && in.memory.space != Space::Local &&
                in.memory.space != Space::Constant)) {
      block_->waits.progress();
    }
  }

  [[gnu::noinline]] void after(const Instruction& in, const Role& role, const isa::Effects& effects) {
    const u32 warp = warp_->index;
    watch_waits(in, role, effects);
    switch (role.action) {
      case Action::Store:
        if (in.memory.op == isa::MemoryOp::Store) return;
        [[fallthrough]];
      case Action::Load:
      case Action::Atomic:
        check_memory(in, role, effects);
        if (in.memory.op == isa::MemoryOp::MatrixLoad || in.memory.op == isa::MemoryOp::MatrixStore) {
          block_->order.sync_lanes(warp, isa::kAllLanes, isa::kAllLanes);
        }
        return;
      case Action::ConstantLoad: return check_constant(access(in, role), effects.constant, all_.findings);
      case Action::AsyncCopy: {
        const WarpAccess seen = access(in, role);
        return block_->shared.check(seen, effects.shared, all_.global.check(seen, effects.global));
      }
      case Action::BulkCopy: return check_bulk_copy(in);
      case Action::CommitCopies: return block_->shared.commit_copies(warp);
      case Action::AwaitCopies: return block_->shared.await_copies(warp, in.offset, block_->order.now());
      case Action::MbarrierInit:
      case Action::MbarrierArrive:
      case Action::MbarrierArriveAfterCopies:
      case Action::MbarrierWait: return block_->shared.use_mbarrier(access(in, role), effects.shared);
      case Action::Fence: return block_->order.fence(warp, in.memory.coherent);
      case Action::BlockBarrier:
        if (warp_->convergence.barrier.expected) block_->order.arrive(warp, warp_->convergence.barrier.id);
        break;
      default: break;
    }
    if (in.flow == Flow::Next || in.flow == Flow::Branch || in.flow == Flow::Call) return;
    block_->sync.regrouped(*warp_);
    if (effects.released_warps && (in.flow != Flow::Sleep || !in.mode)) open_barriers(effects.released_warps);
  }

  void open_barriers(u32 released) {
    const auto request_of = [&](u32 warp) { return state_->warps[warp].convergence.barrier; };
    while (released) {
      const isa::BarrierRequest request = request_of(std::countr_zero(released));
      u32 together = 0;
      for (const u32 warp : each_lane(released)) together |= u32{request_of(warp).id == request.id} << warp;
      released &= ~together;
      if (request.expected) {
        block_->order.leave(together, request.id);
        continue;
      }
      block_->order.sync_block();
      block_->shared.sync_block();
      block_->sync.barrier_opened();
    }
  }

  LaunchChecks& all_;
  const Role* roles_;
  std::unordered_map<const isa::BlockState*, BlockChecks> blocks_;
  const isa::BlockState* state_ = nullptr;
  BlockChecks* block_ = nullptr;
  const isa::Warp* warp_ = nullptr;
  UndefinedValues* undefined_ = nullptr;
  isa::Effects stored_;
  u64 turns_ = 0;  // since a block last started
  Clock::time_point next_pause_;
};

struct CheckingWorker final : exec::ObservingWorker<StepChecker> {
  using ObservingWorker::ObservingWorker;
  void start_block(const isa::BlockState& state) override { observer.start_block(state); }
};

}  // namespace

CheckedLaunch run_checking(exec::Launch& launch, const KernelRoles& roles, Allocations& allocations,
                           const HeapBlocks& heap, const std::function<void()>& let_others_run) {
  LaunchChecks all{launch, roles, let_others_run, LaunchFindings(launch),
                   GlobalCheck(allocations, heap, roles, all.findings)};
  std::optional<exec::KernelFault> fault = exec::run_untimed(launch, 1, 0, [&](const exec::RunWorker& run) {
    CheckingWorker worker(launch, all);
    run(worker);
  });
  if (fault) add_fault(*fault, launch, all.global, all.findings);
  std::vector<Finding> findings = all.findings.take();
  for (Finding& finding : findings) {
    const exec::Allocation* holder = finding.address ? allocations.memory().containing(*finding.address) : nullptr;
    if (holder && !finding.region) finding.region = allocations.region_of(*holder);
  }
  return {std::move(findings), std::move(fault)};
}

}  // namespace warpgrind::check
