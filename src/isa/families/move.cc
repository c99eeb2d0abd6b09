// Moves between registers, uniform registers and predicates.
#include "isa/families/move.h"

#include "isa/lanewise.h"
#include "isa/opcode_table.h"

namespace warpgrind::isa {
namespace {

using gpu::Pipe;

template <u32 kWords>
struct Move {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
    for (u32 i = 0; i < kWords; ++i) Simd::store(warp.rows(in.dst[0])[i], warp.rows(in.src[0])[i], lanes);
  }
};

Handler decode_mov(Decoder& d) {
  const u32 words = d.take(".64") ? 2 : 1;
  d.take(".SPILL");  // of a uniform register, which R2UR.FILL brings back
  d.dst(words);
  d.src_words(words);
  d.take_operand("0xf");  // all four lanes of each quad
  return move_handler(d, words);
}

u32 select(u32 a, u32 b, bool first) { return first ? a : b; }
u64 select_wide(u64 a, u64 b, bool first) { return first ? a : b; }

Handler decode_sel(Decoder& d) {
  const u32 words = d.take(".64") ? 2 : 1;
  d.dst(words);
  d.src_words(words);
  d.src_words(words);
  d.src_predicate();
  return words == 2 ? lanewise<select_wide>(d) : lanewise<select>(d);
}

// P2R and R2P move the predicates that a mask names to or from the byte whose first bit is `offset`.
// The first of the seven predicates is in `mode`.
void predicates_to_register(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
  for (const u32 lane : each_lane(lanes)) {
    u32 bits = 0;
    for (u32 i = 0; i < Predicate::kTrue; ++i) bits |= (warp.predicates[in.mode + i] >> lane & 1) << i;
    const u32 rest = (*warp.rows(in.src[0]))[lane], mask = ((*warp.rows(in.src[1]))[lane] & 0xff) << in.offset;
    (*warp.rows(in.dst[0]))[lane] = (rest & ~mask) | (bits << in.offset & mask);
  }
}

struct RegisterToPredicates {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
    const Row &value = *warp.rows(in.src[0]), &mask = *warp.rows(in.src[1]);
    for (u32 i = 0; i < Predicate::kTrue; ++i) {
      const LaneMask set = lanes_where<Simd>([&](u32 lane) { return value[lane] >> (in.offset + i) & 1; });
      const LaneMask chosen = lanes_where<Simd>([&](u32 lane) { return mask[lane] >> i & 1; });
      warp.set({static_cast<u8>(in.mode + i)}, set, lanes & chosen);
    }
  }
};

void decode_predicate_file(Decoder& d) {
  const bool uniform = d.take_operand("UPR");
  if (!uniform && !d.take_operand("PR")) d.refuse("PR was expected");
  d.instruction().mode = uniform ? Predicate::kFirstUniform : 0;
}

Handler decode_p2r(Decoder& d) {
  d.instruction().offset = 8 * d.take_any({".B0", ".B1", ".B2", ".B3"}).value_or(0);
  d.dst();
  decode_predicate_file(d);
  d.src();
  d.src();
  return predicates_to_register;
}

Handler decode_r2p(Decoder& d) {
  decode_predicate_file(d);
  d.instruction().offset = 8 * (d.src(Type::I32, 0, {"", ".B1", ".B2", ".B3"}).selector);
  if (d.operands_left()) {
    d.src();
  } else {
    d.src_value(0xff);
  }
  return compiled<RegisterToPredicates>(d);
}

// Takes the first lane's value. The predicate marks the lanes whose own differs; with .OR it keeps its marks too.
struct RegisterToUniform {
  template <class Simd>
  static void run(Warp& warp, const Instruction& in, LaneMask lanes, Effects&) {
    const Row& row = *warp.rows(in.src[0]);
    const u32 value = row[first_lane(lanes)];
    const LaneMask differing = lanes_where<Simd>([&](u32 lane) { return row[lane] != value; });
    warp.set(in.dst_predicate[0], differing, in.mode ? lanes & differing : lanes);
    Simd::fill(*warp.rows(in.dst[0]), value, kAllLanes);
  }
};

Handler decode_r2ur(Decoder& d) {
  d.take_any({".BROADCAST", ".FILL"});
  d.instruction().mode = d.take(".OR");
  d.optional_dst_predicate();
  d.dst();
  d.src();
  return compiled<RegisterToUniform>(d);
}

constexpr OpDef kOps[] = {
    {"MOV", OpClass::None, Op::Other, Pipe::Alu, decode_mov},
    {"SEL", OpClass::None, Op::Select, Pipe::Alu, decode_sel},
    {"P2R", OpClass::None, Op::PackPredicates, Pipe::Alu, decode_p2r},
    {"R2P", OpClass::None, Op::Other, Pipe::Alu, decode_r2p},
    {"R2UR", OpClass::None, Op::Other, Pipe::Alu, decode_r2ur},
    {"UMOV", OpClass::None, Op::Other, Pipe::None, decode_mov, kUniform},
    {"USEL", OpClass::None, Op::Select, Pipe::Uniform, decode_sel, kUniform},
    {"UP2UR", OpClass::None, Op::PackPredicates, Pipe::Uniform, decode_p2r, kUniform},
    {"UR2UP", OpClass::None, Op::Other, Pipe::Uniform, decode_r2p, kUniform},
};

}  // namespace

Handler move_handler(SimdTarget target, u32 words) {
  const auto of = [&]<u32 kWords>() {
    return compiled_for<Move<kWords>, void, Warp&, const Instruction&, LaneMask, Effects&>(target);
  };
  return words == 4 ? of.operator()<4>() : words == 2 ? of.operator()<2>() : of.operator()<1>();
}

Family move_ops() { return kOps; }

}  // namespace warpgrind::isa
