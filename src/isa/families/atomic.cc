// Atomics and reductions. Lanes take their turns from the lowest up.
#include "isa/families/atomic.h"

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

constexpr int kData = 2, kNewValue = 3;

template <FloatFormat kFormat>
u32 combine_halves(Update operation, u32 old, u32 data) {
  const auto half = [&](u32 shift) {
    const u32 a = old >> shift & 0xffff, b = data >> shift & 0xffff;
    if (operation != Update::Add) return min_or_max<kFormat>(a, b, operation == Update::Min, 0) << shift;
    return narrow_half<kFormat>(widen_half<kFormat>(a) + widen_half<kFormat>(b)) << shift;
  };
  return half(0) | half(16);
}

template <class T>
T combine_floats(Update operation, Number number, T old, T data) {
  if constexpr (sizeof(T) == 8) {
    if (std::isnan(as_double(data))) return data;  // even a signalling NaN stays as it is
    return std::isnan(as_double(old)) ? old : bits_of(with_nan_of(as_double(old) + as_double(data), 0, 0));
  } else {
    if (number == Number::Halves) return combine_halves<kF16>(operation, old, data);
    if (number == Number::BrainHalves) return combine_halves<kBf16>(operation, old, data);
    return bits_of(canonical(flush(flush(as_float(old)) + flush(as_float(data)))));
  }
}

template <class T>
T updated(const MemoryUse& use, T old, T data, T new_value) {
  const Update operation = use.update;
  const Number number = use.number;
  if (number >= Number::Float) return combine_floats(operation, number, old, data);
  const T flip = number == Number::Signed ? ~(~T{0} >> 1) : 0;
  switch (operation) {
    case Update::Add: return old + data;
    case Update::Min: return std::min(old ^ flip, data ^ flip) ^ flip;
    case Update::Max: return std::max(old ^ flip, data ^ flip) ^ flip;
    case Update::Inc: return old >= data ? 0 : old + 1;
    case Update::Dec: return old == 0 || old > data ? data : old - 1;
    case Update::And: return old & data;
    case Update::Or: return old | data;
    case Update::Xor: return old ^ data;
    case Update::Exchange: return data;
    default: return old == data ? new_value : old;
  }
}

// Only global memory is seen by other host threads.
template <class T>
T update(Space space, std::byte* host, const MemoryUse& use, T data, T new_value) {
  T& cell = *reinterpret_cast<T*>(host);
  if (space != Space::Global) return std::exchange(cell, updated(use, cell, data, new_value));
  const std::atomic_ref<T> shared_cell(cell);
  if (use.update == Update::Add && !use.floating) return shared_cell.fetch_add(data);
  T old = shared_cell.load();
  while (!shared_cell.compare_exchange_weak(old, updated(use, old, data, new_value))) {
  }
  return old;
}

template <class Visit>
void for_each_cell(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects, Visit visit) {
  compute_accesses(warp, in, lanes, effects);
  // Only global memory has floating-point arithmetic, and a block's own shared memory lacks 64-bit arithmetic too. For
  // the lanes that ATOM declines, ptxas adds a loop.
  const bool global_only = in.memory.floating || (in.memory.bytes == 8 && !in.memory.compares);
  if (in.memory.space == Space::Generic && global_only && in.dst_predicate[0].index != Predicate::kDiscard) {
    effects.shared.lanes = effects.local.lanes = 0;
    if (in.memory.floating) effects.remote.lanes = 0;
    warp.set(in.dst_predicate[0], effects.global.lanes | effects.remote.lanes, lanes);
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
      u64 result = update(space, host + 4 * word, in.memory, data, source(kNewValue));
      if (in.memory.update == Update::CompareAndStore) {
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
    if (!in.memory.compares || old == data) std::memcpy(host, in.memory.compares ? &new_value : &data, sizeof old);
    for (u32 i = 0; i < 4; ++i) warp.rows(in.dst[0])[i][lane] = old[i];
  });
}

