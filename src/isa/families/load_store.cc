// Loads and stores in global, shared, local and generic memory. Each has a fast path for addresses that need only one
// check, and falls back on going lane by lane, which also raises the faults.
#include <atomic>

#include "isa/addressing.h"
#include "isa/families/lane_memory.h"
#include "isa/opcode_table.h"

namespace warpgrind::isa {
namespace {

using gpu::Pipe;
using Shape = Access::Shape;

// Blocks on other host threads may watch this memory, so a lane's bytes move in one access.
template <u32 kBytes>
void copy_whole(void* to, const void* from) {
  using Piece = std::conditional_t<kBytes == 1, u8,
                                   std::conditional_t<kBytes == 2, u16, std::conditional_t<kBytes == 4, u32, u64>>>;
  if constexpr (kBytes == 16) {
    typedef u32 Quad __attribute__((vector_size(16), may_alias));
    *static_cast<volatile Quad*>(to) = *static_cast<const volatile Quad*>(from);
  } else {
    typedef Piece Aliasing __attribute__((may_alias));
    __atomic_store_n(static_cast<Aliasing*>(to), __atomic_load_n(static_cast<const Aliasing*>(from), __ATOMIC_ACQUIRE),
                     __ATOMIC_RELEASE);
  }
}

// A thread's local words are a row apart.
template <bool kStore, u32 kBytes>
void move_lane(const Instruction& in, Row* rows, u32 lane, std::byte* host, bool is_local) {
  constexpr u32 kWords = words_in(kBytes);
  alignas(16) u32 words[kWords] = {};
  const auto transfer = [&]<u32 kSize>(u32* own, std::byte* memory) {
    kStore ? copy_whole<kSize>(memory, own) : copy_whole<kSize>(own, memory);
  };
  for (u32 i = 0; kStore && i < kWords; ++i) words[i] = rows[i][lane];
  if (kWords > 1 && is_local) {
    for (u32 i = 0; i < kWords; ++i) transfer.template operator()<4>(words + i, host + i * sizeof(Row));
  } else {
    transfer.template operator()<kBytes>(words, host);
  }
  for (u32 i = 0; !kStore && i < kWords; ++i) {
    rows[i][lane] = read_word<kBytes>(reinterpret_cast<std::byte*>(words + i), in.memory.sign_extends);
  }
}

template <bool kStore, u32 kBytes>
[[gnu::noinline]] void move_lane_by_lane(Warp& warp, const Instruction& in, const Effects& effects) {
  Row* rows = warp.rows(kStore ? in.src[kStoredSource] : in.dst[0]);
  std::array<std::byte*, kWarpSize> hosts;
  LaneMask lanes = 0, local = 0;
  for_each_location(warp, in, effects, [&](Space space, u32 lane, std::byte* host) {
    hosts[lane] = host;
    __builtin_prefetch(host);
    lanes |= lane_bit(lane);
    local |= space == Space::Local ? lane_bit(lane) : 0;
  });
  in_store_order<kBytes>(
      lanes, [&](u32 lane) { move_lane<kStore, kBytes>(in, rows, lane, hosts[lane], local & lane_bit(lane)); });
}

// Each of these finds its addresses in `effects`.
template <Space kSpace, u32 kBytes>
struct Load {
  static constexpr u32 kWords = words_in(kBytes);

  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    const Access& access = kSpace == Space::Global ? effects.global : effects.shared;
    Row offsets;
    const std::byte* host = locate_together<Simd, kSpace, kBytes>(warp, access, offsets);
    if (!host) return move_lane_by_lane<false, kBytes>(warp, in, effects);

    if (kSpace == Space::Global && access.shape != Shape::Broadcast) {
      prefetch_after(access.shape == Shape::Contiguous ? host : host + offsets[0],
                     effects.last_loads[in.index % effects.last_loads.size()]);
    }
    Row* to = warp.rows(in.dst[0]);
    const bool sign_extend = in.memory.sign_extends;
    if (access.shape == Shape::Broadcast) {
      for (u32 i = 0; i < kWords; ++i) Simd::fill(to[i], read_word<kBytes>(host + 4 * i, sign_extend), lanes);
      return;
    }
    Row loaded[kWords];
    if (access.shape == Shape::Contiguous) {
      if (kBytes == 4 && lanes == kAllLanes) return Simd::copy(to, host);
      read_lanes<kBytes>(loaded, host, sign_extend, 0, kWarpSize, [](std::size_t lane) { return lane * kBytes; });
    } else {
      read_lanes<kBytes>(loaded, host, sign_extend, 0, kWarpSize, [&](u32 lane) { return offsets[lane]; });
    }
    for (u32 i = 0; i < kWords; ++i) Simd::store(to[i], loaded[i], lanes);
  }
};

template <Space kSpace, u32 kBytes>
struct Store {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    const Access& access = kSpace == Space::Global ? effects.global : effects.shared;
    Row offsets;
    std::byte* __restrict host = locate_together<Simd, kSpace, kBytes>(warp, access, offsets);
    if (!host) return move_lane_by_lane<true, kBytes>(warp, in, effects);

