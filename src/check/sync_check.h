// Checks that one block's threads meet where they say that they do: at barriers, and in *_sync calls.
#pragma once

#include <array>
#include <vector>

#include "check/launch_findings.h"
#include "check/roles.h"

namespace warpgrind::check {

class SyncCheck {
 public:
  SyncCheck(const KernelRoles& kernel, LaunchFindings& findings, u32 warps)
      : kernel_(kernel), findings_(findings), warps_(warps) {}
  void start();

  // These come before the instruction executes, in `lanes`.
  void barrier(const isa::Warp& warp, const isa::Instruction& in, LaneMask lanes);
  // `masks` holds what each lane passed.
  void sync_call(const isa::Warp& warp, const isa::Instruction& in, LaneMask lanes, const isa::Row& masks);
  void join(const isa::Warp& warp, const isa::Instruction& in, LaneMask lanes);
  void store(const isa::Warp& warp, const isa::Instruction& in, LaneMask lanes);
  void exit(const isa::Warp& warp, const isa::Instruction& in, LaneMask lanes);

  // After a step that may have changed which lanes run.
  void regrouped(const isa::Warp& warp);
  void barrier_opened();

 private:
  struct Warp {
    LaneMask apart = 0;               // lanes that stored while others were elsewhere, and have not rejoined them
    LaneMask joined = 0, behind = 0;  // those that came to a join, and those that it still lacked
    const isa::Instruction* latest_call = nullptr;
    std::array<u32, isa::kWarpSize> exits{};  // by lane: the instruction
  };
  struct FirstStore {
    u64 phase;
    u32 thread;
  };

  void report_absent_lanes(const Site& site, LaneMask mask, LaneMask absent);
  Finding* add_barrier_finding(const Site& site, u32 threads, std::string summary, const Site* other = nullptr);

  const KernelRoles& kernel_;
  LaunchFindings& findings_;
  std::vector<Warp> warps_;
  std::optional<Site> waiting_, passed_;  // the first thread at the block's open barrier, and at the one before
  u64 phase_ = 0, first_phase_ = 0;       // barriers passed, counted on from one block to the next
  std::vector<FirstStore> stores_;        // by instruction
};

}  // namespace warpgrind::check
