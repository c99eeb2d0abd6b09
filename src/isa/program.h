// A kernel's decoded code, with the functions that it may call.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "binary/listing.h"
#include "isa/instruction.h"
#include "isa/simd_target.h"

namespace warpgrind::isa {

// A section of code, and the device address at which it was loaded.
struct CodeSection {
  const binary::SassSection* sass = nullptr;
  u64 address = 0;
};

// What instructions have in common when counters add them up for a sub-partition.
struct InstructionKind {
  std::string_view opcode;  // "FFMA", to print
  OpClass op_class = OpClass::None;
  Op op = Op::Other;
  bool uniform = false;
  gpu::Pipe pipe = gpu::Pipe::None;
  Flow flow = Flow::Next;
  Space space = Space::None;
  MemoryOp access = MemoryOp::None;

  bool operator==(const InstructionKind&) const = default;
};

// A row of File::Launch: an immediate, or a word of a constant bank.
struct LaunchRow {
  static constexpr u32 kImmediate = ~u32{0};

  u32 bank = kImmediate;
  u32 value = 0;  // the immediate, or the offset in the bank
};

struct Program {
  int arch = 0;
  SimdTarget target = SimdTarget::Portable;
  std::vector<CodeSection> sections;      // the kernel's own first
  std::vector<Instruction> instructions;  // of all sections, in that order; the kernel starts at the first
  std::vector<InstructionKind> kinds;
  std::vector<LaunchRow> launch_rows;
  std::vector<std::string> refusals;  // why each unsupported instruction is, by its `mode`
  u32 warp_rows = 0;                  // the size of File::Warp
  u32 first_uniform_row = 0, uniform_rows = 0;

  const binary::SassLine& line(const Instruction& instruction) const;
  u64 address(const Instruction& instruction) const;
  // From the start of its section, as nvdisasm prints it.
  u32 offset(const Instruction& instruction) const;
  // Null unless an instruction starts there.
  const Instruction* at(u64 address) const;
  // The value of an operand that is an immediate, or RZ.
  std::optional<u32> immediate(Operand operand) const;
  // The symbol that a call names, or "".
  std::string_view callee(const Instruction& call) const;
  // Why executing it would stop the kernel, if it would.
  std::optional<std::string_view> refusal(const Instruction& instruction) const;
};

// The device address of a symbol that an instruction names.
using SymbolResolver = std::function<std::optional<u64>(std::string_view)>;

// Never fails: an instruction that cannot be decoded faults when a warp reaches it. The sections must outlive it.
Program decode_program(int arch, std::span<const CodeSection> sections, const SymbolResolver& resolve,
                       SimdTarget target = host_simd_target());

}  // namespace warpgrind::isa
