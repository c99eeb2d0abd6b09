// What compiled code keeps in the host's general registers.
#pragma once

#include <xbyak/xbyak.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "exec/native/fused_loads.h"
#include "exec/native/trace.h"

namespace warpgrind::exec::host {

// These outlive calls. A pass is what leaving a trace adds to a Trace::Counter.
inline constexpr Xbyak::Reg64 kWarp{Xbyak::Operand::RBX}, kFrame{Xbyak::Operand::RBP}, kCounters{Xbyak::Operand::R12},
    kPool{Xbyak::Operand::R13}, kPass{Xbyak::Operand::R14}, kRows{Xbyak::Operand::R15};

// These are free within a phase, as are rax and r8.
inline constexpr std::array<Xbyak::Reg64, FusedLoads::kMostGroups> kHosts{
    Xbyak::Reg64(Xbyak::Operand::RSI), Xbyak::Reg64(Xbyak::Operand::RDI), Xbyak::Reg64(Xbyak::Operand::RDX),
    Xbyak::Reg64(Xbyak::Operand::RCX), Xbyak::Reg64(Xbyak::Operand::R9),  Xbyak::Reg64(Xbyak::Operand::R10),
    Xbyak::Reg64(Xbyak::Operand::R11)};

inline Xbyak::RegExp active_lanes() { return kWarp + offsetof(isa::Warp, active); }
inline Xbyak::RegExp predicate(std::uint32_t index) {
  return kWarp + (offsetof(isa::Warp, predicates) + index * sizeof(isa::LaneMask));
}
inline Xbyak::RegExp guard(std::uint32_t number) {
  return kFrame + (offsetof(TraceFrame, guards) + number * sizeof(isa::LaneMask));
}
inline Xbyak::RegExp scalar(std::uint32_t node) {
  return kFrame + (offsetof(TraceFrame, scalars) + node * sizeof(std::uint32_t));
}

template <class T>
std::uintptr_t address_of(T* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace warpgrind::exec::host
