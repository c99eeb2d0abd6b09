#include "timing/sm/step_recorder.h"

#include <algorithm>
#include <utility>

#include "timing/sm/texture_work.h"

namespace warpgrind::timing {
namespace {

using isa::Space;
using isa::u32;

// The log is not looked at within a section. No record is larger than one with the most lines of every kind.
constexpr std::size_t kSpareBytes =
    StepRecorder::kSection * (sizeof(Footprint) * 2 + isa::kWarpSize * sizeof(AtomicWork));

// The groups of lanes that a MATCH found, from the masks that it wrote.
u32 matched_groups(const isa::Warp& warp, const isa::Step& step) {
  const isa::Row& masks = *warp.rows(step.instruction.dst[0]);
  u32 groups = 0;
  for (const u32 lane : isa::each_lane(step.executed)) groups += isa::first_lane(masks[lane]) == lane;
  return groups;
}

Footprint global_footprint(const isa::Access& access, const InstructionTiming& timing) {
  // An atomic's turns follow from its true addresses.
  if (timing.coalesced && !is_atomic(timing.memory)) [[unlikely]] {
    return Footprint::if_coalesced(access);
  }
  return Footprint::of_global(access);
}

}  // namespace

StepRecorder::StepRecorder(const exec::Launch& launch, const ProgramTiming& program)
    : counter(launch),
      timings_(program.instructions.data()),
      warps_per_sm_(launch.gpu().sm.warps),
      buffer_(std::make_unique_for_overwrite<std::byte[]>(kFullBytes + kSpareBytes)),
      writer_(buffer_.get()),
      repeated_(program.instructions.size()) {}

exec::TraceLimits StepRecorder::trace_limits() const {
  return {.ends_between = [this](const isa::Instruction& last, const isa::Instruction& next) {
    return leaves_section(last, next) || timing_of(next).at_issue;
  }};
}

void StepRecorder::record_control(const isa::Step& step, const isa::Effects& effects) {
  const isa::Warp& warp = *warp_;
  const bool exited = warp.status == isa::WarpStatus::Exited;
  const bool may_release = step.executed && step.instruction.flow >= isa::Flow::Converge;
  ControlRecord record{
      .next = exited || warp.status == isa::WarpStatus::Stuck ? 0 : isa::resumption(warp)->index,
      .released_warps = may_release ? effects.released_warps : 0,
      .sleep_nanoseconds = effects.sleep_nanoseconds,
      .status = warp.status,
      .executed = step.executed != 0,
      .moved = !exited && (warp.next != &step.instruction + 1 || (warp.active & step.active) == 0),
      .extra_operation =
          std::exchange(extra_operations_, warp.convergence.extra_operations) != warp.convergence.extra_operations,
  };
  if (record.released_warps >> warp.index & 1) record.status = isa::WarpStatus::AtBarrier;
  // This must not depend on whether the warp came last.
  if (record.status == isa::WarpStatus::AtBarrier) record.moved = step.active != warp.convergence.live;
  writer_.put(record);
}

void StepRecorder::record_work(Record kind, const isa::Step& step, const isa::Effects& effects) {
  if (!step.executed) return writer_.put(WorkRecord{.executed = false});
  const InstructionTiming& timing = timing_of(step.instruction);
  if (timing.route == Route::Texture) return record_texture(effects.texture);
  if (kind == Record::Access) return record_access(timing, effects);
  if (kind == Record::Constants) return record_constants(effects.constant, timing.conflict_free);
  const bool matches = timing.route == Route::Match;
  writer_.put(WorkRecord{.count = matches ? matched_groups(*warp_, step) : 0});
}

void StepRecorder::record_access(const InstructionTiming& timing, const isa::Effects& effects) {
  const isa::MemoryUse& use = timing.memory;
  const bool generic = use.space == Space::Generic;
  WorkRecord record;
  if (use.space == Space::Shared || use.space == Space::GlobalToShared || (generic && effects.shared.lanes)) {
    record.count = counter.last_shared_wavefronts();
    if (timing.conflict_free) [[unlikely]] {
      record.count = std::min<u32>(record.count, count::shared_cost(effects.shared, use).ideal);
    }
  }
  LogWriter header = writer_;
  writer_.put(record);
  if (use.space != Space::Shared && use.space != Space::Local && use.space != Space::Remote && effects.global.lanes) {
    const bool in_pieces =
        use.space == Space::GlobalToShared && use.bypasses_l1 && !timing.coalesced && !timing.conflict_free;
    const Footprint footprint = in_pieces ? Footprint::of_bypassing_copy(effects.global, effects.shared)
                                          : global_footprint(effects.global, timing);
    record.global_lines = footprint.lines().size();
    record.global_wavefronts = footprint.wavefronts();
    writer_.put_all(footprint.lines());
    if (is_atomic(use)) {
      const auto work = footprint.atomic_work(effects.global);
      writer_.put_all(std::span(work).first(record.global_lines));
    }
  }
  if (use.space == Space::Local || (generic && effects.local.lanes)) {
    const Footprint footprint = Footprint::of_local(effects.local, warp_->block->sm * warps_per_sm_ + warp_->slot);
    record.local_lines = footprint.lines().size();
    writer_.put_all(footprint.lines());
  }
  header.put(record);
}

void StepRecorder::record_texture(const isa::TextureAccess& access) {
  const TextureWork work(access);
  writer_.put(WorkRecord{.count = static_cast<u32>(work.path()),
                         .global_lines = static_cast<u32>(work.lines().size()),
                         .global_wavefronts = work.passes()});
  writer_.put_all(work.lines());
}

// Each distinct address, as the fetch caches write them.
void StepRecorder::record_constants(const isa::Access& access, bool as_one) {
  std::array<u32, isa::kWarpSize> addresses;
  u32 count = 0;
  for (const u32 lane : isa::each_lane(access.shape == isa::Access::Shape::Broadcast ? 1 : access.lanes)) {
    const isa::u64 wide = access.address(lane);
    const u32 address = static_cast<u32>(wide >> 32) % isa::kConstantBankCount << 16 | (wide & 0xffff);
    if (std::find(addresses.begin(), addresses.begin() + count, address) == addresses.begin() + count)
      addresses[count++] = address;
  }
  if (as_one) count = 1;
  writer_.put(WorkRecord{.count = count});
  writer_.put_all<u32>({addresses.data(), count});
}

void StepRecorder::on_pattern(const isa::Instruction& instruction, const isa::Access& access) {
  counter.on_pattern(instruction, access);
  if (instruction.memory.space == Space::Global) repeated_[instruction.index] = std::make_unique<LinesBySector>();
}

void StepRecorder::record_global_repeat(const isa::Instruction& instruction, const exec::AccessPattern& pattern) {
  const u32 phase = pattern.last_lowest % kLineBytes;
  RepeatedLines& known = (*repeated_[instruction.index])[phase / kSectorBytes];
  if (known.phase != phase) {
    isa::Access access{.lanes = isa::kAllLanes, .bytes = instruction.memory.bytes, .base = phase};
    if (pattern.span == access.bytes) access.shape = isa::Access::Shape::Broadcast;
    for (u32 lane = 0; lane < isa::kWarpSize; ++lane) access.low[lane] = phase + pattern.offsets[lane];
    const Footprint footprint = global_footprint(access, timing_of(instruction));
    known.phase = phase;
    known.wavefronts = footprint.wavefronts();
    known.lines.assign(footprint.lines().begin(), footprint.lines().end());
  }
  writer_.put(WorkRecord{.global_lines = static_cast<u32>(known.lines.size()), .global_wavefronts = known.wavefronts});
  for (const Footprint::Line& line : known.lines) {
    writer_.put(Footprint::Line{global_line(pattern.last_lowest + isa::u64{line.id} * kLineBytes), line.words});
  }
}

}  // namespace warpgrind::timing
