// The one place that knows host SIMD. Hot code is written once, as plain loops over a row, and is inlined into an entry
// point for each target, where the compiler vectorises it. What it would vectorise badly is spelt out here.
#pragma once

#include "isa/lanes.h"
#include "isa/simd_target.h"

namespace warpgrind::isa {

inline constexpr Row kLaneBits = [] {
  Row row;
  for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = lane_bit(lane);
  return row;
}();

template <int kBytes>
struct HostVector {
  // GCC drops these attributes from an alias declaration that depends on a template parameter.
  typedef i32 Ints __attribute__((vector_size(kBytes), aligned(1), may_alias));
  typedef float Floats __attribute__((vector_size(kBytes), aligned(1), may_alias));
};

// Rows move in vectors of the target's own width: a wide load after two narrow stores stalls the CPU.
template <int kBytes>
struct RowMoves {
  using Ints = typename HostVector<kBytes>::Ints;
  using Floats = typename HostVector<kBytes>::Floats;
  static constexpr u32 kParts = sizeof(Row) / kBytes, kPartLanes = kWarpSize / kParts;

  static Ints* parts(void* row) { return static_cast<Ints*>(row); }
  static const Ints* parts(const void* row) { return static_cast<const Ints*>(row); }

  // One row's bytes. Neither side need be aligned.
  static void copy(void* to, const void* from) {
    for (u32 i = 0; i < kParts; ++i) parts(to)[i] = parts(from)[i];
  }

  // All ones in the given lanes, and zero in the others.
  static void expand(Row& row, LaneMask lanes) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = (lanes & kLaneBits[lane]) == kLaneBits[lane] ? ~0U : 0;
  }

  static void store(Row& to, const Row& from, LaneMask lanes) {
    if (lanes == kAllLanes) [[likely]] {
      return copy(&to, &from);
    }
    Row chosen;
    expand(chosen, lanes);
    for (u32 i = 0; i < kParts; ++i) parts(&to)[i] ^= (parts(&to)[i] ^ parts(&from)[i]) & parts(&chosen)[i];
  }

  static void fill(Row& to, u32 value, LaneMask lanes) {
    Row row;
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = value;
    store(to, row, lanes);
  }

  // The bits that are set in any lane, folded into one vector.
  static void merge(Ints& all, const Row& row) {
    all = parts(&row)[0];
    for (u32 i = 1; i < kParts; ++i) all |= parts(&row)[i];
  }
};

// Each target has `signs`, the lanes whose top bit is set, `is_zero`, and `entry`, which is Body::run compiled for that
// target.
struct Portable : RowMoves<16> {
  static LaneMask signs(const Row& row) {
    LaneMask lanes = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) lanes |= (row[lane] >> 31) << lane;
    return lanes;
  }

  static bool is_zero(const Row& row) {
    Ints all;
    merge(all, row);
    return (all[0] | all[1] | all[2] | all[3]) == 0;
  }

  template <class Body, class Result, class... Args>
  static Result entry(Args... args) {
    return Body::template run<Portable>(args...);
  }
};

#ifdef __x86_64__
#define WARPGRIND_AVX2 "avx2,fma,bmi,bmi2,popcnt,lzcnt,f16c"
#define WARPGRIND_AVX512 WARPGRIND_AVX2 ",avx512f,avx512dq,avx512bw,avx512vl"

struct Avx2 : RowMoves<32> {
  [[gnu::target(WARPGRIND_AVX2)]] static LaneMask signs(const Row& row) {
    LaneMask lanes = 0;
    for (u32 i = 0; i < kParts; ++i) {
      lanes |= static_cast<u32>(__builtin_ia32_movmskps256(reinterpret_cast<const Floats*>(&row)[i])) << i * kPartLanes;
    }
    return lanes;
  }

  [[gnu::target(WARPGRIND_AVX2)]] static bool is_zero(const Row& row) {
    typedef long long Quads __attribute__((vector_size(32)));
    Ints all;
    merge(all, row);
    return __builtin_ia32_ptestz256(reinterpret_cast<Quads>(all), reinterpret_cast<Quads>(all));
  }

  template <class Body, class Result, class... Args>
  [[gnu::target(WARPGRIND_AVX2), gnu::flatten]] static Result entry(Args... args) {
    return Body::template run<Avx2>(args...);
  }
};

struct Avx512 : RowMoves<64> {
  [[gnu::target(WARPGRIND_AVX512)]] static LaneMask signs(const Row& row) {
    return __builtin_ia32_cvtd2mask512(parts(&row)[0]) | u32{__builtin_ia32_cvtd2mask512(parts(&row)[1])} << kPartLanes;
  }

  [[gnu::target(WARPGRIND_AVX512)]] static bool is_zero(const Row& row) {
    Ints all;
    merge(all, row);
    return __builtin_ia32_cvtd2mask512(all | -all) == 0;
  }

  template <class Body, class Result, class... Args>
  [[gnu::target(WARPGRIND_AVX512), gnu::flatten]] static Result entry(Args... args) {
    return Body::template run<Avx512>(args...);
  }
};
#endif

// A bit for each of sixteen words that equals `value`. It is the same on all targets.
inline u32 matches_among_16(const u32* words, u32 value) {
#ifdef __x86_64__
  using Ints = HostVector<16>::Ints;
  typedef char Bytes __attribute__((vector_size(16)));
  const auto equal = [&](int part) { return reinterpret_cast<const Ints*>(words)[part] == static_cast<i32>(value); };
  return __builtin_ia32_pmovmskb128(Bytes(__builtin_ia32_packsswb128(__builtin_ia32_packssdw128(equal(0), equal(1)),
                                                                     __builtin_ia32_packssdw128(equal(2), equal(3)))));
#else
  u32 matches = 0;
  for (u32 i = 0; i < 16; ++i) matches |= u32{words[i] == value} << i;
  return matches;
#endif
}

// Body::run<Simd>, compiled for `target`. All that it calls is inlined into it, so mark cold helpers `noinline`.
template <class Body, class Result, class... Args>
auto compiled_for([[maybe_unused]] SimdTarget target) -> Result (*)(Args...) {
#ifdef __x86_64__
  if (target == SimdTarget::Avx512) return &Avx512::entry<Body, Result, Args...>;
  if (target == SimdTarget::Avx2) return &Avx2::entry<Body, Result, Args...>;
#endif
  return &Portable::entry<Body, Result, Args...>;
}

// The lanes for which `holds(lane)` is true.
template <class Simd, class Test>
LaneMask lanes_where(Test holds) {
  Row row;
  for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = holds(lane) ? ~0U : 0;
  return Simd::signs(row);
}

// Whether `value(lane)` is 0 in all of `lanes`.
template <class Simd, class Value>
bool all_zero(LaneMask lanes, Value value) {
  if (lanes != kAllLanes) [[unlikely]] {
    return !(lanes & lanes_where<Simd>([&](u32 lane) { return value(lane) != 0; }));
  }
  Row row;
  for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = value(lane);
  return Simd::is_zero(row);
}

}  // namespace warpgrind::isa
