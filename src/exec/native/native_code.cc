#include "exec/native/native_code.h"

#ifdef __x86_64__
#include "exec/native/recipes.h"
#endif

namespace warpgrind::exec {

#ifdef __x86_64__
namespace {

// Handlers of arithmetic never fault.
bool can_be_called(const isa::Instruction& instruction) {
  return instruction.uneventful && instruction.pipe >= gpu::Pipe::Alu && instruction.pipe <= gpu::Pipe::Xu;
}

}  // namespace

void NativeCode::emit(Stretch& stretch, const isa::Instruction& first, bool partial) {
  const isa::Instruction* next = &first;
  const auto has_room = [&](std::size_t pending) { return next - &first + pending < Stretch::kLongest; };
  assembler_->begin(partial);
  for (;; ++next) {
    std::vector<Recipe> phase;
    while (has_room(phase.size())) {
      Recipe recipe = recipe_for(next[phase.size()], launch_.program());
      if (!recipe) break;
      phase.push_back(std::move(recipe));
    }
    for (std::uint32_t vector = 0; !phase.empty() && vector < assembler_->vector_count(); ++vector) {
      assembler_->begin_vector(vector);
      for (std::size_t i = 0; i < phase.size(); ++i) {
        const std::optional<std::uint32_t> slot = assembler_->begin_instruction(next[i]);
        if (slot && vector == 0) stretch.events.push_back({next + i, nullptr, *slot});
        phase[i](*assembler_);
      }
      assembler_->end_vector();
    }
    next += phase.size();
    if (!has_room(0)) break;
    if (can_be_called(*next)) {
      assembler_->call_handler(*next);
    } else if (AccessPattern* pattern = accesses_.pattern(*next); pattern && !partial) {
      assembler_->call_repeat(*next, *pattern);
      stretch.events.push_back({next, pattern, 0});
    } else {
      break;
    }
  }
  stretch.end = next;
  stretch.execute = assembler_->end(next);
}

std::unique_ptr<Stretch> NativeCode::compile(const isa::Instruction& first, bool partial) {
  const isa::Program& program = launch_.program();
  if (refused_ || program.target == isa::SimdTarget::Portable || (assembler_ && !assembler_->has_room()))
    return nullptr;
  if (!can_be_called(first) && !recipe_for(first, program) && (partial || !accesses_.pattern(first))) return nullptr;
  try {
    if (!assembler_) assembler_ = std::make_unique<LaneAssembler>(launch_);
    auto stretch = std::make_unique<Stretch>();
    emit(*stretch, first, partial);
    return stretch;
  } catch (const Xbyak::Error&) {
    // A hardened host may forbid executable memory. The handlers give the same results.
    refused_ = true;
    for (Entry& entry : entries_) entry.stretch.reset();
    return nullptr;
  }
}
#else
class LaneAssembler {};
std::unique_ptr<Stretch> NativeCode::compile(const isa::Instruction&, bool) { return nullptr; }
#endif

NativeCode::NativeCode(const Launch& launch, const RepeatedAccesses& accesses)
    : launch_(launch), accesses_(accesses), entries_(2 * launch.program().instructions.size()) {}
NativeCode::~NativeCode() = default;

}  // namespace warpgrind::exec
