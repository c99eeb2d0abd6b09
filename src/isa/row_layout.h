// Gives each operand of a program its row, in the warp's file or the launch's.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "isa/program.h"

namespace warpgrind::isa {

class RowLayout {
 public:
  // The parts of a warp's file, in order. Each is as long as the program needs.
  enum class Part : u8 { General, Discard, Uniform, ReturnAddress };
  static constexpr u32 kWidestOperand = 16;

  RowLayout();

  // Provisional, until `place` moves it behind the parts before its own.
  Operand in_warp(Part part, u32 first, u32 words);
  Operand zero() const { return {}; }
  Operand immediate(u64 value, u32 words);
  Operand constant(u32 bank, u32 offset, u32 words);

  // Call once, when all instructions are decoded.
  void place(Program& program);

 private:
  static constexpr int kPartShift = 16;
  Operand in_launch(u32 bank, u64 value, u32 words);

  std::array<u32, 4> part_rows_{};
  std::vector<LaunchRow> launch_rows_;
  std::map<std::array<u64, 3>, u32> known_;
};

}  // namespace warpgrind::isa
