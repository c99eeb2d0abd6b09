#ifdef __x86_64__
#include "exec/native/affine_segment.h"

#include <algorithm>
#include <set>

#include "exec/native/fused_loads.h"

namespace warpgrind::exec {
namespace {

using isa::Instruction;
using isa::u32;
using Way = PathStep::Way;

// Which steps the addresses and the guessed guards depend on.
std::vector<bool> slice_of(std::span<const PathStep> path) {
  std::set<Place> needed;
  const auto rows_of = [](isa::Operand operand, auto visit) {
    for (u32 word = 0; word < operand.words; ++word) visit(Place{Place::Kind::Row, operand.row + word});
  };
  const auto need = [&](Place place) { needed.insert(place); };
  std::vector<bool> slice(path.size());
  for (std::size_t at = path.size(); at-- > 0;) {
    const PathStep& step = path[at];
    const Instruction& in = *step.instruction;
    if (step.way != Way::Nothing) {
      const auto provide = [&](Place place) { slice[at] = needed.erase(place) || slice[at]; };
      for (const isa::Operand result : in.dst) rows_of(result, provide);
      for (const isa::Predicate result : in.dst_predicate) provide({Place::Kind::Predicate, result.index});
    }
    if (step.way == Way::Repeat) {
      for (const isa::Operand source : {in.src[0], in.src[1]}) rows_of(source, need);
    } else if (slice[at]) {
      for (const isa::Operand source : in.src) rows_of(source, need);
      for (const isa::Predicate source : in.src_predicate) need({Place::Kind::Predicate, source.index});
    }
    if (step.checks_guard) need({Place::Kind::Predicate, in.guard.index});
  }
  return slice;
}

class SegmentFinder {
 public:
  SegmentFinder(const LaunchConstants& constants, const RepeatedAccesses& accesses, const isa::Warp& sample,
                AffineSegment& segment)
      : constants_(constants), accesses_(accesses), builder_(constants, sample), segment_(segment) {}

  // Returns the steps that it could take. The segment is of use only if that is all.
  std::size_t take(std::span<const PathStep> path) {
    const std::vector<bool> slice = slice_of(path);
    for (std::size_t at = 0; at < path.size(); ++at) {
      const PathStep& step = path[at];
      AffineSegment::Step& taken = segment_.steps.emplace_back();
      if (step.checks_guard && !take_guard(step.instruction->guard, *step.guard)) return at;
      if (step.way == Way::Repeat && !take_access(*step.instruction, taken)) return at;
      if (step.way == Way::Recipe && slice[at] && step.guard && follow(step, taken)) continue;
      if (step.way != Way::Nothing) builder_.forget(*step.instruction);
    }
    segment_.program = builder_.program();
    return path.size();
  }

 private:
  // If it is not affine, the step that needs its result will not be either.
  bool follow(const PathStep& step, AffineSegment::Step& taken) {
    step.recipe(builder_);
    taken.results = builder_.take_results();
    return taken.is_affine = !builder_.take_failure();
  }

  bool take_guard(isa::Predicate guard, bool holds) {
    if (!builder_.has_written({Place::Kind::Predicate, guard.index}))
      return segment_.guards.emplace_back(guard, holds), true;
    const Value condition = builder_.test(guard);
    const u32 wanted = holds ? ~0U : 0;
    return !builder_.take_failure() && builder_.require_between(builder_.affine(condition), wanted, wanted);
  }

