#include "count/counter.h"

#include "base/prefetch.h"

namespace warpgrind::count {

Counter::Counter(const exec::Launch& launch) : costs_(launch.program()), subpartitions_(launch.gpu().sm.subpartitions) {
  counts_.by_instruction.resize(launch.program().instructions.size());
  counts_.warps_launched.resize(std::size_t{launch.gpu().sm_count} * subpartitions_);
  counts_.by_subpartition = UnitCounts(launch.program().kinds, counts_.warps_launched.size());
  counts_.blocks_launched.resize(launch.gpu().sm_count);
}

void Counter::on_block(const isa::BlockState& block) {
  ++counts_.blocks_launched[block.sm];
  for (const isa::Warp& warp : block.warps) ++counts_.warps_launched[subpartition_of(warp)];
}

void Counter::prefetch_tallies(std::uint32_t subpartition) {
  prefetch(counts_.by_subpartition.row(subpartition).counts, counts_.by_subpartition.width());
}

void Counter::on_irregular(const isa::Instruction& instruction, const isa::Effects& effects) {
  using isa::Space;
  const Tallies tallies = tallies_of(instruction);
  const isa::MemoryUse& use = instruction.memory;
  const auto add = [&](Space space, AccessCost cost) {
    add_accesses(tallies, space, 1, cost.actual, cost.ideal, cost.in_l1);
  };
  if (holds_lanes(instruction, effects)) tallies.add(&Tally::threads_held, std::popcount(effects.held));
  if (use.space == Space::Generic) {
    if (effects.global.lanes) add(Space::Global, global_cost(effects.global, use));
    if (effects.shared.lanes) add(Space::Shared, shared_cost(effects.shared, use));
    if (effects.local.lanes) add(Space::Local, local_cost(effects.local, use));
  } else if (use.space == Space::GlobalToShared) {
    const bool can_ignore_source = instruction.src_predicate[0].index != isa::Predicate::kTrue;
    const CopyCost cost = copy_cost(effects.global, effects.shared, use, can_ignore_source);
    if (effects.global.lanes) add(Space::Global, cost.global);
    add(Space::Shared, cost.shared);
  } else if (is_jump(instruction) && effects.diverged) {
    tallies.add(&Tally::divergent, 1);
  } else if (is_jump(instruction) && effects.ends_repeats) {
    // An indirect jump to n places counts as n - 1 divergent ones, and no uniform one.
    tallies.add(&Tally::branch_targets, -1);
  }
}

}  // namespace warpgrind::count
