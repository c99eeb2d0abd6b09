// How the commonest forms of instruction are compiled. Each must give what its handler in isa/families gives.
#pragma once

#include <functional>

#include "exec/native/lane_builder.h"
#include "isa/program.h"

namespace warpgrind::exec {

using Recipe = std::function<void(LaneBuilder&)>;

// Empty for an instruction that has none.
Recipe recipe_for(const isa::Instruction& instruction, const isa::Program& program);

}  // namespace warpgrind::exec
