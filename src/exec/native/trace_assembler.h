// Emits what lies between a trace's phases of arithmetic: its entry, checks, calls, counting and exits.
#pragma once

#include <xbyak/xbyak.h>

#include <deque>
#include <functional>

#include "exec/native/affine_segment.h"
#include "exec/native/code_memory.h"
#include "exec/native/lane_assembler.h"
#include "exec/native/trace.h"

namespace warpgrind::exec {

// Exits and guards go by their numbers in the trace. Throws Xbyak::Error when the host gives no executable memory, or
// no more.
class TraceAssembler {
 public:
  explicit TraceAssembler(const LaunchConstants& constants);
  ~TraceAssembler();

  // Whether another trace is sure to fit.
  bool has_room() const;
  // Guards have their counters after so many exits' ones.
  void begin(bool partial, std::uint32_t exit_count);
  decltype(Trace::execute) end();
  LaneAssembler& lanes() { return lanes_; }

  void leave_unless(isa::Predicate guard, bool holds, std::uint32_t exit);
  // It takes a lap from the frame, and leaves if that was the last.
  void end_lap(std::uint32_t exit);
  void leave(std::uint32_t exit);
  void go_round(std::uint32_t exit, std::uint32_t steps);

  // The handler must not throw, as this code has no unwinding tables.
  void call_handler(const isa::Instruction& instruction, std::uint32_t guard);
  void call_repeat(const isa::Instruction& instruction, AccessPattern& pattern, std::uint32_t exit);
  // Emits two ways through the same instructions: a phase that may load, and one for when the loads cannot be located.
  void with_loads(FusedLoads& loads, const std::function<void()>& fused, const std::function<void()>& apart);
  void prepare(AffineSegment& segment, std::uint32_t exit, bool needs_addresses);
  // For the phase that follows.
  void point_at(const AffineSegment& segment);
  void call_move(const isa::Instruction& instruction, const AccessPattern& pattern, const AccessGroup& group,
                 std::int64_t offset);
  void count_guard(std::uint32_t guard);

 private:
  void load_mask(const Xbyak::RegExp& mask);  // into eax
  void point(const Xbyak::Reg64& to, isa::Operand at);
  void pass_access_operands(const isa::Instruction& instruction);

  const LaunchConstants& constants_;
  CodeMemory memory_;
  Xbyak::CodeGenerator code_;  // of code that can run at any address
  LaneAssembler lanes_;

  std::uint8_t* start_ = nullptr;
  std::deque<Xbyak::Label> exits_;  // and then the start of a lap
};

}  // namespace warpgrind::exec
