#include "count/run_counter.h"

#include <algorithm>
#include <utility>

#include "base/rounding.h"

namespace warpgrind::count {

RunCounter::RunCounter(const exec::Launch& launch)
    : Counter(launch), instructions_(launch.program().instructions), pattern_costs_(instructions_.size()) {}

void RunCounter::on_pattern(const isa::Instruction& instruction, const isa::Access& access) {
  const auto [first, end] = traces_by_repeat_.equal_range(&instruction);
  for (Sheet& sheet : sheets_) {
    if (sheet.sums.empty()) continue;
    if (first != end) transfer_traces(sheet);
    Sums& sums = sheet.sums[instruction.index];
    sums.add(repeated_cost(instruction), std::exchange(sums.repeats, 0));
  }
  for (auto holder = first; holder != end; ++holder) settle(traces_[holder->second]);
  const isa::MemoryUse& use = instruction.memory;
  pattern_costs_[instruction.index] =
      use.space == isa::Space::Global ? global_cost(access, use) : shared_cost(access, use);
}

void RunCounter::reassign(Sheet& sheet, std::uint32_t subpartition) {
  transfer(sheet);
  sheet.subpartition = subpartition;
  sheet.turns = 0;
  prefetch_tallies(subpartition);
  sheet.sums.resize(instructions_.size());
  sheet.begun.resize(divide_up(instructions_.size(), kChunk));
}

void RunCounter::transfer(Sheet& sheet) {
  transfer_traces(sheet);
  std::size_t done = 0;
  for (auto at = sheet.begun.begin(); (at = std::find(at, sheet.begun.end(), Begun::Yes)) != sheet.begun.end();) {
    *at = Begun::No;
    const std::size_t first = (at - sheet.begun.begin()) * kChunk;
    if (done < first + kChunk) done = transfer_from(sheet, std::max(done, first));
  }
}

// Goes on to the end of that chunk, and then of the runs under way. Returns where it stopped.
std::size_t RunCounter::transfer_from(Sheet& sheet, std::size_t first) {
  select(sheet.subpartition);
  const std::size_t chunk_end = round_up(first + 1, kChunk);
  const std::size_t size = instructions_.size();
  Sums* const all_sums = sheet.sums.data();
  const isa::Instruction* const instructions = instructions_.data();
  const Tables tables = this->tables();
  std::uint64_t runs = 0;  // under way
  std::size_t index = first;
  for (; index < size && (runs || index < chunk_end); ++index) {
    Sums sums = std::exchange(all_sums[index], {});
    if ((runs += sums.runs) == 0) continue;
    const std::uint32_t issues = runs, threads = runs >> 32;
    const isa::Instruction& instruction = instructions[index];
    const Tallies tallies = tables.of(instruction);
    tallies.add_issues(issues, threads, threads - sums.threads_off, issues - sums.issues_off);
    add_products(tallies, instruction, issues - sums.issues_off);
    if (instruction.uneventful) continue;
    sums.add(repeated_cost(instruction), sums.repeats);
    add_accesses(tallies, instruction.memory.space, issues - sums.issues_off, sums.actual, sums.ideal, sums.in_l1);
    if (is_jump(instruction)) tallies.add(&Tally::branch_targets, issues);
    if (instruction.flow != isa::Flow::Next) runs = 0;
  }
  return index;
}

LaunchCounts RunCounter::take() {
  for (Sheet& sheet : sheets_) transfer(sheet);
  for (KnownTrace& known : traces_) settle(known);
  return Counter::take();
}

}  // namespace warpgrind::count
