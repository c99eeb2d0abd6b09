#ifdef __x86_64__
#include "exec/native/trace_path.h"

#include <algorithm>
#include <array>

#include "exec/native/recipes.h"

namespace warpgrind::exec {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Op;
using isa::Predicate;
using Way = PathStep::Way;

// A trace could not go on past a branch or an access without a guess, so there a poor one will do.
constexpr double kLikely = 0.3, kVeryLikely = 0.75;

// Handlers of arithmetic never fault.
bool can_be_called(const Instruction& in) {
  return in.flow == Flow::Next && in.memory.space == isa::Space::None && !in.facts.starts_work &&
         in.pipe >= gpu::Pipe::Alu && in.pipe <= gpu::Pipe::Xu;
}

bool has_one_condition(const Instruction& in) { return in.src_predicate[0].always_holds(); }

bool sets(const Instruction& in, std::uint8_t predicate) {
  return in.dst_predicate[0].index == predicate || in.dst_predicate[1].index == predicate;
}

// Whether its guard will have to be guessed anyway, a little further on.
bool shares_guard_with_flow_or_access(const Instruction& first, const isa::Program& program) {
  constexpr std::size_t kFarthest = 32;
  const auto later = std::span(program.instructions).subspan(first.index);
  for (const Instruction& in : later.first(std::min(kFarthest, later.size()))) {
    const bool is_shared = in.guard.index == first.guard.index;
    if (in.flow != Flow::Next || (is_shared && in.memory.space != isa::Space::None)) return is_shared;
    if (sets(in, first.guard.index)) break;
  }
  return false;
}

class Walk {
 public:
  Walk(const PathChooser& chooser, bool partial) : chooser_(chooser), partial_(partial) { forget_predicates(); }

  std::optional<PathStep> take(const Instruction& in) {
    if (in.polls || in.unguarded || chooser_.program.refusal(in)) return std::nullopt;
    PathStep step{.instruction = &in, .next = &in + 1, .recipe = recipe_for(in, chooser_.program)};
    Knowledge& known = predicates_[in.guard.index];
    if (known.value) {
      step.guard = *known.value != (in.guard.flip != 0);
    } else if ((step.guard = guess(in, step.recipe || can_be_called(in), known.is_set_here))) {
      step.checks_guard = true;
      known.value = *step.guard != (in.guard.flip != 0);
    }
    if (!choose_way(step)) return std::nullopt;
    if (step.way == Way::Handler) forget_predicates();  // some write more than they name
    for (const Predicate result : in.dst_predicate) predicates_[result.index] = {.is_set_here = true};
    return step;
  }

 private:
  struct Knowledge {
    std::optional<bool> value;  // in all active lanes
    bool is_set_here = false;
  };

  void forget_predicates() {
    predicates_.fill({});
    predicates_[Predicate::kTrue].value = predicates_[Predicate::kFirstUniform + Predicate::kTrue].value = true;
  }

  // Arithmetic guesses only a predicate that the trace has set. So the trace that follows a wrong guess makes none.
  std::optional<bool> guess(const Instruction& in, bool is_arithmetic, bool is_set_here) const {
    if (!is_arithmetic) return chooser_.history(in).usual(kLikely);
    if (!is_set_here || !shares_guard_with_flow_or_access(in, chooser_.program)) return std::nullopt;
    return chooser_.history(in).usual(kVeryLikely);
  }

  bool choose_way(PathStep& step) const {
    const Instruction& in = *step.instruction;
    if (step.guard == false) {
      step.recipe = nullptr;
      return in.flow == Flow::Next || in.facts.op == Op::Branch || in.facts.op == Op::Exit;
    }
    if (step.recipe || can_be_called(in)) return step.way = step.recipe ? Way::Recipe : Way::Handler, true;
    if (!step.guard) return false;
    if (in.facts.op == Op::Branch) return step.next = &in + in.offset, has_one_condition(in);
    if (partial_) return false;
    // Neither changes which instruction a whole warp has next.
    if (in.facts.op == Op::Exit || in.facts.op == Op::BlockBarrier)
      return step.way = Way::Handler, chooser_.limits.counts_suffice && has_one_condition(in);
    if (in.facts.op == Op::Join) {
      // A whole warp has nobody to wait for.
      step.recipe = [&in](LaneBuilder& a) { a.clear_convergence(in.facts.region); };
      return step.way = Way::Recipe, has_one_condition(in);
    }
    return step.way = Way::Repeat, chooser_.accesses.pattern(in);
  }

  const PathChooser& chooser_;
  const bool partial_;
  std::array<Knowledge, Predicate::kCount> predicates_;
};

}  // namespace

std::vector<PathStep> PathChooser::from(const Instruction& first, bool partial) const {
  std::vector<PathStep> path;
  Walk walk(*this, partial);
  for (const Instruction* next = &first; path.size() < Trace::kLongest;) {
    std::optional<PathStep> step = walk.take(*next);
    if (!step) break;
    const PathStep& last = path.emplace_back(std::move(*step));
    next = last.next;
    if (limits.ends_between && limits.ends_between(*last.instruction, *next)) break;
    if (last.way == Way::Handler && last.instruction->flow != Flow::Next) break;
    if (last.goes_back() && !limits.counts_suffice) break;
    if (std::ranges::count(path, next, &PathStep::instruction)) break;
  }
  return path;
}

}  // namespace warpgrind::exec
#endif
