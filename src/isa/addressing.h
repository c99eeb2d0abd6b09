// From a memory instruction's address operand to the host's memory.
#pragma once

#include <cstddef>

#include "isa/decoder.h"
#include "isa/lanewise.h"

namespace warpgrind::isa {

// An address takes two sources. The first is a register, whose selector is its scale as a shift, or kWideAddress. The
// second is a uniform register. Returns the constant part. `wide` says that the address has 64 bits.
inline constexpr u8 kWideAddress = 0x80;
i32 decode_address(Decoder& d, bool wide);

// What makes an address that has 32 bits an offset in its space.
inline u32 base_of(const Warp& warp, Space space) {
  return space == Space::Shared || space == Space::GlobalToShared ? warp.shared_base : 0;
}

// .U8 to .128, into MemoryUse::bytes. Returns whether the type is signed.
bool take_access_size(Decoder& d);
// The ordering, scope and cache hints of an access that may reach global memory.
void take_memory_hints(Decoder& d);

// The address whose first source is `source`, as a warp's registers give it now.
template <bool kWide>
struct AddressOperand {
  AddressOperand(const Warp& warp, const Instruction& in, int source, i32 offset)
      : low(*warp.rows(in.src[source])),
        high(kWide && in.src[source].selector == kWideAddress ? (&low)[1] : *warp.rows({})),
        scale(kWide ? 0 : in.src[source].selector),
        uniform(kWide ? Source<u64, false>(warp, in.src[source + 1])[0] + offset
                      : u32{(*warp.rows(in.src[source + 1]))[0] + offset - base_of(warp, in.memory.space)}) {}

  u64 of(u32 lane) const {
    return kWide ? (u64{high[lane]} << 32 | low[lane]) + uniform
                 : u32{(low[lane] << scale) + static_cast<u32>(uniform)};
  }

  // Whether each of `lanes` is `distance(lane)` bytes from where the leader is.
  template <class Simd, class Distance>
  bool follows(LaneMask lanes, u32 leader, Distance distance) const {
    const u32 origin = low[leader] << scale, own_high = high[leader];
    return all_zero<Simd>(lanes, [&](u32 lane) {
      return ((low[lane] << scale) ^ (origin + distance(lane))) | (kWide ? high[lane] ^ own_high : 0);
    });
  }

  const Row &low, &high;
  u32 scale;
  u64 uniform;
};

// Fills `access`, and recognises the two shapes that have fast paths.
template <class Simd, bool kWide>
void compute_addresses(const Warp& warp, const Instruction& in, int source, i32 offset, LaneMask lanes, u32 bytes,
                       Access& access) {
  const AddressOperand<kWide> operand(warp, in, source, offset);
  const auto& [low, high, scale, uniform] = operand;
  const u32 leader = first_lane(lanes);
  const auto all_follow = [&](u32 stride) {
    return operand.template follows<Simd>(lanes, leader, [&](u32 lane) { return lane * stride - leader * stride; });
  };
  access.lanes = lanes;
  access.bytes = bytes;
  access.base = operand.of(leader);
  // The last lane tells which shape is possible.
  const u32 last = last_lane(lanes), span = (low[last] - low[leader]) << scale;
  if (span == 0 && all_follow(0)) {
    access.shape = Access::Shape::Broadcast;
    return;
  }
  const bool wraps = kWide && low[last] < low[leader];
  if (span == (last - leader) * bytes && !wraps && all_follow(bytes)) {
    access.shape = Access::Shape::Contiguous;
    access.base -= u64{leader} * bytes;
    return;
  }
  access.shape = Access::Shape::Scattered;
  Row sum_low, sum_high;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    sum_low[lane] = (low[lane] << scale) + static_cast<u32>(uniform);
    sum_high[lane] = kWide ? high[lane] + static_cast<u32>(uniform >> 32) + (sum_low[lane] < low[lane]) : 0;
  }
  Simd::copy(&access.low, &sum_low);
  Simd::copy(&access.high, &sum_high);
}

// The host's memory for a whole warp, or null if it is not all in one valid, aligned stretch. For a scattered access
// it is what `offsets` count from; those of idle lanes are 0.
template <class Simd, Space kSpace, u32 kBytes>
std::byte* locate_together(const Warp& warp, const Access& access, Row& offsets) {
  const LaunchState& launch = warp.launch();
  if (access.shape != Access::Shape::Scattered) {
    const u32 span = access.shape == Access::Shape::Contiguous ? kWarpSize * kBytes : kBytes;
    if (access.base % kBytes) return nullptr;
    if (kSpace == Space::Global) return launch.memory->translate(access.base, span);
    return access.base < launch.shared_bytes && span <= launch.shared_bytes - access.base
               ? warp.block->shared + access.base
               : nullptr;
  }
  const u64 origin = kSpace == Space::Global ? access.base - access.base % AddressSpace::kPageBytes : 0;
  const u32 size = kSpace == Space::Global ? AddressSpace::kPageBytes : launch.shared_bytes;
  for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = access.low[lane] - static_cast<u32>(origin);
  if (access.lanes != kAllLanes) Simd::fill(offsets, 0, ~access.lanes);
  const bool fits = all_zero<Simd>(access.lanes, [&](u32 lane) {
    const u32 offset = offsets[lane];
    if (kSpace == Space::Global)
      return offset / size | offset % kBytes | (access.high[lane] ^ static_cast<u32>(origin >> 32));
    return ((size - 1 - offset) | offset) >> 31 | offset % kBytes;
  });
  if (!fits) return nullptr;
  return kSpace == Space::Global ? launch.memory->translate(origin, size) : warp.block->shared;
}

// The accesses of `effects` that an instruction's space uses. Generic addresses are sorted into all four.
void compute_accesses(const Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects);
Space space_of(const Warp& warp, u64 generic_address);

// Where `bytes` bytes at one lane's address lie in the host. In local memory, each further word is a row further on.
// Throws Fault for an address that is misaligned or out of range.
std::byte* locate(const Warp& warp, Space space, MemoryOp op, u32 lane, u64 address, u32 bytes);

// visit(space, lane, host) for each lane of the accesses that `compute_accesses` filled, in the order of the lanes.
template <class Visit>
void for_each_location(const Warp& warp, const Instruction& in, const Effects& effects, Visit visit) {
  const auto visit_space = [&](Space space, const Access& access) {
    if (in.memory.space != space && in.memory.space != Space::Generic) return;
    for (const u32 lane : each_lane(access.lanes)) {
      visit(space, lane, locate(warp, space, in.memory.op, lane, access.address(lane), access.bytes));
    }
  };
  visit_space(Space::Global, effects.global);
  visit_space(Space::Shared, effects.shared);
  visit_space(Space::Local, effects.local);
  visit_space(Space::Remote, effects.remote);
}

}  // namespace warpgrind::isa
