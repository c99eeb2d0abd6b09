// Counts the steps that one host thread executes.
#pragma once

#include <cstdint>
#include <vector>

#include "count/launch_counts.h"
#include "count/remembered_costs.h"
#include "exec/launch.h"

namespace warpgrind::count {

class Counter {
 public:
  explicit Counter(const exec::Launch& launch);

  // Counts the launch of a block and its warps.
  void on_block(const isa::BlockState& block);
  // Says whose steps follow.
  void on_warp(const isa::Warp& warp) { select(subpartition_of(warp)); }

  template <class Simd = isa::Portable>
  void on_step(const isa::Step& step, const isa::Effects& effects) {
    const isa::Instruction& instruction = step.instruction;
    const Tallies tallies = tallies_of(instruction);
    tallies.add_issues(1, std::popcount(step.active), std::popcount(step.executed), step.executed != 0);
    if (is_jump(instruction)) tallies.add(&Tally::branch_targets, 1);
    if (!step.executed) return;
    add_products(tallies, instruction, 1);
    if (RememberedCosts::has_one_space(instruction.memory)) {
      const AccessCost cost = costs_.of<Simd>(instruction, effects);
      add_accesses(tallies, instruction.memory.space, 1, cost.actual, cost.ideal, cost.in_l1);
    } else if (is_irregular(instruction, effects)) {
      on_irregular(instruction, effects);
    }
  }

  // The shared-memory wavefronts of the last step that accessed shared memory.
  std::uint32_t last_shared_wavefronts() const { return last_shared_wavefronts_; }

  LaunchCounts take() { return std::move(counts_); }

 protected:
  // The two places where a step is counted.
  struct Tallies {
    Tally& instruction;
    UnitCounts::Cell unit;

    void add(TallyField field, std::uint64_t amount) const {
      instruction.*field += amount;
      unit[field] += amount;
    }
    void add_issues(std::uint64_t issues, std::uint64_t threads, std::uint64_t threads_on,
                    std::uint64_t issues_on) const {
      add(&Tally::instructions, issues);
      add(&Tally::threads, threads);
      add(&Tally::threads_on, threads_on);
      add(&Tally::instructions_on, issues_on);
    }
  };

  static bool is_jump(const isa::Instruction& instruction) {
    return instruction.flow == isa::Flow::Branch || instruction.flow == isa::Flow::Call;
  }
  static bool holds_lanes(const isa::Instruction& instruction, const isa::Effects& effects) {
    return instruction.src_predicate[0].index < isa::Predicate::kTrue && effects.held &&
           (instruction.flow == isa::Flow::Branch || instruction.flow == isa::Flow::Exit);
  }
  // A jump whose lanes parted or were held, or an access that may reach several spaces. Some lane must have executed
  // it.
  static bool is_irregular(const isa::Instruction& instruction, const isa::Effects& effects) {
    if (holds_lanes(instruction, effects)) return true;
    if (is_jump(instruction)) return effects.diverged || effects.ends_repeats;
    return instruction.memory.space == isa::Space::Generic || instruction.memory.space == isa::Space::GlobalToShared;
  }
  void on_irregular(const isa::Instruction& instruction, const isa::Effects& effects);

  // Warp slot s is on sub-partition s modulo their number.
  std::uint32_t subpartition_of(const isa::Warp& warp) const {
    if (subpartitions_ == 4) [[likely]] {
      return warp.block->sm * 4 + warp.slot % 4;
    }
    return warp.block->sm * subpartitions_ + remainder_of(warp.slot);
  }
  [[gnu::noinline]] std::uint32_t remainder_of(std::uint32_t slot) const { return slot % subpartitions_; }
  void select(std::uint32_t subpartition) { row_ = counts_.by_subpartition.row(selected_ = subpartition); }
  // Asks the host for what `select` and a step will add to.
  void prefetch_tallies(std::uint32_t subpartition);
  struct Tables {
    Tally* by_instruction;
    UnitCounts::Row unit;

    Tallies of(const isa::Instruction& in) const { return {by_instruction[in.index], unit.cell(in.kind)}; }
  };
  Tables tables() { return {counts_.by_instruction.data(), row_}; }
  std::size_t unit_width() const { return counts_.by_subpartition.width(); }
  Tallies tallies_of(const isa::Instruction& instruction) { return tables().of(instruction); }

  // The last three are sums of AccessCost's fields.
  void add_accesses(Tallies tallies, isa::Space space, std::uint64_t requests, std::uint64_t actual,
                    std::uint64_t ideal, std::uint64_t in_l1) {
    if (space == isa::Space::Global) {
      tallies.add(&Tally::global_requests, requests);
      tallies.add(&Tally::global_sectors, actual);
      tallies.add(&Tally::global_sectors_ideal, ideal);
      tallies.add(&Tally::l1_global_sectors, in_l1);
    } else if (space == isa::Space::Shared) {
      tallies.add(&Tally::shared_requests, requests);
      tallies.add(&Tally::shared_wavefronts, actual);
      tallies.add(&Tally::shared_wavefronts_ideal, ideal);
      tallies.add(&Tally::l1_shared_wavefronts_ideal, in_l1);
      last_shared_wavefronts_ = actual;
    } else if (space == isa::Space::Local) {
      tallies.add(&Tally::local_requests, in_l1);
      tallies.add(&Tally::local_sectors, actual);
    }
  }

  void add_products(Tallies tallies, const isa::Instruction& instruction, std::uint64_t issues) const {
    if (instruction.facts.op != isa::Op::WarpgroupProduct) return;
    const std::uint64_t wavefronts = issues * instruction.facts.product.wavefronts_of(selected_);
    tallies.add(&Tally::shared_wavefronts, wavefronts);
    tallies.add(&Tally::shared_wavefronts_ideal, wavefronts);
    tallies.add(&Tally::l1_shared_wavefronts_ideal, wavefronts);
  }

  RememberedCosts costs_;
  std::uint32_t last_shared_wavefronts_ = 0;

 private:
  LaunchCounts counts_;
  UnitCounts::Row row_;
  std::uint32_t subpartitions_, selected_ = 0;
};

}  // namespace warpgrind::count
