#include "timing/sm/sm_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/rounding.h"

namespace warpgrind::timing {
namespace {

// Multipliers beside the cores are fed in a turn of their own.
std::uint32_t issue_cycles(const gpu::GpuSpec& gpu) {
  return divide_up(gpu.units.issue_clocks, gpu.timing.pipes.multiply_lanes ? 2 : 1);
}

unsigned places_per_subpartition(const gpu::GpuSpec& gpu) {
  const unsigned places = divide_up(gpu.sm.warps, gpu.sm.subpartitions);
  if (places > Scheduler::kMaxWarps) {
    throw Error(fmt::format("{} has {} warps for each scheduler; the timing model holds {}", gpu.name, places,
                            Scheduler::kMaxWarps));
  }
  return places;
}

// Blocks are spread evenly over the GPCs.
double other_sms_in_gpc(const exec::Launch& launch) {
  const auto sms = static_cast<double>(std::min<std::uint64_t>(launch.block_count(), launch.gpu().sm_count));
  return std::max(sms / launch.gpu().memory_timing.crossbar.clusters - 1, 0.0);
}

}  // namespace

std::vector<StallCycles> stalls_by_instruction(std::span<const std::unique_ptr<Worker>> workers,
                                               std::size_t instructions) {
  std::vector<StallCycles> sums(instructions);
  for (const std::unique_ptr<Worker>& worker : workers) {
    for (std::size_t at = 0; worker && at < instructions; ++at) {
      for (int stall = 0; stall < kStallCount; ++stall) sums[at][stall] += worker->stalls[at][stall];
    }
  }
  return sums;
}

Subpartition::Subpartition(const gpu::GpuSpec& gpu, unsigned index)
    : ports(gpu.timing.issue, issue_cycles(gpu)), scheduler(gpu.timing.issue.policy, issue_cycles(gpu), index) {}

SmState::SmState(const exec::Launch& of, const ProgramTiming& timings, std::uint32_t number, LoadStoreUnit& unit,
                 Timeline* recorded)
    : by_registers(!timings.registers.empty()),
      index(number),
      subpartition_count(of.gpu().sm.subpartitions),
      launch(of),
      spec(of.gpu().timing),
      program(timings),
      instructions(timings.instructions.data()),
      load_store(unit),
      timeline(recorded),
      caches(of.gpu(), unit, divide_up(timings.instructions.size(), FetchCaches::kInstructionsPerLine),
             other_sms_in_gpc(of)) {
  const unsigned places = places_per_subpartition(launch.gpu());
  warps.resize(std::size_t{places} * subpartition_count);
  subpartitions.reserve(subpartition_count);
  for (std::size_t part = 0; part < subpartition_count; ++part) {
    subpartitions.emplace_back(launch.gpu(), part);
    for (unsigned place = 0; place < places; ++place) {
      ResidentWarp& warp = in_place(part, place);
      warp.home = &subpartitions.back();
      warp.subpartition = part;
      warp.place = place;
      warp.slot = &warp - warps.data();
    }
  }
}

void SmState::fail(exec::KernelFault first) {
  if (!std::exchange(faulted, true)) fault = std::move(first);
}

Ticket SmState::result_ticket(const ResidentWarp& warp, const InstructionTiming& timing, Source source) const {
  if (!by_registers) {
    return ticket(warp, Awaited::Scoreboard, warp.scoreboards.next_token(timing.control.write_scoreboard, source));
  }
  const std::vector<std::uint16_t>& writes = program.registers[warp.at].writes;
  return ticket(warp, Awaited::Register, writes.empty() ? 0xffff : writes.front());
}

void SmState::expect_results(ResidentWarp& warp, const InstructionTiming& timing, Source source, Cycles begun,
                             Cycles done) const {
  const isa::Control& control = timing.control;
  warp.scoreboards.raise(control.write_scoreboard, source, done);
  if (control.read_scoreboard != isa::Control::kNoScoreboard) {
    warp.scoreboards.raise(control.read_scoreboard, source, std::min(done, begun + spec.latency.operand_read));
  }
  if (by_registers) [[unlikely]] {
    warp.hazards.write(program.registers[warp.at], source, done);
  }
}

Cycles SmState::enter_address_unit(ResidentWarp& warp, std::uint32_t passes, std::uint32_t turns) {
  const Cycles pass = Cycles{turns} * spec.interval.address_unit;
  address_unit_free = std::max(address_unit_free, now) + passes * pass;
  const Cycles last = address_unit_free - pass;
  home_of(warp).address_passes += passes;
  return std::max(home_of(warp).ports.enter_queue(Port::Queue, now, last),
                  now + Cycles{passes - 1} * spec.latency.replay);
}

}  // namespace warpgrind::timing
