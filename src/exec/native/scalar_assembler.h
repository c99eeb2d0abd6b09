// Emits what an affine segment does before its instructions: it computes its scalars into the frame, checks them, and
// locates its groups of accesses.
#pragma once

#include <xbyak/xbyak.h>

#include "exec/native/affine_segment.h"
#include "exec/native/lane_assembler.h"

namespace warpgrind::exec {

class ScalarAssembler {
 public:
  // The code goes to `failed` if a check does. The addresses of repeats are noted only if an observer
  // `needs_addresses`.
  ScalarAssembler(const LaunchConstants& constants, Xbyak::CodeGenerator& code, LaneAssembler& lanes,
                  const Xbyak::Label& failed, bool needs_addresses)
      : constants_(constants), code_(code), lanes_(lanes), failed_(failed), needs_addresses_(needs_addresses) {}

  void write(AffineSegment& segment);

 private:
  void check_row(isa::u32 row, const isa::Row& distances);
  void load(const Xbyak::Reg32& to, Scalar scalar);
  void compute(const ScalarProgram::Node& node);
  void operate(LaneOp op, isa::u32 shift);
  void add_pair(Scalar low, Scalar high);
  void locate(AccessGroup& group);
  void locate_in_page(const AccessGroup& group);
  void prefetch(const AccessGroup& group);

  const LaunchConstants& constants_;
  Xbyak::CodeGenerator& code_;
  LaneAssembler& lanes_;
  const Xbyak::Label& failed_;
  const bool needs_addresses_;
};

}  // namespace warpgrind::exec
