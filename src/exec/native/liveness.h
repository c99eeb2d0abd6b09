// Which rows and predicates of a warp may yet be read. Compiled code need not store the others.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"

namespace warpgrind::exec {

class Liveness {
 public:
  explicit Liveness(const isa::Program& program);

  // Before that instruction.
  bool has_row(const isa::Instruction& at, std::uint32_t row) const { return has(at, isa::Predicate::kCount + row); }
  bool has_predicate(const isa::Instruction& at, std::uint32_t index) const { return has(at, index); }

 private:
  bool has(const isa::Instruction& at, std::uint32_t bit) const {
    return live_[at.index * words_ + bit / 64] >> bit % 64 & 1;
  }

  std::size_t words_;                // for each instruction
  std::vector<std::uint64_t> live_;  // the predicates, then the rows
};

}  // namespace warpgrind::exec