    const Row* __restrict from = warp.rows(in.src[kStoredSource]);
    const auto write = [&](u32 lane, u32 offset) { write_lane<kBytes>(host + offset, from, lane); };
    if (access.shape == Shape::Broadcast) {
      write(first_lane(lanes & kAllLanes << (last_lane(lanes) & ~(kStoreGroup<kBytes> - 1))), 0);
    } else if (access.shape == Shape::Scattered) {
      in_store_order<kBytes>(lanes, [&](u32 lane) { write(lane, offsets[lane]); });
    } else if (lanes != kAllLanes) {
      for (const u32 lane : each_lane(lanes)) write(lane, lane * kBytes);
    } else if constexpr (kBytes == 4) {
      Simd::copy(host, from);
    } else {
      for (u32 lane = 0; lane < kWarpSize; ++lane) write(lane, lane * kBytes);
    }
  }
};

// Lanes at the same local offset, as in a spill, move whole rows.
template <bool kStore, u32 kBytes>
struct MoveLocal {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    const Access& access = effects.local;
    if (kBytes < 4 || access.shape != Shape::Broadcast || access.base % kBytes ||
        access.base >= warp.launch().local_bytes) {
      return move_lane_by_lane<kStore, kBytes>(warp, in, effects);
    }
    Row* memory = warp.local + access.base / sizeof(u32);
    for (u32 i = 0; i < kBytes / 4; ++i) {
      kStore ? Simd::store(memory[i], warp.rows(in.src[kStoredSource])[i], lanes)
             : Simd::store(warp.rows(in.dst[0])[i], memory[i], lanes);
    }
  }
};

template <bool kStore, u32 kBytes>
struct MoveCoherent {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    const Access& access = effects.global;
    Row offsets;
    std::byte* host = locate_together<Simd, Space::Global, kBytes>(warp, access, offsets);
    if (!host) return move_lane_by_lane<kStore, kBytes>(warp, in, effects);
    Row* rows = warp.rows(kStore ? in.src[kStoredSource] : in.dst[0]);
    const u32 stride = access.shape == Shape::Contiguous ? kBytes : 0;
    for (u32 lane = 0; access.shape != Shape::Scattered && lane < kWarpSize; ++lane) offsets[lane] = lane * stride;
    in_store_order<kBytes>(lanes,
                           [&](u32 lane) { move_lane<kStore, kBytes>(in, rows, lane, host + offsets[lane], false); });
  }
};

template <Space kSpace, bool kStore, u32 kBytes>
using Move = std::conditional_t<kSpace == Space::Local, MoveLocal<kStore, kBytes>,
                                std::conditional_t<kStore, Store<kSpace, kBytes>, Load<kSpace, kBytes>>>;

template <Space kSpace, u32 kBytes, class Body>
struct Addressed {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    Access& access = kSpace == Space::Global   ? effects.global
                     : kSpace == Space::Shared ? effects.shared
                                               : effects.local;
    compute_addresses<Simd, kSpace == Space::Global>(warp, in, 0, in.offset, lanes, kBytes, access);
    Body::template run<Simd>(warp, in, lanes, effects);
  }
};

template <bool kStore, u32 kBytes>
void move_generic(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lanes, effects);
  if (effects.local.lanes == lanes) return MoveLocal<kStore, kBytes>::template run<Portable>(warp, in, lanes, effects);
  if (effects.shared.lanes == lanes)
    return Move<Space::Shared, kStore, kBytes>::template run<Portable>(warp, in, lanes, effects);
  if (effects.global.lanes == lanes)
    return MoveCoherent<kStore, kBytes>::template run<Portable>(warp, in, lanes, effects);
  move_lane_by_lane<kStore, kBytes>(warp, in, effects);
}

