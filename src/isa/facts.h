// What an instruction is, in types. The layers above read these, and never an instruction's text or its `mode`.
#pragma once

#include <initializer_list>

#include "isa/lanes.h"

namespace warpgrind::isa {

// Nsight Compute's classes. They follow the instruction set reference, except where an H100's counts show otherwise:
// SEL, MOV and BREV are in none. A uniform instruction has the class of its vector twin.
enum class OpClass : u8 { Unset, None, Fp16, Fp32, Fp64, Integer, Conversion, Control, Memory, InterThread };

// The row gives it, and the decode function may refine it.
enum class Op : u8 {
  Unset,
  Other,  // nothing above `isa` treats it apart from the rest of its class and pipe
  Nothing,

  Add,
  Multiply,
  MultiplyAdd,
  AddPairs,  // two FP32 values in each lane
  MultiplyPairs,
  MultiplyAddPairs,
  ShiftAndAdd,
  FunnelShift,
  Logic,
  CombinePredicates,
  PackPredicates,  // all seven, into a register
  Compare,         // into predicates
  MinOrMax,
  Select,
  CheckDivision,
  MatrixProduct,

  ReadSpecial,
  ReadThreadIndex,
  ReadBlockIndex,
  Shuffle,
  Match,
  WarpReduction,

  Access,  // as its MemoryUse says
  ConstantLoad,
  AsyncCopy,     // cp.async
  CommitCopies,  // of cp.async
  AwaitCount,    // until a scoreboard has fallen to a count
  Fence,
  AwaitLaunch,  // griddepcontrol.wait
  ProxyFence,   // between a thread's own accesses and those of the asynchronous units

  Branch,
  IndirectBranch,
  Call,
  Return,
  Exit,
  BeginRegion,  // whose lanes will meet again
  Join,
  LeaveRegion,
  WarpSync,
  Yield,
  Sleep,

  BlockBarrier,
  BarrierArrival,  // which does not wait
  BarrierVote,
  ClusterArrival,
  ClusterWait,
  MbarrierInit,
  MbarrierArrival,
  MbarrierArrivalAfterCopies,
  MbarrierTest,
  MbarrierInvalidate,

  BulkCopy,  // by the copy engine, with or without a tensor map
  CommitBulkCopies,
  PrefetchTensorMap,
  InvalidateTensorMap,
  RemoteStore,  // st.async and red.async

  WarpgroupProduct,  // wgmma
  WarpgroupFence,
  WarpgroupWait,

  TensorMemoryAllocation,  // or the freeing of one
  TensorMemoryTransfer,    // from or to registers
  TensorMemoryWork,        // a product or a copy, or the commit that follows them
};

constexpr bool uses_mbarrier(Op op) { return op >= Op::MbarrierInit && op <= Op::MbarrierInvalidate; }

// What modifiers say about arithmetic.
enum class Variant : u8 {
  Wide,
  High,
  Carry,     // from the word below
  Extended,  // a comparison that goes on from the word below
  Unsigned,  // 32 bits
  Signed,
  Unsigned64,
  Signed64,
  SignExtend,
  Left,
  Wrap,
  FlushToZero,
  Fp32,      // a matrix product's sums
  Absolute,  // a call's address
  Other,     // any that is not named here, and changes what the instruction does
};

class Variants {
 public:
  constexpr Variants(std::initializer_list<Variant> variants = {}) {
    for (const Variant each : variants) add(each);
  }
  constexpr void add(Variant variant) { bits_ |= 1 << static_cast<int>(variant); }
  constexpr bool has(Variant variant) const { return bits_ >> static_cast<int>(variant) & 1; }
  constexpr bool are_among(Variants others) const { return !(bits_ & ~others.bits_); }

 private:
  u16 bits_ = 0;
};

// The outcomes for which a comparison holds.
enum class Relation : u8 { Never, Lt, Eq, Le, Gt, Ne, Ge, Ordered, Unordered, Ltu, Equ, Leu, Gtu, Neu, Geu, Always };

// How an atomic or a reduction changes memory, and what it takes the bits for.
enum class Update : u8 { Add, Min, Max, Inc, Dec, And, Or, Xor, Exchange, CompareAndSwap, CompareAndStore };
enum class Number : u8 { Unsigned, Signed, Float, Halves, BrainHalves };

inline constexpr u32 kWarpgroupWarps = 4;

// A product of 64 rows, each with 32 bytes of A.
struct WarpgroupShape {
  u16 columns = 0;  // none for one that only commits
  bool a_in_registers = false, sparse = false;
  bool commits = false;  // it ends a group

  // Of 128 bytes, in which the four warps together read their factors from shared memory.
  u32 wavefronts() const { return columns ? (a_in_registers ? 0 : 16) + columns / (sparse ? 2 : 4) : 0; }
  u32 wavefronts_of(u32 subpartition) const {
    return (wavefronts() + subpartition % kWarpgroupWarps) / kWarpgroupWarps;
  }
};

struct Facts {
  OpClass op_class = OpClass::None;
  Op op = Op::Other;
  Variants variants;
  Relation relation = Relation::Never;
  bool starts_work = false;  // it leaves Effects::work for the driver to complete
  u8 scoreboard = 0;         // AwaitCount
  u8 pending = 0;            // AwaitCount, WarpgroupWait: how many of the latest may go on
  u8 region = 0;             // BeginRegion, Join, LeaveRegion: the convergence barrier
  u8 shift = 0;              // ShiftAndAdd
  u8 axis = 0;               // ReadThreadIndex, ReadBlockIndex
  WarpgroupShape product;
  u16 truth_tables = 0;  // Logic, CombinePredicates: a byte for each result
};

}  // namespace warpgrind::isa
