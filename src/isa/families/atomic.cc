// Atomics and reductions. Lanes take their turns from the lowest up.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "isa/addressing.h"
#include "isa/families/double.h"
#include "isa/families/half.h"
#include "isa/families/mbarrier.h"
#include "isa/fault.h"
#include "isa/opcode_table.h"

namespace warpgrind::isa {
namespace {

using gpu::Pipe;

// In `mode`, with the Number from bit 8. The first ten are in the order of their modifiers.
enum Operation : u8 { kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor, kExchange, kCompareAndSwap, kCompareAndStore };
enum Number : u8 { kUnsigned, kSigned, kFloat, kHalves, kBrainHalves };
constexpr int kData = 2, kNewValue = 3;

template <FloatFormat kFormat>
u32 combine_halves(Operation operation, u32 old, u32 data) {
  const auto half = [&](u32 shift) {
    const u32 a = old >> shift & 0xffff, b = data >> shift & 0xffff;
    if (operation != kAdd) return min_or_max<kFormat>(a, b, operation == kMin, 0) << shift;
    return narrow_half<kFormat>(widen_half<kFormat>(a) + widen_half<kFormat>(b)) << shift;
  };
  return half(0) | half(16);
}

template <class T>
T combine_floats(Operation operation, Number number, T old, T data) {
  if constexpr (sizeof(T) == 8) {
    if (std::isnan(as_double(data))) return data;  // even a signalling NaN stays as it is
    return std::isnan(as_double(old)) ? old : bits_of(with_nan_of(as_double(old) + as_double(data), 0, 0));
  } else {
    if (number == kHalves) return combine_halves<kF16>(operation, old, data);
    if (number == kBrainHalves) return combine_halves<kBf16>(operation, old, data);
    return bits_of(canonical(flush(flush(as_float(old)) + flush(as_float(data)))));
  }
}

template <class T>
T updated(u32 mode, T old, T data, T new_value) {
  const auto operation = static_cast<Operation>(mode);
  const auto number = static_cast<Number>(mode >> 8);
  if (number >= kFloat) return combine_floats(operation, number, old, data);
  const T flip = number == kSigned ? ~(~T{0} >> 1) : 0;
  switch (operation) {
    case kAdd: return old + data;
    case kMin: return std::min(old ^ flip, data ^ flip) ^ flip;
    case kMax: return std::max(old ^ flip, data ^ flip) ^ flip;
    case kInc: return old >= data ? 0 : old + 1;
    case kDec: return old == 0 || old > data ? data : old - 1;
    case kAnd: return old & data;
    case kOr: return old | data;
    case kXor: return old ^ data;
    case kExchange: return data;
    default: return old == data ? new_value : old;
  }
}

// Only global memory is seen by other host threads.
template <class T>
T update(Space space, std::byte* host, u32 mode, T data, T new_value) {
  T& cell = *reinterpret_cast<T*>(host);
  if (space != Space::Global) return std::exchange(cell, updated(mode, cell, data, new_value));
  const std::atomic_ref<T> shared_cell(cell);
  if (mode == kAdd) return shared_cell.fetch_add(data);
  T old = shared_cell.load();
  while (!shared_cell.compare_exchange_weak(old, updated(mode, old, data, new_value))) {
  }
  return old;
}

template <class Visit>
void for_each_cell(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects, Visit visit) {
  compute_accesses(warp, in, lanes, effects);
  // Only global memory has floating-point and 64-bit arithmetic. For the lanes that ATOM declines, ptxas adds a loop.
  const bool global_only =
      in.mode >> 8 >= kFloat || (in.memory.bytes == 8 && static_cast<u8>(in.mode) < kCompareAndSwap);
  if (in.memory.space == Space::Generic && global_only && in.dst_predicate[0].index != Predicate::kDiscard) {
    effects.shared.lanes = effects.local.lanes = 0;
    warp.set(in.dst_predicate[0], effects.global.lanes, lanes);
    return for_each_location(warp, in, effects, visit);
  }
  if (in.memory.space == Space::Generic && effects.local.lanes) {
    throw Fault{FaultKind::InvalidAddressSpace, "atomic on local memory", first_lane(effects.local.lanes)};
  }
  warp.set(in.dst_predicate[0], kAllLanes, lanes);
  if (in.memory.spins) {
    effects.shared.lanes = first_in_each_bank(effects.shared, lanes);
    const LaneMask failed = lanes & ~effects.shared.lanes;
    warp.set(in.dst_predicate[0], 0, failed);
    for (u32 i = 0; 4 * i < in.memory.bytes; ++i) Portable::fill(warp.rows(in.dst[0])[i], 0, failed);
  }
  for_each_location(warp, in, effects, visit);
}

// A vector of floats is several atomics of one word each.
template <class T>
void atomic(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  constexpr u32 kWords = sizeof(T) / 4;
  for_each_cell(warp, in, lanes, effects, [&](Space space, u32 lane, std::byte* host) {
    for (u32 word = 0; 4 * word < in.memory.bytes; word += kWords) {
      const auto source = [&](int slot) {
        const Row* rows = warp.rows(in.src[slot]) + word;
        return static_cast<T>(u64{rows[kWords - 1][lane]} << 32 | rows[0][lane]);
      };
      const T data = source(kData);
      u64 result = update(space, host + 4 * word, in.mode, data, source(kNewValue));
      if (static_cast<u8>(in.mode) == kCompareAndStore) {
        result = result == data;
        if (in.memory.space == Space::Shared && !result) warp.set(in.dst_predicate[0], 0, lane_bit(lane));
      }
      for (u32 i = 0; i < kWords; ++i) warp.rows(in.dst[0])[word + i][lane] = result >> 32 * i;
    }
  });
}

void atomic_128(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  static std::mutex mutex;  // not every host has atomics of this width
  const std::lock_guard lock(mutex);
  for_each_cell(warp, in, lanes, effects, [&](Space, u32 lane, std::byte* host) {
    std::array<u32, 4> old, data, new_value;
    for (u32 i = 0; i < 4; ++i) {
      data[i] = warp.rows(in.src[kData])[i][lane];
      new_value[i] = warp.rows(in.src[kNewValue])[i][lane];
    }
    std::memcpy(&old, host, sizeof old);
    if (in.mode == kExchange || old == data) std::memcpy(host, in.mode == kExchange ? &data : &new_value, sizeof old);
    for (u32 i = 0; i < 4; ++i) warp.rows(in.dst[0])[i][lane] = old[i];
  });
}

// The atomic of histograms and counters.
struct AddInShared {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    Access& access = effects.shared;
    compute_addresses<Simd, false>(warp, in, 0, in.offset, lanes, 4, access);
    Row offsets;
    std::byte* host = locate_together<Simd, Space::Shared, 4>(warp, access, offsets);
    if (!host || access.shape != Access::Shape::Scattered) return any_shape(warp, in, lanes, effects);
    const Row& data = *warp.rows(in.src[kData]);
    Row& old = *warp.rows(in.dst[0]);
    const auto add = [&](u32 lane) {
      u32& cell = *reinterpret_cast<u32*>(host + offsets[lane]);
      old[lane] = std::exchange(cell, cell + data[lane]);
    };
    if (lanes != kAllLanes) {
      for (const u32 lane : each_lane(lanes)) add(lane);
      return;
    }
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) add(lane);
  }