template <Space kSpace, bool kStore, u32 kBytes>
Handler sized_handler(Decoder& d) {
  if constexpr (kSpace == Space::Generic) {
    return move_generic<kStore, kBytes>;
  } else {
    if (kSpace == Space::Global && d.instruction().memory.coherent)
      return Addressed<Space::Global, kBytes, MoveCoherent<kStore, kBytes>>::template run<Portable>;
    return compiled<Addressed<kSpace, kBytes, Move<kSpace, kStore, kBytes>>>(d);
  }
}

// Blackwell's 256-bit accesses name two quads of registers: a load the upper first, a store the lower.
template <bool kStore>
void move_two_quads(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lanes, effects);
  for_each_location(warp, in, effects, [&](Space, u32 lane, std::byte* host) {
    for (std::size_t word = 0; word < 8; ++word) {
      u32& own = warp.rows(kStore ? in.src[kStoredSource + word / 4] : in.dst[1 - word / 4])[word % 4][lane];
      kStore ? copy_whole<4>(host + 4 * word, &own) : copy_whole<4>(&own, host + 4 * word);
    }
  });
}

template <bool kStore>
Handler decode_two_quads(Decoder& d) {
  d.instruction().memory.bytes = 32;
  for (int i = 0; !kStore && i < 2; ++i) d.dst(4);
  d.instruction().offset = decode_address(d, true);
  for (int i = 0; kStore && i < 2; ++i) d.src_words(4);
  return move_two_quads<kStore>;
}

template <Space kSpace, bool kStore>
Handler decode_move(Decoder& d) {
  constexpr bool kWide = kSpace == Space::Global || kSpace == Space::Generic;
  Instruction& in = d.instruction();
  in.memory = {.space = kSpace, .op = kStore ? MemoryOp::Store : MemoryOp::Load};
  if (kWide) d.require_any({".E"});
  if (kSpace == Space::Shared) d.take(".U");  // a promise about the addresses
  if (kSpace != Space::Shared) take_memory_hints(d);
  if (kSpace == Space::Global && d.take(".256")) return decode_two_quads<kStore>(d);
  take_access_size(d);
  if (!kStore) d.dst(words_in(in.memory.bytes));
  in.offset = decode_address(d, kWide);
  if (kStore) d.src_words(words_in(in.memory.bytes));
  switch (in.memory.bytes) {
    case 1: return sized_handler<kSpace, kStore, 1>(d);
    case 2: return sized_handler<kSpace, kStore, 2>(d);
    case 4: return sized_handler<kSpace, kStore, 4>(d);
    case 8: return sized_handler<kSpace, kStore, 8>(d);
    default: return sized_handler<kSpace, kStore, 16>(d);
  }
}

// `mode` is the space to ask for. Remote stands for all of the cluster's shared memory.
void query_space(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
  Access access;
  compute_addresses<Portable, true>(warp, in, 0, in.offset, lanes, 1, access);
  LaneMask inside = 0;
  for (const u32 lane : each_lane(lanes)) {
    const Space space = space_of(warp, access.address(lane)), asked = static_cast<Space>(in.mode);
    inside |= space == asked || (asked == Space::Remote && space == Space::Shared) ? lane_bit(lane) : 0;
  }
  warp.set(in.dst_predicate[0], inside, lanes);
}

Handler decode_qspc(Decoder& d) {
  constexpr Space kSpaces[] = {Space::Global, Space::Shared, Space::Local, Space::Remote};
  d.require_any({".E"});
  d.instruction().mode = static_cast<u32>(kSpaces[d.require_any({".G", ".S", ".L", ".D"})]);
  d.dst_predicate();
  if (!d.take_operand("RZ")) d.refuse("a result in a register");
  d.instruction().offset = decode_address(d, true);
  return query_space;
}

constexpr OpDef kOps[] = {
    {"LDG", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Global, false>},
    {"STG", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Global, true>},
    {"LDS", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Shared, false>},
    {"STS", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Shared, true>},
    {"LDL", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Local, false>},
    {"STL", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Local, true>},
    {"LD", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Generic, false>},
    {"ST", OpClass::Memory, Op::Access, Pipe::Lsu, decode_move<Space::Generic, true>},
    {"QSPC", OpClass::None, Op::Other, Pipe::Lsu, decode_qspc},
};

}  // namespace

Family load_store_ops() { return kOps; }

}  // namespace warpgrind::isa
