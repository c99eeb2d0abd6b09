// Seeded random kernels for SassKernel that work as real ones do: indices from the thread's and the block's, guards on
// those, loads and stores through them, branches, loops and barriers. Most warps behave alike, and some do not.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <random>
#include <string>

namespace warpgrind::testing {

class IndexingProgram {
 public:
  explicit IndexingProgram(unsigned seed) : random_(seed) {}

  // R8 to R13 are indices, R14 and R15 an address, and R16 to R23 data. Only some are stored at the end.
  std::string text(int statements) {
    std::string whole =
        "S2R R8, SR_TID.X; S2R R9, SR_TID.Y; S2R R10, SR_CTAID.X; S2UR UR4, SR_CTAID.X; UMOV UR5, 0x40;"
        "IMAD R11, R10, 0x40, R8; IMAD R12, R9, 0x10, R8; MOV R13, UR4; ISETP.GE.AND P0, P1, R10, 0x3, PT;"
        "ISETP.NE.AND P2, PT, R11, 0x4321, PT; STS [R12.X4+0x400], R11;";
    for (int r = 16; r < 24; ++r) whole += fmt::format("IMAD R{}, R11, {}, R9;", r, r);
    whole += body(statements, 0);
    for (int slot = 1; slot < 5; ++slot)
      whole += fmt::format("STG.E [R4.64+{}], {};", slot << 18, below(2) ? data() : index());
    return whole;
  }

 private:
  std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
  std::string one_of(std::initializer_list<std::string> choices) { return choices.begin()[below(choices.size())]; }
  std::string index() { return fmt::format("R{}", 8 + below(6)); }
  std::string data() { return fmt::format("R{}", 16 + below(8)); }
  std::string number() {
    return one_of({"0x1", "0x2", "0x4", "0x3", "0x20", "0x1f", "0x40", "0x1000", "-0x1", "0x7ff00"});
  }
  std::string predicate() { return one_of({"", "!"}) + fmt::format("P{}", below(3)); }

  std::string body(int statements, int depth) {
    std::string text;
    for (int i = 0; i < statements; ++i) {
      const std::uint32_t kind = below(depth < 2 ? 20 : 17);
      text += kind < 5    ? indexing()
              : kind < 7  ? comparison()
              : kind < 13 ? access()
              : kind < 17 ? arithmetic()
                          : flow(depth);
    }
    return text;
  }

  std::string indexing() {
    const std::string to = fmt::format("R{}", 11 + below(3)), a = index(), b = index(), n = number();
    const std::string shift = one_of({"0x1", "0x3", "0x5", "0x11", "0x1f"});
    return one_of({"", "", "", "", "", "@" + predicate() + " "}) +
           one_of({fmt::format("IADD3 {}, {}, {}, RZ;", to, a, n), fmt::format("IADD3 {}, {}, -{}, UR5;", to, a, b),
                   fmt::format("IMAD {}, R10, {}, {};", to, n, b), fmt::format("IMAD {}, {}, {}, R8;", to, a, b),
                   fmt::format("LEA {}, {}, {}, 0x2;", to, a, b),
                   fmt::format("SHF.R.U32.HI {}, RZ, {}, {};", to, shift, a),
                   fmt::format("SHF.R.S32.HI {}, RZ, {}, {};", to, shift, a),
                   fmt::format("IMAD.HI {}, {}, {}, RZ;", to, a, n),
                   fmt::format("LOP3.LUT {}, {}, {}, RZ, {}, !PT;", to, a, n, one_of({"0xc0", "0xc0", "0x3c", "0x30"})),
                   fmt::format("SEL {}, {}, {}, {};", to, a, b, predicate()), "UIADD3 UR5, UR5, UR4, URZ;"});
  }

  std::string comparison() {
    return fmt::format("ISETP{}{}{} P{}, PT, {}, {}, {};", one_of({".LT", ".GE", ".GT", ".LE", ".EQ", ".NE"}),
                       one_of({"", ".U32"}), one_of({".AND", ".AND", ".OR"}), below(3), index(),
                       one_of({number(), index(), "0x6000", "UR5"}), one_of({"PT", predicate()}));
  }

  // P3 keeps it within the first 256 KiB of the buffer, or within shared memory.
  std::string access() {
    const std::string at = index(), size = one_of({"", "", "", ".U8", ".64"});
    const std::string value = size == ".64" ? one_of({"R16", "R18"}) : data();
    const bool is_shared = below(3) == 0;
    const std::uint32_t shift = size == ".64" ? 3 : size.empty() ? 2 : 0;
    std::string text = fmt::format("ISETP.LT.U32.AND P3, PT, {}, {}, PT;", at, is_shared ? 0x100 : 0x7000);
    text += is_shared ? fmt::format("LEA R14, {}, 0x400, {};", at, shift)
                      : one_of({fmt::format("IMAD.WIDE R14, {}, {}, R2;", at, 1 << shift),
                                fmt::format("IMAD.WIDE.U32 R14, {}, 0x18, R2; IMAD.WIDE R14, {}, -0x10, R14;", at, at),
                                fmt::format("LEA R14, P4, {}, R2, 0x3; LEA.HI.X R15, {}, R3, RZ, 0x3, P4;", at, at)});
    for (std::uint32_t left = 1 + below(3); left > 0; --left) {
      const std::string address = fmt::format("[R14{}+{}]", is_shared ? "" : ".64", 8 * below(20));
      const std::string space = is_shared ? "S" : "G.E";
      text += below(4) ? fmt::format("@P3 LD{}{} {}, {};", space, size, value, address)
                       : fmt::format("@P3 ST{}{} {}, {};", space, size, address, one_of({value, "R12", "RZ"}));
    }
    return text;
  }

  std::string arithmetic() {
    return one_of({"", "", "@" + predicate() + " "}) +
           one_of({fmt::format("IADD3 {}, {}, {}, {};", data(), data(), data(), index()),
                   fmt::format("BREV {}, {};", data(), data()),
                   fmt::format("FFMA {}, {}, {}, {};", data(), data(), data(), data()),
                   fmt::format("P2R {}, PR, {}, 0x7;", data(), data()),
                   fmt::format("ISETP.GT.AND P2, PT, {}, {}, PT;", data(), data())});
  }

  std::string flow(int depth) {
    const int label = labels_++;
    const std::string inner = body(1 + below(4), depth + 1);
    switch (below(depth ? 2 : 5)) {
      case 0:
        return fmt::format("BSSY B{0}, `(e{1}); @{2} BRA `(j{1}); {3} j{1}: BSYNC B{0}; e{1}: NOP;", depth, label,
                           predicate(), inner);
      case 1:
        return fmt::format(
            "BSSY B{0}, `(e{1}); LOP3.LUT R{2}, {3}, 0x3, RZ, 0xc0, !PT; t{1}: {4} IADD3 R{2}, R{2}, -0x1, RZ;"
            "ISETP.GE.AND P5, PT, R{2}, RZ, PT; @P5 BRA `(t{1}); BSYNC B{0}; e{1}: NOP;",
            depth, label, 24 + depth, one_of({"R10", "0x3", "R8"}), inner);
      case 2: return "BAR.SYNC 0x0;" + inner;
      case 3: return "ISETP.GT.AND P5, PT, R11, 0x7700, PT; @P5 EXIT;" + inner;
      default: return fmt::format("BRA `(j{0}); {1} j{0}: NOP;", label, inner);
    }
  }

  std::mt19937 random_;
  int labels_ = 0;
};

}  // namespace warpgrind::testing