// The atomic of histograms and counters.
template <bool kReturns>
struct AddInShared {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
    Access& access = effects.shared;
    compute_addresses<Simd, false>(warp, in, 0, in.offset, lanes, 4, access);
    Row offsets;
    std::byte* host = locate_together<Simd, Space::Shared, 4>(warp, access, offsets);
    if (!host || access.shape != Access::Shape::Scattered) return any_shape(warp, in, lanes, effects);
    asm volatile("" : "+m"(offsets));  // or GCC takes each word out of its vector, which is slower
    const Row& data = *warp.rows(in.src[kData]);
    Row& old = *warp.rows(in.dst[0]);
    const auto add = [&](u32 lane) {
      u32& cell = *reinterpret_cast<u32*>(host + offsets[lane]);
      const u32 before = std::exchange(cell, cell + data[lane]);
      if (kReturns) old[lane] = before;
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
    {".32", Number::Unsigned, 4},        {".S32", Number::Signed, 4},         {".64", Number::Unsigned, 8},
    {".S64", Number::Signed, 8},         {".128", Number::Unsigned, 16},      {".F32", Number::Float, 4},
    {".F32x2", Number::Float, 8},        {".F32x4", Number::Float, 16},       {".F64", Number::Float, 8},
    {".F16x2", Number::Halves, 4},       {".F16x4", Number::Halves, 8},       {".F16x8", Number::Halves, 16},
    {".BF16x2", Number::BrainHalves, 4}, {".BF16x4", Number::BrainHalves, 8}, {".BF16x8", Number::BrainHalves, 16},
};

const Format& take_format(Decoder& d) {
  const auto* found = std::ranges::find_if(kFormats, [&](const Format& format) { return d.take(format.modifier); });
  if (found == std::end(kFormats)) return kFormats[0];
  if (found->number >= Number::Float) d.require_any({".RN"});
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
  Update operation = take_update(d);
  const bool spins = operation == Update::CompareAndStore && d.take(".SPIN") && kSpace == Space::Shared;
  if (counts_lanes && operation == Update::Inc) operation = Update::Add;
  const Format& format = take_format(d);
  const u32 words = format.bytes / 4;
  in.memory = {
      .space = kSpace,
      .op = kReturns ? MemoryOp::Atomic : MemoryOp::Reduction,
      .bytes = format.bytes,
      .coherent = kSpace != Space::Shared,
      .bypasses_l1 = kSpace != Space::Shared,
      .floating = format.number != Number::Signed && format.number != Number::Unsigned,
      .merges_lanes = counts_lanes,
      .compares = operation >= Update::CompareAndSwap,
      .spins = spins,
      .strong = true,
      .within_block = in.memory.within_block,
      .system_scope = in.memory.system_scope,
      .update = operation,
      .number = operation == Update::Add && format.number == Number::Signed ? Number::Unsigned : format.number};

  d.optional_dst_predicate();
  d.optional_dst(words);
  in.offset = decode_address(d, kSpace != Space::Shared);
  if (counts_lanes) {
    d.src_value(1);
  } else {
    d.src_words(words);
  }
  if (operation >= Update::CompareAndSwap) d.src_words(words);

  if (format.modifier == ".128") {
    if (operation != Update::Exchange && operation != Update::CompareAndSwap) d.refuse("128-bit arithmetic");
    return atomic_128;
  }
  if (format.modifier.ends_with("64")) return atomic<u64>;
  const bool adds_integers = operation == Update::Add && !in.memory.floating;
  if (kSpace != Space::Shared || !adds_integers) return atomic<u32>;
  return in.writes[0].count ? compiled<AddInShared<true>>(d) : compiled<AddInShared<false>>(d);
}

constexpr OpDef kOps[] = {
    {"ATOM", OpClass::Memory, Op::Access, Pipe::Lsu, decode_atomic<Space::Generic, true>},
    {"ATOMG", OpClass::Memory, Op::Access, Pipe::Lsu, decode_atomic<Space::Global, true>},
    {"ATOMS", OpClass::Memory, Op::Access, Pipe::Lsu, decode_atomic<Space::Shared, true>},
    {"RED", OpClass::Memory, Op::Access, Pipe::Lsu, decode_atomic<Space::Global, false>},
    {"REDG", OpClass::Memory, Op::Access, Pipe::Lsu, decode_atomic<Space::Global, false>},
};

}  // namespace

Update take_update(Decoder& d) {
  return static_cast<Update>(
      d.require_any({".ADD", ".MIN", ".MAX", ".INC", ".DEC", ".AND", ".OR", ".XOR", ".EXCH", ".CAS", ".CAST"}));
}

void reduce(Space space, const MemoryUse& use, std::byte* to, const std::byte* from, u32 bytes) {
  const auto each = [&]<class T>(T data) {
    for (u32 at = 0; at < bytes; at += sizeof data) {
      std::memcpy(&data, from + at, sizeof data);
      update(space, to + at, use, data, T{});
    }
  };
  use.bytes == 8 ? each(u64{}) : each(u32{});
}

Family atomic_ops() { return kOps; }

}  // namespace warpgrind::isa
