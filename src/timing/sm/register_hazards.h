// Dependences taken from the registers that instructions name, for cards that run code made for another.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"
#include "timing/sm/arrivals.h"

namespace warpgrind::timing {

// The registers of one instruction, numbered as the rows of a warp and then its predicates.
struct RegisterUse {
  std::vector<std::uint16_t> needs;  // what it reads, and what it overwrites
  std::vector<std::uint16_t> writes;
};

RegisterUse register_use(const isa::Program& program, const isa::Instruction& instruction);

// When each register of one warp gets its value.
class RegisterHazards {
 public:
  void reset(const isa::Program& program) { registers_.assign(program.warp_rows + isa::Predicate::kCount, {}); }

  // If `done` is kPending, `complete` must follow, with the first of `use.writes`.
  [[gnu::noinline]] void write(const RegisterUse& use, Source source, Cycles done) {
    for (const std::uint16_t number : use.writes) registers_[number] = {done, use.writes.front(), source};
  }
  void complete(std::uint16_t first, Cycles done) {
    for (Register& each : registers_) {
      if (each.done == kPending && each.first == first) each.done = done;
    }
  }

  Arrivals ready_at(const RegisterUse& use) const {
    Arrivals arrivals;
    for (const std::uint16_t number : use.needs) arrivals.include(registers_[number].source, registers_[number].done);
    return arrivals;
  }

 private:
  struct Register {
    Cycles done = 0;
    std::uint16_t first = 0;  // of those that were written with it
    Source source = Source::Arithmetic;
  };

  std::vector<Register> registers_;
};

}  // namespace warpgrind::timing
