// Barriers that live in shared memory (PTX's mbarrier, cuda::barrier). ptxas's own code sets them up and reads them, so
// their layouts are the ones that it assumes. Copies complete at once, so a copy's arrival is an ordinary one.
#include "isa/families/mbarrier.h"

#include "isa/addressing.h"
#include "isa/families/move.h"
#include "isa/opcode_table.h"
#include "isa/row_layout.h"

namespace warpgrind::isa {
namespace {

using gpu::Pipe;
constexpr int kOperand = 2;

// Both layouts keep the phase in the top bit, and count up from minus the number of arrivals that a phase needs.
struct Field {
  int shift, bits;

  u64 mask() const { return ((u64{1} << bits) - 1) << shift; }
  u64 of(u64 state) const { return (state & mask()) >> shift; }
  u64 plus(u64 state, u64 amount) const { return (state & ~mask()) | ((state + (amount << shift)) & mask()); }
};
constexpr u64 kPhase = u64{1} << 63;

u64 arrive_before_hopper(u64 state) {
  constexpr Field kArrived{32, 31};
  constexpr u32 kExpectedBias = 1 << 30;
  state = kArrived.plus(state, 1);
  return kArrived.of(state) ? state : kArrived.plus(state ^ kPhase, static_cast<u32>(state) - kExpectedBias);
}

// In `mode`: how many arrive and how many bytes become expected, each a multiple of one or of the operand.
constexpr u32 kArriveOne = 1, kArriveOperand = 2, kExpectOne = 4, kExpectOperand = 8, kCompletes = 16, kDrop = 32,
              kReturnsLanes = 64, kBeforeHopper = 128;

u64 arrive(u32 mode, u64 state, u32 operand) {
  if (mode & kBeforeHopper) return arrive_before_hopper(state);
  constexpr Field kExpected{1, 20}, kBytes{21, 21}, kArrived{43, 20};
  const u64 arrivals = mode & kArriveOperand ? operand : (mode & kArriveOne) != 0;
  const u64 bytes = mode & kExpectOperand ? operand : (mode & kExpectOne) != 0;
  if (mode & kDrop) state = kExpected.plus(state, arrivals);
  state = kArrived.plus(kBytes.plus(state, mode & kCompletes ? 0 - bytes : bytes), arrivals);
  return kArrived.of(state) || kBytes.of(state) ? state : kArrived.plus(state ^ kPhase, kExpected.of(state));
}

u64& state_at(std::byte* host) { return *reinterpret_cast<u64*>(host); }

// Every lane gets the state from before the warp arrived.
void arrive_at(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lanes, effects);
  const Row operands = *warp.rows(in.src[kOperand]);
  Row* before = warp.rows(in.dst[0]);
  const Access& access = effects.shared;
  for_each_location(warp, in, effects, [&](Space, u32 lane, std::byte* host) {
    const auto same_barrier = [&](u32 other) { return access.address(other) == access.address(lane); };
    before[0][lane] = in.mode & kReturnsLanes ? lanes & lanes_where<Portable>(same_barrier) : state_at(host);
    before[1][lane] = state_at(host) >> 32;
  });
  for_each_location(warp, in, effects, [&](Space, u32 lane, std::byte* host) {
    state_at(host) = arrive(in.mode, state_at(host), operands[lane]);
  });
}

void initialise(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lane_bit(first_lane(lanes)), effects);
  for_each_location(warp, in, effects, [&](Space, u32 lane, std::byte* host) {
    state_at(host) = Source<u64, false>(warp, in.src[kOperand])[lane];
  });
}

// Whether the phase that the operand's top bit names is over.
void check_phase(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lanes, effects);
  LaneMask over = 0;
  for_each_location(warp, in, effects, [&](Space, u32 lane, std::byte* host) {
    over |= ((state_at(host) >> 32 ^ (*warp.rows(in.src[kOperand]))[lane]) >> 31) << lane;
  });
  warp.set(in.dst_predicate[0], over, lanes);
}

