#ifdef __x86_64__
#include "exec/native/trace_writer.h"

#include <algorithm>
#include <array>

#include "isa/families/lane_memory.h"

namespace warpgrind::exec {
namespace {

using isa::u32;
using Reason = Trace::Exit::Reason;
using Way = PathStep::Way;

// For each step of a phase.
using Sources = std::vector<std::optional<FusedLoads::Source>>;

std::size_t count_loads(const Sources& sources) {
  return std::ranges::count_if(sources, [](const auto& source) { return source.has_value(); });
}

bool is_always_stepped(const isa::Instruction& in) {
  const bool is_certain = in.guard.index == isa::Predicate::kTrue;
  return is_certain && (in.flow >= isa::Flow::Barrier || in.memory.op == isa::MemoryOp::Atomic ||
                        in.memory.op == isa::MemoryOp::Reduction);
}

// It first lists the trace's events and exits, and then writes the code that leads to them.
class TraceWriter {
 public:
  TraceWriter(const TracePlan& plan, const LaunchConstants& constants, const RepeatedAccesses& accesses,
              TraceAssembler& assembler)
      : plan_(plan),
        path_(plan.path),
        constants_(constants),
        accesses_(accesses),
        assembler_(assembler),
        marks_(path_.size()) {}

  Trace write() {
    trace_.exits.resize(1);
    list_events();
    const PathStep& last = path_.back();
    const bool loops =
        plan_.counts_suffice && last.next == path_.front().instruction && last.instruction->flow < isa::Flow::Barrier;
    const bool ends_run = last.instruction->flow != isa::Flow::Next && !loops;
    const Reason reason = ends_run ? Reason::EndOfRun : is_always_stepped(*last.next) ? Reason::NeedsStep : Reason::End;
    trace_.exits[0] = exit_to(last.next, path_.size(), reason);

    assembler_.begin(plan_.partial, trace_.exits.size());
    for (std::size_t at = 0; at < path_.size();) {
      at = begins_segment(at) ? write_segment(*plan_.segment) : write_part(at);
      if (marks_[at - 1].after) assembler_.end_lap(*marks_[at - 1].after);
    }
    loops ? assembler_.go_round(0, path_.size()) : assembler_.leave(0);
    trace_.execute = assembler_.end();
    return std::move(trace_);
  }

 private:
  struct Marks {
    std::optional<u32> before, after;  // exits
    u32 guard = Trace::kHolds;
    bool saves_guard = false;  // the others that share it come later in the same phase
  };

  Trace::Exit exit_to(const isa::Instruction* next, std::size_t steps, Reason reason) const {
    return {next, steps ? path_[steps - 1].instruction : nullptr, static_cast<u32>(steps),
            static_cast<u32>(trace_.events.size()), reason};
  }
  u32 add_exit(const isa::Instruction* next, std::size_t steps, Reason reason) {
    trace_.exits.push_back(exit_to(next, steps, reason));
    return trace_.exits.size() - 1;
  }

  void list_events() {
    std::array<std::array<u32, 2>, isa::Predicate::kCount> saved{};  // by predicate, and by whether it is negated
    for (std::size_t at = 0; at < path_.size(); ++at) {
      const PathStep& step = path_[at];
      const isa::Instruction& in = *step.instruction;
      Marks& marks = marks_[at];
      trace_.path.push_back(&in);
      if (begins_segment(at)) not_affine_ = add_exit(&in, at, Reason::NotAffine);
      if (!is_in_segment(at) && (step.checks_guard || step.way == Way::Repeat))
        marks.before = add_exit(&in, at, Reason::NeedsStep);
      if (at == 0 || !continues_phase(at) || !is_in_phase(at - 1)) saved = {};
      if (step.guard) {
        marks.guard = *step.guard ? Trace::kHolds : Trace::kFails;
      } else {
        u32& number = saved[in.guard.index][in.guard.flip != 0];
        if ((marks.saves_guard = number == 0)) number = Trace::kFirstVarying + trace_.varying_guards++;
        marks.guard = number;
      }
      for (const isa::Predicate result : in.dst_predicate) saved[result.index] = {};
      if (!in.uneventful) {
        trace_.events.push_back({&in, step.way == Way::Repeat ? accesses_.pattern(in) : nullptr,
                                 in.flow == isa::Flow::Next ? nullptr : step.next, marks.guard});
      }
      if (step.goes_back()) marks.after = add_exit(step.next, at + 1, Reason::EndOfRun);
    }
  }

  bool begins_segment(std::size_t at) const { return plan_.segment && at == plan_.segment->first; }
  bool is_in_segment(std::size_t at) const {
    return plan_.segment && at - plan_.segment->first < plan_.segment->steps.size();
  }
  bool is_in_phase(std::size_t at) const { return path_[at].way == Way::Recipe || path_[at].way == Way::Nothing; }
  bool follows_on(std::size_t at) const {
    return !path_[at].checks_guard && !path_[at - 1].goes_back() && is_in_segment(at) == is_in_segment(at - 1);
  }
  bool continues_phase(std::size_t at) const { return is_in_phase(at) && follows_on(at); }

  // These return the first step that they have not taken. Nothing before it can leave, except an access.
  std::size_t write_part(std::size_t at) {
    if (path_[at].checks_guard)
      assembler_.leave_unless(path_[at].instruction->guard, *path_[at].guard, *marks_[at].before);
    if (path_[at].way == Way::Repeat) return write_accesses(at);
    std::size_t end = at + 1;
    if (path_[at].way == Way::Handler) {
      assembler_.call_handler(*path_[at].instruction, marks_[at].guard);
    } else {
      while (end < path_.size() && continues_phase(end)) ++end;
      write_phase(at, end);
    }
    return count_guards(at, end);
  }