  bool take_access(const Instruction& in, AffineSegment::Step& taken) {
    AccessPattern& pattern = *accesses_.pattern(in);
    const AccessOperands operands(in);
    const bool global = in.memory.space == isa::Space::Global;
    const Affine low =
        builder_.affine(builder_.apply(LaneOp::ShiftLeft, builder_.read(operands.low), global ? 0 : pattern.scale));
    const Affine high = builder_.affine(builder_.read(operands.high)),
                 added = builder_.affine(builder_.read(operands.uniform));
    const Affine added_high = builder_.affine(global ? builder_.read(operands.uniform, 1) : 0);
    if (builder_.take_failure() || !high.is_uniform() || !std::ranges::equal(low.lanes.lane, pattern.distances.lane))
      return false;
    if (global && !builder_.require_between(low, 0, ~0U)) return false;

    const std::int64_t lowest = std::int64_t{in.offset} - pattern.offsets[0];
    const AccessGroup wanted{.memory = global ? constants_.memory : nullptr,
                             .low = low.scalar,
                             .high = high.scalar,
                             .added = added.scalar,
                             .added_high = added_high.scalar,
                             .offset = lowest,
                             .span = pattern.span,
                             .phase = (pattern.phase - pattern.offsets[0]) & pattern.phase_mask,
                             .phase_mask = pattern.phase_mask};
    std::vector<AccessGroup>& groups = segment_.groups;
    auto group = std::ranges::find_if(groups, [&](const AccessGroup& each) { return can_join(each, wanted); });
    if (group == groups.end()) {
      if (groups.size() == FusedLoads::kMostGroups) return false;
      group = groups.insert(group, wanted);
    }
    taken.group = group - groups.begin();
    taken.offset = lowest;
    group->members.push_back({&pattern, lowest});
    segment_.patterns.add(pattern);
    return true;
  }

  static bool can_join(const AccessGroup& group, const AccessGroup& access) {
    const std::int64_t distance = access.offset - group.offset;
    return std::tie(group.memory, group.low, group.high, group.added, group.added_high) ==
               std::tie(access.memory, access.low, access.high, access.added, access.added_high) &&
           std::abs(distance) <= FusedLoads::kFarthestMember && access.phase_mask <= group.phase_mask &&
           ((group.phase + distance) & access.phase_mask) == access.phase;
  }

  const LaunchConstants& constants_;
  const RepeatedAccesses& accesses_;
  AffineBuilder builder_;
  AffineSegment& segment_;
};

// Until now a group has had its first member's address, and offsets have counted from the operands.
void measure_groups(AffineSegment& segment, std::span<const PathStep> path) {
  for (AccessGroup& group : segment.groups) {
    const std::int64_t lowest = std::ranges::min(group.members, {}, &AccessGroup::Member::offset).offset;
    group.phase = (group.phase + lowest - group.offset) & group.phase_mask;
    group.offset = lowest;
    for (AccessGroup::Member& member : group.members)
      group.span = std::max<std::int64_t>(group.span, (member.offset -= lowest) + member.pattern->span);
  }
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (path[at].way == Way::Repeat) segment.steps[at].offset -= segment.groups[segment.steps[at].group].offset;
  }
}

}  // namespace

std::unique_ptr<AffineSegment> find_affine_segment(std::span<const PathStep> path, const LaunchConstants& constants,
                                                   const RepeatedAccesses& accesses, const isa::Warp& sample) {
  // Jumps that come first leave the sample as it is.
  const std::size_t first =
      std::ranges::find_if(path, [](const PathStep& step) { return step.way != Way::Nothing; }) - path.begin();
  std::size_t end = first;
  while (end < path.size() && path[end].way != Way::Handler && (end == first || !path[end - 1].goes_back())) ++end;
  const auto is_access = [](const PathStep& step) { return step.way == Way::Repeat; };
  // What a step that fails has asked for must not be checked, so it starts again without that.
  for (bool was_cut = false;; was_cut = true) {
    const std::span<const PathStep> part = path.subspan(first, end - first);
    auto segment = std::make_unique<AffineSegment>(
        AffineSegment{.first = first, .patterns = SamePatterns(accesses), .was_cut = was_cut});
    if (std::ranges::none_of(part, is_access)) return segment;
    end = first + SegmentFinder(constants, accesses, sample, *segment).take(part);
    if (end - first < part.size()) continue;
    measure_groups(*segment, part);
    return segment;
  }
}

}  // namespace warpgrind::exec
#endif
