// A decoded SASS instruction: what its handler, the counters and the timing model read. It holds no text.
#pragma once

#include <array>

#include "gpu/pipe.h"
#include "isa/facts.h"
#include "isa/lanes.h"

namespace warpgrind::isa {

struct Warp;
struct Instruction;
struct Effects;

// Called with the lanes that execute the instruction, and with none only if it is `unguarded`.
using Handler = void (*)(Warp&, const Instruction&, LaneMask, Effects&);

// Every value operand is a row, so a handler has one form for all kinds of operand. A uniform register is a row of
// the warp with equal lanes; RZ, immediates and constant-bank words are rows that the launch shares.
enum class File : u8 { Warp, Launch };

struct Operand {
  static constexpr u8 kNegate = 1, kAbsolute = 2, kInvert = 4;

  u32 row = 0;  // a wide operand continues in the next rows
  File file = File::Launch;
  u8 modifiers = 0;
  u8 selector = 0;  // a suffix such as .H1_H1, in the family's own code
  u8 words = 0;     // in the warp's file
};

// An index into Warp::predicates: P0 to P6, PT, UP0 to UP6, UPT, and a place for results that are thrown away.
struct Predicate {
  static constexpr u8 kTrue = 7, kFirstUniform = 8, kDiscard = 16, kCount = 17;

  bool is_constant() const { return index % 8 == kTrue; }
  bool always_holds() const { return is_constant() && !flip; }

  u8 index = kTrue;
  i8 flip = 0;  // -1 for !P
};

// The scheduling fields that ptxas writes.
struct Control {
  static constexpr u8 kNoScoreboard = 7;

  u8 stall = 0;
  bool yield = false;
  u8 write_scoreboard = kNoScoreboard;
  u8 read_scoreboard = kNoScoreboard;
  u8 wait_mask = 0;
};

enum class Flow : u8 {
  Next,      // goes on to the next instruction with the same lanes
  Branch,    // BRA, BRX, JMP, JMX
  Call,      // CALL, RET
  Converge,  // BSYNC, WARPSYNC, BREAK, YIELD: may hand the warp to other lanes
  Barrier,
  Sleep,
  Wait,  // for an mbarrier or the cluster's barrier
  Exit,
};

// Remote is the shared memory of the cluster's other blocks, which only generic addresses reach.
enum class Space : u8 { None, Global, Shared, Local, Constant, Generic, GlobalToShared, Texture, Remote };
enum class MemoryOp : u8 { None, Load, Store, Atomic, Reduction, MatrixLoad, MatrixStore, Prefetch, Fence };

struct MemoryUse {
  Space space = Space::None;
  MemoryOp op = MemoryOp::None;
  u8 bytes = 0;           // for each lane
  bool coherent = false;  // .STRONG at GPU or system scope, and all atomics: how blocks talk to each other
  bool bypasses_l1 = false;
  bool read_only : 1 = false;     // .CONSTANT
  bool floating : 1 = false;      // an atomic on floating-point values
  bool merges_lanes : 1 = false;  // ATOMS.POPC.INC serves all lanes at one address at once
  bool compares : 1 = false;      // a compare-and-swap, which passes through shared memory twice
  bool spins : 1 = false;         // ATOMS.CAST.SPIN serves one lane in each bank, and fails the others
  bool strong : 1 = false;        // volatile, relaxed or atomic, at any scope
  bool within_block : 1 = false;  // that scope is the block
  bool system_scope : 1 = false;  // it takes in the host and other GPUs
  bool sign_extends : 1 = false;
  bool zero_fills : 1 = false;  // a copy that may read less than it writes
  Update update = Update::Add;  // of an atomic
  Number number = Number::Unsigned;
};

// Consecutive general registers that an operand names.
struct RegisterSpan {
  u8 first = 0, count = 0;  // none if count is 0
  bool reuse = false;
};

// How a comparison joins its result with a source predicate: (x & p & both) ^ ((x ^ p) & either).
struct Combine {
  i8 both = -1, either = 0;  // AND; OR sets both, XOR only the second
  i8 invert = 0;             // -1 if the handler computes the opposite comparison
};

struct alignas(64) Instruction {
  // Of a branch or an exit.
  bool is_unconditional() const { return guard.always_holds() && src_predicate[0].always_holds() && !unguarded; }

  Handler handler = nullptr;
  Predicate guard;
  i8 widen = 0;             // -1 on the uniform datapath, whose handlers write all lanes whichever are active
  bool unguarded = false;   // BRA.DIV and BRA.CONV act even if the guard holds in no lane
  bool polls = false;       // yields, sleeps or reads the clock, as loops do that wait for something
  bool uneventful = false;  // no guard, memory access, change of flow or poll: it only computes
  Flow flow = Flow::Next;
  gpu::Pipe pipe = gpu::Pipe::None;
  Combine combine;
  MemoryUse memory;
  u16 kind = 0;    // index into Program::kinds
  u32 index = 0;   // in Program::instructions
  u32 mode = 0;    // modifiers, in a code that only its family reads
  i32 offset = 0;  // an address's constant part, or a branch target's distance in instructions
  std::array<Operand, 2> dst{};
  std::array<Operand, 5> src{};
  std::array<Predicate, 2> dst_predicate{{{Predicate::kDiscard}, {Predicate::kDiscard}}};
  std::array<Predicate, 3> src_predicate{};

  Control control;
  std::array<RegisterSpan, 4> reads{};  // by source position
  std::array<RegisterSpan, 2> writes{};
  Facts facts;
};

}  // namespace warpgrind::isa
