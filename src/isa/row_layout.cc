#include "isa/row_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace warpgrind::isa {

RowLayout::RowLayout() : launch_rows_(kWidestOperand) {
  constexpr u32 kSystemCallRegisters = 16;  // they read their arguments whether or not the program names them
  in_warp(Part::General, 0, kSystemCallRegisters);
}

Operand RowLayout::in_warp(Part part, u32 first, u32 words) {
  u32& rows = part_rows_[static_cast<int>(part)];
  rows = std::max(rows, first + words);
  return {.row = static_cast<u32>(part) << kPartShift | first, .file = File::Warp, .words = static_cast<u8>(words)};
}

Operand RowLayout::immediate(u64 value, u32 words) {
  if (words == 1) value = static_cast<u32>(value);
  return value == 0 ? zero() : in_launch(LaunchRow::kImmediate, value, words);
}

Operand RowLayout::constant(u32 bank, u32 offset, u32 words) { return in_launch(bank, offset, words); }

Operand RowLayout::in_launch(u32 bank, u64 value, u32 words) {
  const auto [entry, added] = known_.try_emplace({bank, value, words}, launch_rows_.size());
  for (u32 word = 0; added && word < words; ++word) {
    launch_rows_.push_back({bank, static_cast<u32>(value)});
    value = bank == LaunchRow::kImmediate ? value >> 32 : value + sizeof(u32);
  }
  return {.row = entry->second};
}

void RowLayout::place(Program& program) {
  std::array<u32, 4> starts{};
  std::exclusive_scan(part_rows_.begin(), part_rows_.end(), starts.begin(), 0U);
  const auto move = [&](Operand& operand) {
    if (operand.file == File::Warp) operand.row = starts[operand.row >> kPartShift] + static_cast<u16>(operand.row);
  };
  for (Instruction& instruction : program.instructions) {
    std::ranges::for_each(instruction.dst, move);
    std::ranges::for_each(instruction.src, move);
  }
  program.warp_rows = starts.back() + part_rows_.back();
  program.first_uniform_row = starts[static_cast<int>(Part::Uniform)];
  program.uniform_rows = part_rows_[static_cast<int>(Part::Uniform)];
  program.launch_rows = std::move(launch_rows_);
}

}  // namespace warpgrind::isa