  std::size_t count_guards(std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) {
      if (marks_[at].saves_guard) assembler_.count_guard(marks_[at].guard);
    }
    return end;
  }

  // Stores, and the loads that are not fused, are calls between its phases.
  std::size_t write_segment(AffineSegment& segment) {
    assembler_.prepare(segment, not_affine_, !plan_.counts_suffice);
    const std::size_t end = segment.first + segment.steps.size();
    for (std::size_t first = segment.first, at = first;; first = ++at) {
      Sources sources;
      for (; at < end; ++at) {
        const AccessPattern* pattern =
            path_[at].way == Way::Repeat ? accesses_.pattern(*path_[at].instruction) : nullptr;
        if (pattern && !FusedLoads::is_worth_fusing(*path_[at].instruction, *pattern)) break;
        const AffineSegment::Step& step = segment.steps[at - segment.first];
        sources.emplace_back();
        if (pattern) sources.back() = {step.group, static_cast<std::int32_t>(step.offset), pattern->offsets};
      }
      if (count_loads(sources)) assembler_.point_at(segment);
      const isa::Instruction& next = at < end ? *path_[at].instruction : *path_[end - 1].next;
      write_phase(first, at, next, sources, [&](LaneAssembler& lanes) {
        at == end ? lanes.store_all_affine(next) : lanes.store_affine(next.src[isa::kStoredSource]);
      });
      if (at == end) return count_guards(segment.first, end);
      const AffineSegment::Step& step = segment.steps[at - segment.first];
      assembler_.call_move(next, *accesses_.pattern(next), segment.groups[step.group], step.offset);
      assembler_.lanes().drop_affine(next.dst[0]);
    }
  }

  std::size_t write_accesses(std::size_t first) {
    const auto loads = std::make_shared<FusedLoads>(constants_, accesses_);
    Sources sources;
    std::size_t end = first;
    for (; end < path_.size() && (end == first || follows_on(end)); ++end) {
      const PathStep& step = path_[end];
      std::optional<FusedLoads::Source> source;
      if (step.way == Way::Repeat) source = loads->add_load(*step.instruction, *accesses_.pattern(*step.instruction));
      if (!source && (!is_in_phase(end) || !step.guard)) break;
      if (step.way == Way::Recipe) loads->add_arithmetic(*step.instruction);
      sources.push_back(source);
    }
    if (count_loads(sources) < 2) return write_repeat(first), first + 1;
    trace_.fused_loads.push_back(loads);
    assembler_.with_loads(
        *loads, [&] { write_phase(first, end, *path_[end - 1].next, sources, [](LaneAssembler&) {}); },
        [&] {
          for (std::size_t at = first; at < end;) {
            write_repeat(at++);
            const std::size_t start = at;
            while (at < end && is_in_phase(at)) ++at;
            write_phase(start, at);
          }
        });
    return end;
  }

  void write_repeat(std::size_t at) {
    assembler_.call_repeat(*path_[at].instruction, *accesses_.pattern(*path_[at].instruction), *marks_[at].before);
  }

  void write_phase(std::size_t first, std::size_t end) {
    const auto does_nothing = [](const PathStep& step) { return step.way == Way::Nothing; };
    if (std::ranges::all_of(path_.subspan(first, end - first), does_nothing)) return;
    write_phase(first, end, *path_[end - 1].next, {}, [](LaneAssembler&) {});
  }

  void write_phase(std::size_t first, std::size_t end, const isa::Instruction& next, const Sources& sources,
                   const std::function<void(LaneAssembler&)>& finish) {
    LaneAssembler& lanes = assembler_.lanes();
    for (u32 vector = 0; vector < lanes.vector_count(); ++vector) {
      lanes.begin_vector(vector);
      for (std::size_t at = first; at < end; ++at)
        write_step(at, sources.empty() ? nullptr : &sources[at - first], lanes);
      finish(lanes);
      lanes.end_vector(next);
    }
  }

  void write_step(std::size_t at, const std::optional<FusedLoads::Source>* source, LaneAssembler& lanes) {
    const PathStep& step = path_[at];
    const isa::Instruction& in = *step.instruction;
    lanes.begin_instruction(in, !step.guard);
    if (marks_[at].saves_guard) lanes.save_guard(marks_[at].guard);
    const AffineSegment::Step* affine = is_in_segment(at) ? &plan_.segment->steps[at - plan_.segment->first] : nullptr;
    if (affine && affine->is_affine) {
      for (const auto& [place, value] : affine->results) lanes.assign_affine(place, value);
    } else if (step.recipe) {
      step.recipe(lanes);
    }
    for (u32 word = 0; step.way == Way::Repeat && word < in.memory.bytes / 4U; ++word)
      lanes.write(in.dst[0], word, lanes.load(**source, word));
  }

  const TracePlan& plan_;
  const std::span<const PathStep> path_;
  const LaunchConstants& constants_;
  const RepeatedAccesses& accesses_;
  TraceAssembler& assembler_;
  std::vector<Marks> marks_;  // by step
  u32 not_affine_ = 0;        // an exit
  Trace trace_;
};

}  // namespace

Trace write_trace(const TracePlan& plan, const LaunchConstants& constants, const RepeatedAccesses& accesses,
                  TraceAssembler& assembler) {
  return TraceWriter(plan, constants, accesses, assembler).write();
}

}  // namespace warpgrind::exec
#endif
