// The multi-function unit's approximations, computed as the hardware computes them: the argument is reduced to a
// segment of a table and a position in it, a quadratic is evaluated in fixed point, and the sum is truncated.
#include <algorithm>

#include "isa/families/float_mode.h"
#include "isa/families/mufu_tables.h"
#include "isa/opcode_table.h"

namespace warpgrind::isa {
namespace {

constexpr int kPositionBits = 17;
constexpr u32 kPositionMask = (1 << kPositionBits) - 1, kFractionMask = kF32.least_normal() - 1;
constexpr u32 kInfinity32 = kF32.infinity();
constexpr FloatFormat kF64High{11, 20};

// A float, or the upper word of a double. Denormals count as zero.
template <FloatFormat kFormat>
struct Parts {
  static constexpr int kBits = kFormat.fraction_bits;
  static constexpr i32 kBias = kFormat.bias(), kInfinity = kFormat.infinity();

  explicit Parts(float x)
      : sign(bits_of(x) & kSign32),
        magnitude(static_cast<i32>(bits_of(x) - sign)),
        field(magnitude >> kBits),
        fraction(bits_of(x) << (23 - kBits) & kFractionMask) {}

  // `significand` is in [2^23, 2^24].
  static u32 pack(i32 result_field, i32 significand) {
    return (static_cast<u32>(result_field - 1) << kBits) + (significand >> (23 - kBits));
  }

  u32 if_positive(u32 result) const { return (sign != 0) | (magnitude > kInfinity) ? kNan32 : result; }
  // The magnitude of a float, kept from being so small that arithmetic on it is slow.
  float bounded(float limit) const { return as_float(std::clamp<i32>(magnitude, bits_of(0x1p-30F), bits_of(limit))); }

  u32 sign;
  i32 magnitude, field;
  u32 fraction;  // 23 bits
};

// t^2 / 2^19, given t / 4, from a squarer that leaves out every partial product below 2^19.
u16 truncated_square(u16 quarter) {
  u16 sum = 0;
  for (int bit = 8; bit < kPositionBits - 2; ++bit) {
    const u16 row = static_cast<u16>((quarter & ((1 << bit) - 1)) + (1 << (bit - 1))) >> (14 - bit);
    sum += row & static_cast<i16>(quarter << (15 - bit)) >> 15;
  }
  return sum;
}

// A table's value, in two parts so that words can hold it.
struct Interpolated {
  i32 coarse;  // in units of 2^-26
  i32 fine;    // what remains, in units of 2^-40

  double whole() const { return coarse * 0x1p14 + fine; }
};

Interpolated interpolate(const TableEntry& at, u32 place, i32 square, i32 bias) {
  const i32 low = at.linear * static_cast<i32>(place % 128) + at.quadratic * square + bias;
  const i32 middle = at.linear * static_cast<i32>((place & kPositionMask) / 128) + (low >> 7);
  return {at.constant + (middle >> 7), (middle & 127) << 7 | (low & 127)};
}

u32 truncated(double x) { return bits_of(static_cast<float>(as_double(bits_of(x) >> 29 << 29))); }

// Each function has a table, the `place` of an argument in it (the segment, then the position), a bias that stands in
// for rounding, and the `result` for the value found there. Some have a quicker one unless an argument is unusual.
template <FloatFormat kFormat>
struct Reciprocal {
  using Argument = Parts<kFormat>;
  static constexpr auto& kTable = kReciprocalSegments;
  static constexpr i32 kRounding = 4047;