void invalidate(Warp& warp, const Instruction& in, LaneMask lanes, Effects& effects) {
  compute_accesses(warp, in, lanes, effects);
}

void decode_barrier_address(Decoder& d, MemoryOp op) {
  d.instruction().memory = {.space = Space::Shared, .op = op, .bytes = 8, .merges_lanes = true};
  d.instruction().offset = decode_address(d, false);
}

Handler decode_syncs(Decoder& d) {
  constexpr u32 kAmounts[] = {
      kArriveOne, kArriveOperand, kExpectOne, kExpectOperand, kExpectOperand | kCompletes, kArriveOne | kExpectOperand};
  const u32 operation = d.require_any({".ARRIVE", ".PHASECHK", ".EXCH", ".CCTL"});
  if (operation == 3) {
    if (d.require_any({".IV", ".IVALL"})) return [](Warp&, const Instruction&, LaneMask, Effects&) {};
    decode_barrier_address(d, MemoryOp::Atomic);
    return invalidate;
  }
  d.require_any({operation == 2 ? ".64" : ".TRANS64"});
  if (operation == 0) {
    d.take(".RED");
    d.instruction().mode = kAmounts[d.take_any({".A1T0", ".ART0", ".A0T1", ".A0TR", ".A0TX"}).value_or(5)] |
                           (d.take(".OPTOUT") ? kDrop : 0) | (d.take(".TMASK") ? kReturnsLanes : 0);
    d.dst(2);
  } else if (operation == 1) {
    d.take(".TRYWAIT");  // may give up at any time, so it need not wait at all
    d.dst_predicate();
  } else if (!d.take_operand("URZ")) {
    d.refuse("an exchange whose result is used");
  }
  decode_barrier_address(d, MemoryOp::Atomic);
  d.src_words(operation == 2 ? 2 : 1);
  return operation == 0 ? arrive_at : operation == 1 ? check_phase : initialise;
}

Handler decode_arrives(Decoder& d) {
  d.require_any({".LDGSTSBAR"});
  d.require_any({".64"});
  if (d.arch() < 90) return decode_shared_arrive(d);
  d.instruction().mode = d.require_any({".ARVCNT", ".TRANSCNT"}) ? kExpectOne | kCompletes : kArriveOne;
  d.optional_dst(2);
  decode_barrier_address(d, MemoryOp::Atomic);
  return arrive_at;
}

// ptxas borrows the return-address register as scratch space around a barrier's state.
Handler decode_rpcmov(Decoder& d) {
  const auto take_half = [&](Operand& operand) {
    const bool low = d.take_operand("Rpc.LO"), high = !low && d.take_operand("Rpc.HI");
    if (low || high) operand = d.context().rows.in_warp(RowLayout::Part::ReturnAddress, high, 1);
    return low || high;
  };
  d.require_any({".32"});
  if (!take_half(d.instruction().dst[0])) d.dst();
  if (!take_half(d.instruction().src[0])) d.src();
  return move_handler(d, 1);
}

constexpr OpDef kOps[] = {
    {.name = "SYNCS", .pipe = Pipe::Lsu, .decode = decode_syncs},
    {.name = "ARRIVES", .pipe = Pipe::Lsu, .decode = decode_arrives},
    {.name = "RPCMOV", .pipe = Pipe::Alu, .decode = decode_rpcmov},
};

}  // namespace

Handler decode_shared_arrive(Decoder& d) {
  d.instruction().mode = kBeforeHopper;
  d.optional_dst(2);
  decode_barrier_address(d, MemoryOp::Atomic);
  return arrive_at;
}

void complete_bytes(std::byte* barrier, u32 bytes) {
  state_at(barrier) = arrive(kExpectOperand | kCompletes, state_at(barrier), bytes);
}

Family mbarrier_ops() { return kOps; }

}  // namespace warpgrind::isa
