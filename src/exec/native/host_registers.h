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
inline const Xbyak::Reg64 &kWarp = Xbyak::util::rbx, &kFrame = Xbyak::util::rbp, &kCounters = Xbyak::util::r12,
                          &kPool = Xbyak::util::r13, &kPass = Xbyak::util::r14, &kRows = Xbyak::util::r15;

// These are free within a phase, as are rax and r8.
inline const std::array<const Xbyak::Reg64*, FusedLoads::kMostGroups> kHosts{
    &Xbyak::util::rsi, &Xbyak::util::rdi, &Xbyak::util::rdx, &Xbyak::util::rcx,
    &Xbyak::util::r9,  &Xbyak::util::r10, &Xbyak::util::r11};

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