  static u32 place(const Argument& x) { return x.fraction << 1; }
  static u32 size(const Argument& x, Interpolated value) {
    return x.pack(2 * x.kBias - 1 - x.field, x.fraction ? value.coarse >> 2 : 1 << 24);
  }
  static bool is_unusual(const Argument& x) { return (x.field == 0) | (x.field > 2 * x.kBias - 2); }
  static u32 usual_result(const Argument& x, Interpolated value) { return x.sign | size(x, value); }
  static u32 result(const Argument& x, Interpolated value) {
    const auto normal = static_cast<i32>(size(x, value));
    const u32 magnitude = x.field == 0 ? x.kInfinity : normal < i32{kFormat.least_normal()} ? 0 : normal;
    return x.magnitude > x.kInfinity ? kNan32 : x.sign | magnitude;
  }
};

// The tables of both roots cover [1, 4).
template <FloatFormat kFormat>
struct ReciprocalRoot {
  using Argument = Parts<kFormat>;
  static constexpr auto& kTable = kReciprocalRootSegments;
  static constexpr i32 kRounding = 16383;

  static u32 place(const Argument& x) { return (~x.field & 1) << 23 | x.fraction; }
  static bool is_unusual(const Argument& x) {
    const auto bits = static_cast<i32>(x.sign + x.magnitude);
    return (bits < i32{kFormat.least_normal()}) | (bits >= x.kInfinity);
  }
  static u32 usual_result(const Argument& x, Interpolated value) {
    return x.pack(x.kBias - 1 - ((x.field - x.kBias) >> 1), place(x) ? value.coarse >> 2 : 1 << 24);
  }
  static u32 result(const Argument& x, Interpolated value) {
    const u32 normal = usual_result(x, value);
    return x.field == 0 ? x.sign | x.kInfinity : x.if_positive(x.magnitude == x.kInfinity ? 0 : normal);
  }
};

struct Root : ReciprocalRoot<kF32> {
  static constexpr auto& kTable = kRootSegments;

  static u32 usual_result(const Argument& x, Interpolated value) {
    return x.pack((x.field + x.kBias) >> 1, value.coarse >> 3);
  }
  static u32 result(const Argument& x, Interpolated value) {
    const u32 normal = usual_result(x, value);
    return x.field == 0 ? x.sign : x.if_positive(x.magnitude == x.kInfinity ? kInfinity32 : normal);
  }
};

struct PowerOfTwo {
  using Argument = Parts<kF32>;
  static constexpr auto& kTable = kPowerSegments;
  static constexpr i32 kRounding = 8075;

  // With 23 fraction bits. A negative argument's are complemented, not negated.
  static i32 fixed(const Argument& x) {
    const auto magnitude = static_cast<i32>(x.bounded(255) * 0x1p23F);
    return x.sign ? -magnitude - (magnitude & kFractionMask ? 1 : 0) : magnitude;
  }
  static u32 place(const Argument& x) { return fixed(x) & kFractionMask; }
  static u32 result(const Argument& x, Interpolated value) {
    const i32 field = (fixed(x) >> 23) + x.kBias;
    const u32 number = field < 1 ? 0 : field > 2 * x.kBias ? kInfinity32 : x.pack(field, value.coarse >> 3);
    return x.magnitude > x.kInfinity ? kNan32 : number;
  }
};

struct Logarithm {
  using Argument = Parts<kF32>;
  static constexpr auto& kTable = kLogarithmSegments;
  static constexpr i32 kRounding = 3348;

  static u32 place(const Argument& x) { return x.fraction; }
  // The sum has 36 fraction bits, and a negative one is complemented.
  static u32 result(const Argument& x, Interpolated value) {
    value.fine = (value.fine & ~15) + (x.field < x.kBias ? 16 : 0);
    const u32 normal = truncated(value.whole() * 0x1p-40 + (x.field - x.kBias));
    const u32 positive = x.magnitude == x.kInfinity ? kInfinity32 : x.magnitude == i32{kF32.one()} ? 0 : normal;
    return x.field == 0 ? kSign32 | kInfinity32 : x.if_positive(positive);
  }
};

// The argument is in turns, and the table covers a quarter of one.
template <bool kCosine>
struct Sine {
  using Argument = Parts<kF32>;
  static constexpr auto& kTable = kSineSegments;
  static constexpr i32 kRounding = 0;

