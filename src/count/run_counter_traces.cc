// A trace counts only how often it takes each exit. A sub-partition gets that through a short list of terms, and the
// instructions get the sum over all sub-partitions, at the end or when a cost changes.
#include <algorithm>
#include <utility>

#include "count/run_counter.h"

namespace warpgrind::count {

using exec::Trace;

void RunCounter::list(Sheet& sheet, const Trace& trace) {
  if (trace.number >= sheet.storage.size()) {
    sheet.storage.resize(trace.number + 1);
    sheet.counters_by_trace.resize(trace.number + 1);
  }
  sheet.storage[trace.number].resize(trace.counter_count());
  sheet.counters_by_trace[trace.number] = sheet.storage[trace.number].data();
  sheet.traces.push_back(&trace);

  if (trace.number >= traces_.size()) traces_.resize(trace.number + 1);
  KnownTrace& known = traces_[trace.number];
  if (std::exchange(known.trace, &trace)) return;
  known.terms.resize(trace.exits.size());
  known.passes.resize(trace.exits.size());
  for (const Trace::Event& event : trace.events) {
    if (event.pattern) traces_by_repeat_.emplace(event.instruction, trace.number);
  }
}

// As if each guard that varies had held in all lanes.
void RunCounter::add_passes(const Trace& trace, std::size_t exit, Sum sum,
                            const std::function<Tallies(const isa::Instruction&)>& to) {
  auto event = trace.events.begin();
  for (const isa::Instruction* instruction : std::span(trace.path).first(trace.exits[exit].steps)) {
    const Trace::Event own = instruction->uneventful ? Trace::Event{} : *event++;
    const Sum on = own.guard == Trace::kFails ? Sum{} : sum;
    const Tallies tallies = to(*instruction);
    tallies.add_issues(sum.times, sum.threads, on.threads, on.times);
    if (is_jump(*instruction)) tallies.add(&Tally::branch_targets, sum.times);
    if (!own.pattern) continue;
    const AccessCost cost = repeated_cost(*instruction);
    add_accesses(tallies, instruction->memory.space, sum.times, sum.times * cost.actual, sum.times * cost.ideal,
                 sum.times * cost.in_l1);
  }
}

std::vector<RunCounter::Term> RunCounter::terms_of(const Trace& trace, std::size_t exit) {
  std::vector<std::uint64_t> columns(unit_width());
  const UnitCounts::Row row{columns.data(), tables().unit.layouts};
  Tally unused;
  add_passes(trace, exit, {1, std::uint64_t{1} << 32},
             [&](const isa::Instruction& instruction) { return Tallies{unused, row.cell(instruction.kind)}; });
  std::vector<Term> terms;
  for (std::uint32_t column = 0; column < columns.size(); ++column) {
    if (const std::uint64_t both = columns[column])
      terms.push_back({column, static_cast<std::uint32_t>(both), static_cast<std::uint32_t>(both >> 32)});
  }
  return terms;
}

void RunCounter::transfer_traces(Sheet& sheet) {
  if (sheet.traces.empty()) return;
  select(sheet.subpartition);
  std::uint64_t* const columns = tables().unit.counts;
  for (const Trace* trace : sheet.traces) {
    KnownTrace& known = traces_[trace->number];
    const std::span<Trace::Counter> counters = sheet.storage[trace->number];
    for (std::size_t exit = 0; exit < known.passes.size(); ++exit) {
      const std::uint64_t times = counters[exit].times, threads = counters[exit].threads;
      if (times == 0 || trace->exits[exit].steps == 0) continue;
      known.passes[exit] = {known.passes[exit].times + times, known.passes[exit].threads + threads};
      if (known.terms[exit].empty()) known.terms[exit] = terms_of(*trace, exit);
      for (const Term& term : known.terms[exit])
        columns[term.column] += times * term.per_pass + threads * term.per_thread;
    }
    if (trace->varying_guards) transfer_guards(*trace, counters);
    std::ranges::fill(counters, Trace::Counter{});
    sheet.counters_by_trace[trace->number] = nullptr;
  }
  sheet.traces.clear();
}

void RunCounter::transfer_guards(const Trace& trace, std::span<const Trace::Counter> counters) {
  for (const Trace::Event& event : trace.events) {
    if (event.guard < Trace::kFirstVarying) continue;
    const Trace::Counter off = counters[trace.counter_of_guard(event.guard)];
    tallies_of(*event.instruction).add_issues(0, 0, -std::uint64_t{off.threads}, -std::uint64_t{off.times});
  }
}

void RunCounter::settle(KnownTrace& known) {
  std::vector<std::uint64_t> unused(unit_width());
  const Tables tables{this->tables().by_instruction, {unused.data(), this->tables().unit.layouts}};
  for (std::size_t exit = 0; exit < known.passes.size(); ++exit) {
    known.terms[exit].clear();
    if (known.passes[exit].times == 0) continue;
    add_passes(*known.trace, exit, std::exchange(known.passes[exit], {}),
               [&](const isa::Instruction& instruction) { return tables.of(instruction); });
  }
}

}  // namespace warpgrind::count