  [[gnu::noinline]] static void any_shape(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    atomic<u32>(warp, in, lanes, effects);
  }
};

struct Format {
  std::string_view modifier;
  Number number;
  u8 bytes;
};
constexpr Format kFormats[] = {
    {".32", kUnsigned, 4},        {".S32", kSigned, 4},         {".64", kUnsigned, 8},         {".S64", kSigned, 8},
    {".128", kUnsigned, 16},      {".F32", kFloat, 4},          {".F32x2", kFloat, 8},         {".F32x4", kFloat, 16},
    {".F64", kFloat, 8},          {".F16x2", kHalves, 4},       {".F16x4", kHalves, 8},        {".F16x8", kHalves, 16},
    {".BF16x2", kBrainHalves, 4}, {".BF16x4", kBrainHalves, 8}, {".BF16x8", kBrainHalves, 16},
};

const Format& take_format(Decoder& d) {
  const auto* found = std::ranges::find_if(kFormats, [&](const Format& format) { return d.take(format.modifier); });
  if (found == std::end(kFormats)) return kFormats[0];
  if (found->number >= kFloat) d.require_any({".RN"});
  if (found->modifier.starts_with(".F32")) d.require_any({".FTZ"});
  return *found;
}

template <Space kSpace, bool kReturns>
Handler decode_atomic(Decoder& d) {
  Instruction& in = d.instruction();
  if (kSpace == Space::Shared && d.take(".ARRIVE") && d.take(".64")) return decode_shared_arrive(d);
  if (kSpace != Space::Shared) {
    d.require_any({".E"});
    take_memory_hints(d);
  }
  const bool counts_lanes = d.take(".POPC");
  u32 operation =
      d.require_any({".ADD", ".MIN", ".MAX", ".INC", ".DEC", ".AND", ".OR", ".XOR", ".EXCH", ".CAS", ".CAST"});
  const bool spins = operation == kCompareAndStore && d.take(".SPIN") && kSpace == Space::Shared;
  if (counts_lanes && operation == kInc) operation = kAdd;
  const Format& format = take_format(d);
  const u32 words = format.bytes / 4;
  in.mode = operation | (operation == kAdd && format.number == kSigned ? kUnsigned : format.number) << 8;
  in.memory = {.space = kSpace,
               .op = kReturns ? MemoryOp::Atomic : MemoryOp::Reduction,
               .bytes = format.bytes,
               .coherent = kSpace != Space::Shared,
               .bypasses_l1 = kSpace != Space::Shared,
               .floating = format.number != kSigned && format.number != kUnsigned,
               .merges_lanes = counts_lanes,
               .compares = operation >= kCompareAndSwap,
               .spins = spins};

  d.optional_dst_predicate();
  d.optional_dst(words);
  in.offset = decode_address(d, kSpace != Space::Shared);
  if (counts_lanes) {
    d.src_value(1);
  } else {
    d.src_words(words);
  }
  if (operation >= kCompareAndSwap) d.src_words(words);

  if (format.modifier == ".128") {
    if (operation != kExchange && operation != kCompareAndSwap) d.refuse("128-bit arithmetic");
    return atomic_128;
  }
  if (format.modifier.ends_with("64")) return atomic<u64>;
  return kSpace == Space::Shared && in.mode == kAdd ? compiled<AddInShared>(d) : atomic<u32>;
}

constexpr OpDef kOps[] = {
    {.name = "ATOM", .pipe = Pipe::Lsu, .decode = decode_atomic<Space::Generic, true>},
    {.name = "ATOMG", .pipe = Pipe::Lsu, .decode = decode_atomic<Space::Global, true>},
    {.name = "ATOMS", .pipe = Pipe::Lsu, .decode = decode_atomic<Space::Shared, true>},
    {.name = "RED", .pipe = Pipe::Lsu, .decode = decode_atomic<Space::Global, false>},
    {.name = "REDG", .pipe = Pipe::Lsu, .decode = decode_atomic<Space::Global, false>},
};

}  // namespace

Family atomic_ops() { return kOps; }

}  // namespace warpgrind::isa