  // The quadrant, and 23 bits within it.
  static u32 fixed(const Argument& x) {
    const float turns = x.bounded(0x1p30F);
    return static_cast<i32>((turns - static_cast<float>(static_cast<i32>(turns))) * 0x1p25F) + (kCosine ? 1 << 23 : 0);
  }
  static u32 place(const Argument& x) { return (fixed(x) ^ (0 - (fixed(x) >> 23 & 1))) & kFractionMask; }
  static u32 result(const Argument& x, Interpolated value) {
    const u32 sign = (fixed(x) << 7 & kSign32) ^ (kCosine ? 0 : x.sign);
    return choose(x.magnitude >= x.kInfinity ? ~0U : 0, kNan32, sign | truncated(value.whole() * 0x1p-40));
  }
};

// Two words a segment, as looking them up is the slowest step.
template <const auto& kTable>
constexpr auto kPacked = [] {
  std::array<std::array<i32, 2>, std::size(kTable)> packed{};
  for (std::size_t i = 0; i < packed.size(); ++i) {
    packed[i] = {kTable[i].constant << 3 | (kTable[i].linear & 7),
                 (kTable[i].linear >> 3) << 16 | (kTable[i].quadratic & 0xffff)};
  }
  return packed;
}();
TableEntry unpacked(i32 first, i32 second) { return {first >> 3, second >> 16 << 3 | (first & 7), second << 16 >> 16}; }

// The entries are put together in the host's registers, since a wide load of narrow stores would stall.
void look_up(const std::array<i32, 2>* table, Row& segments, std::array<i32, 2>* entries) {
  typedef u64 Four __attribute__((vector_size(32), may_alias));
  asm volatile("" : "+m"(segments));  // or GCC takes each word out of its vector, which is slower
  const auto at = [&](u32 lane) { return std::bit_cast<u64>(table[segments[lane]]); };
#pragma GCC unroll 8
  for (u32 lane = 0; lane < kWarpSize; lane += 4)
    *reinterpret_cast<Four*>(entries + lane) = Four{at(lane), at(lane + 1), at(lane + 2), at(lane + 3)};
}

template <class Function>
struct Approximate {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
    using Argument = typename Function::Argument;
    const Source<float, true> source(warp, in.src[0]);
    Row places, segments, results;
    alignas(64) u16 squares[kWarpSize];
    alignas(64) std::array<i32, 2> entries[kWarpSize];
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      places[lane] = Function::place(Argument(source[lane]));
      segments[lane] = places[lane] >> kPositionBits;
      squares[lane] = places[lane] >> 2;
    }
    look_up(kPacked<Function::kTable>.data(), segments, entries);
    for (u16& square : squares) square = truncated_square(square);
    const auto compute = [&](auto result) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        const TableEntry segment = unpacked(entries[lane][0], entries[lane][1]);
        results[lane] =
            result(Argument(source[lane]), interpolate(segment, places[lane], squares[lane], Function::kRounding));
      }
    };
    if constexpr (requires { Function::is_unusual; }) {
      if (!lanes_where<Simd>([&](u32 lane) { return Function::is_unusual(Argument(source[lane])); })) {
        compute([](const Argument& x, Interpolated value) { return Function::usual_result(x, value); });
        return Simd::store(*warp.rows(in.dst[0]), results, lanes);
      }
    }
    compute([](const Argument& x, Interpolated value) { return Function::result(x, value); });
    Simd::store(*warp.rows(in.dst[0]), results, lanes);
  }
};

u32 power_of_two(float a) {
  const Parts<kF32> x(a);
  const u32 place = PowerOfTwo::place(x);
  const TableEntry& segment = kPowerSegments[place >> kPositionBits];
  return PowerOfTwo::result(x, interpolate(segment, place, truncated_square(place >> 2), PowerOfTwo::kRounding));
}

// Each binade from 2^-8 to 8 has its own number of segments, and below 1 its own scale. The coefficients are too wide
// for `interpolate`.
u32 hyperbolic_tangent(float a) {
  constexpr i32 kLeast = -8, kBinades = 11;
  static constexpr i32 kSegmentBits[kBinades] = {0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3};
  static constexpr i32 kFirstSegment[kBinades] = {0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43};
  const Parts<kF32> x(a);
  const i32 exponent = x.field - x.kBias, binade = std::clamp(exponent - kLeast, 0, kBinades - 1);
  const auto place = static_cast<i32>(x.fraction >> (23 - kPositionBits - kSegmentBits[binade]));
  const TableEntry& at = kTanhSegments[kFirstSegment[binade] + (place >> kPositionBits)];
  const double value = at.constant * 0x1p14 + static_cast<double>(at.linear) * (place & i32{kPositionMask}) +
                       static_cast<double>(at.quadratic) * truncated_square(place >> 2);
  const u32 normal = truncated(value * 0x1p-39) + (static_cast<u32>(std::min(exponent, 0)) << 23);
  const u32 magnitude = exponent < kLeast ? x.magnitude : exponent >= kLeast + kBinades ? u32{kF32.one()} : normal;
  return x.magnitude > x.kInfinity ? kNan32 : x.sign | magnitude;
}

// The 16-bit forms truncate the single-precision result.
template <auto kFunction, FloatFormat kFormat>
u32 of_half(const Instruction& in, u32 a) {
  const double x = signed_as(in.src[0], widen(a >> 16 * in.src[0].selector, kFormat));
  const float y = as_float(kFunction(static_cast<float>(x)));
  if (std::isnan(y)) return kFormat.nan();
  return narrow(y, kFormat, kFormat == kF16 && y >= 0x1p16F ? Rounding::Up : Rounding::Zero);
}

template <class Body, Type kType = Type::F32>
Handler decode_function(Decoder& d) {
  d.src(kType, Decoder::kNegAbs);
  return compiled<Body>(d);
}

template <class Body, auto kFunction>
Handler decode_with_halves(Decoder& d) {
  const std::optional<u32> brain = d.take_any({".F16", ".BF16"});
  if (!brain) return decode_function<Body>(d);
  d.src(*brain ? Type::BF16 : Type::F16, Decoder::kNegAbs, {"", ".H1"});
  return *brain ? kLaneByLane<of_half<kFunction, kBf16>> : kLaneByLane<of_half<kFunction, kF16>>;
}

Handler decode_mufu(Decoder& d) {
  d.dst();
  if (d.take(".RCP")) return decode_function<Approximate<Reciprocal<kF32>>>(d);
  if (d.take(".RSQ")) return decode_function<Approximate<ReciprocalRoot<kF32>>>(d);
  if (d.take(".RCP64H")) return decode_function<Approximate<Reciprocal<kF64High>>, Type::F64High>(d);
  if (d.take(".RSQ64H")) return decode_function<Approximate<ReciprocalRoot<kF64High>>, Type::F64High>(d);
  if (d.take(".SQRT")) return decode_function<Approximate<Root>>(d);
  if (d.take(".EX2")) return decode_with_halves<Approximate<PowerOfTwo>, power_of_two>(d);
  if (d.take(".LG2")) return decode_function<Approximate<Logarithm>>(d);
  if (d.take(".SIN")) return decode_function<Approximate<Sine<false>>>(d);
  if (d.take(".COS")) return decode_function<Approximate<Sine<true>>>(d);
  d.require_any({".TANH"});
  return decode_with_halves<ModifiedBody<hyperbolic_tangent>, hyperbolic_tangent>(d);
}

constexpr OpDef kOps[] = {{"MUFU", OpClass::Fp32, Op::Other, gpu::Pipe::Xu, decode_mufu}};

}  // namespace

Family mufu_ops() { return kOps; }

}  // namespace warpgrind::isa
