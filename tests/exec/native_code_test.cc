// Compiled traces against the handlers, on seeded random programs.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "exec/block.h"
#include "exec/native/native_code.h"
#include "exec/plain_driver.h"
#include "support/indexing_program.h"
#include "support/sass_kernel.h"

namespace warpgrind::exec {
namespace {

using testing::SassKernel;

// A letter after % stands for a random operand; see `operand`.
constexpr const char* kForms[] = {"MOV %r, %v",
                                  "LDC.64 %w, c[0x0][0x0]",
                                  "HFMA2.MMA %r, -RZ, RZ, 1.5, 0",
                                  "CS2R %w, SRZ",
                                  "S2R %r, SR_TID.X",
                                  "S2R %r, SR_CTAID.X",
                                  "IADD3 %r, %n, %n, %v",
                                  "IADD3 %r, %p, %p, %n, %n, %v",
                                  "IADD3 %r, %p, %r, %v, RZ",
                                  "IADD3.X %r, %t, %v, %v, %c, %c",
                                  "IADD3.X %r, %p, %t, %r, %v, %c, %c",
                                  "VIADD %r, %r, %n",
                                  "IMAD %r, %v, %v, %n",
                                  "IMAD.X %r, %r, %v, %t, %c",
                                  "IMAD.WIDE %w, %r, %v, %w",
                                  "IMAD.WIDE.U32 %w, %r, %v, %w",
                                  "IMAD.HI %r, %r, %v, RZ",
                                  "IMAD.HI.U32 %r, %r, %v, %w",
                                  "LEA %r, %r, %v, %s",
                                  "LEA %r, %p, %r, %v, %s",
                                  "LEA.HI %r, %r, %v, %r, %s",
                                  "LEA.HI.X %r, %r, %v, %r, %s, %c",
                                  "LEA.HI.X.SX32 %r, %r, %v, %s, %c",
                                  "SHF.L.U32 %r, %r, %v, RZ",
                                  "SHF.R.S32.HI %r, RZ, %v, %r",
                                  "SHF.R.U32.HI %r, RZ, %v, %r",
                                  "SHF.R.U64 %r, %r, %s, %r",
                                  "SHF.L.U64.HI %r, %r, %s, %r",
                                  "SHF.L.W.U32.HI %r, %r, %s, %r",
                                  "SHF.R.W.U32.HI %r, %r, %s, %r",
                                  "ISETP%i%j %p, %p, %r, %v, %c",
                                  "ISETP%i.U32%j %p, PT, %r, %v, %c",
                                  "ISETP%i.U32%j.EX %p, PT, %r, %v, %c, %c",
                                  "ISETP%i%j.EX %p, PT, %v, %v, %c, %c",
                                  "LOP3.LUT %r, %r, %v, %v, %l, !PT",
                                  "LOP3.LUT %p, %r, %r, %v, RZ, %l, %c",
                                  "PLOP3.LUT %p, %p, %c, %c, %c, %l, %l",
                                  "VIMNMX %r, %r, %v, PT",
                                  "IMNMX.U32 %r, %r, %v, !PT",
                                  "SEL %r, %r, %v, %c",
                                  "FSEL %r, %f, %f, %c",
                                  "FADD %r, %f, %f",
                                  "FMUL %r, %f, 0.25",
                                  "FFMA %r, %f, %f, %f",
                                  "FADD.FTZ %r, %f, %f",
                                  "FMUL.FTZ %r, %f, %f",
                                  "FFMA.FTZ %r, %f, %f, %f",
                                  "FCHK %p, %f, %f",
                                  "FSETP%k%j %p, %p, %f, %f, %c",
                                  "UIADD3 %u, UP0, %u, %s, URZ",
                                  "UIMAD %u, %u, %u, %u",
                                  "UISETP%i%j UP1, UPT, %u, %u, !UP0",
                                  "USEL %u, %u, %s, UP1",
                                  "ULEA %u, %u, %u, %s",
                                  "PLOP3.LUT %p, PT, %c, PT, UP1, %l, 0x0",
                                  "BREV %r, %r",
                                  "LDG.E %r, [R4.64]",
                                  "STS [R0.X4+0x400], %r",
                                  "LDS %r, [R0.X4+0x400]"};

class ProgramWriter {
 public:
  explicit ProgramWriter(unsigned seed) : random_(seed) {}

  std::uint32_t word() {
    constexpr std::uint32_t kEdges[] = {0,          1,          2,          4,          31,
                                        32,         0x7fffffff, 0x80000000, 0xffffffff, 0x7f800000,
                                        0x3f800000, 0x00800000, 0x3f7fffff, 0x7f7fffff};
    return below(2) ? kEdges[below(std::size(kEdges))] : random_();
  }

  // R8 to R31 come from the buffer and go back to it, with the predicates. Odd blocks diverge.
  std::string program(int length) {
    std::string text =
        "S2R R6, SR_CTAID.X; R2UR UR4, R6; UMOV UR5, 0x9; UMOV UR6, -0x3; UISETP.EQ.AND UP0, UP1, UR4, URZ, UPT;";
    for (int r = 8; r < 32; ++r) text += "LDG.E R" + std::to_string(r) + ", [R4.64+" + std::to_string(r << 16) + "];";
    text += "R2P PR, R8, 0x7f; LOP3.LUT P6, RZ, R6, 0x1, R9, 0x80, !PT; BSSY B0, `(end); @P6 BRA `(join);";
    for (int i = 0; i < length; ++i) {
      const std::string_view form = kForms[below(std::size(kForms))];
      if (below(4) == 0) text += form[0] == 'U' ? "@UP0 " : "@" + operand('c') + " ";
      for (std::size_t at = 0; at < form.size(); ++at)
        text += form[at] == '%' ? operand(form[++at]) : std::string(1, form[at]);
      text += ";";
    }
    text += "join: BSYNC B0; end: P2R R7, PR, RZ, 0x7f; IADD3 R6, UR4, UR5, UR6;";
    for (int r = 6; r < 32; ++r) text += "STG.E [R4.64+" + std::to_string(r << 16) + "], R" + std::to_string(r) + ";";
    return text;
  }

 private:
  std::uint32_t below(std::size_t limit) { return random_() % limit; }
  std::string one_of(std::initializer_list<std::string> choices) { return choices.begin()[below(choices.size())]; }

  std::string operand(char kind) {
    const auto numbered = [&](const char* prefix, std::uint32_t number) { return prefix + std::to_string(number); };
    switch (kind) {
      case 'r': return numbered("R", 8 + below(24));
      case 'w': return numbered("R", 8 + 2 * below(12));
      case 'u': return numbered("UR", 4 + below(3));
      case 'p': return numbered("P", below(6));
      case 's': return numbered("", below(32));
      case 'l': return numbered("", below(256));
      case 'v': return one_of({operand('r'), operand('r'), operand('u'), "RZ", numbered("", word())});
      case 'n': return one_of({operand('v'), "-" + operand('r')});
      case 't': return one_of({"", "~"}) + operand('r');
      case 'c': return one_of({"", "!"}) + one_of({operand('p'), operand('p'), "PT"});
      case 'f': return one_of({"", "-"}) + one_of({operand('r'), "|" + operand('r') + "|", "RZ"});
      case 'i': return one_of({".LT", ".LE", ".GT", ".GE", ".EQ", ".NE"});
      case 'j': return one_of({".AND", ".OR", ".XOR"});
      default: return one_of({operand('i'), operand('i') + "U", ".NAN", ".NUM"});
    }
  }

  std::mt19937 random_;
};

constexpr std::uint32_t kBlocks = 4 * NativeCode::kVisitsBeforeCompiling;

std::vector<std::uint32_t> page_of_inputs(ProgramWriter& writer) {
  std::vector<std::uint32_t> inputs(isa::AddressSpace::kPageBytes / sizeof(std::uint32_t));
  for (std::uint32_t& word : inputs) word = writer.word();
  return inputs;
}

// The first target is the portable one, which compiles nothing.
void assert_targets_agree(const std::string& text, const std::vector<std::uint32_t>& inputs, Dim3 threads = {32}) {
  std::vector<std::uint32_t> reference;
  for (const isa::SimdTarget target : isa::supported_simd_targets()) {
    SassKernel kernel(text, target);
    std::ranges::copy(inputs, kernel.words.begin());
    Launch& launch = kernel.launch(kBlocks, threads);
    const std::optional<KernelFault> fault = run_plain(launch, 1);
    ASSERT_FALSE(fault) << describe(*fault, launch);
    if (reference.empty()) reference = kernel.words;
    ASSERT_TRUE(kernel.words == reference)
        << "R" << (std::ranges::mismatch(kernel.words, reference).in2 - reference.begin()) / 0x4000 << " in " << text;
  }
}

TEST(NativeCode, GivesTheBitsThatTheHandlersGive) {
  ProgramWriter writer(1);
  const std::vector<std::uint32_t> inputs = page_of_inputs(writer);
  for (int round = 0; round < 80; ++round) {
    const std::string text = writer.program(1 + round);  // short ones first, as those are easier to read
    ASSERT_NO_FATAL_FAILURE(assert_targets_agree(text, inputs));
  }
}

// R2 and R3 hold addresses whose lanes are equal, adjacent or apart, all or in runs of eight; R7 is their twin in
// shared memory. From block 400 on the lanes lie in another way, and some blocks are shifted by a word.
TEST(NativeCode, FusedLoadsGiveWhatLoadsByThemselvesGive) {
  std::mt19937 random(2);
  ProgramWriter writer(2);
  const std::vector<std::uint32_t> inputs = page_of_inputs(writer);
  const auto reg = [&](std::uint32_t words) { return "R" + std::to_string(8 + random() % (24 / words) * words); };
  for (int round = 0; round < 32; ++round) {
    const int stride = std::array{0, 4, 12}[round % 3], run_bytes = round / 3 % 2 ? 112 : 8 * stride;
    std::string text = fmt::format(
        "S2R R6, SR_CTAID.X; LDG.E R8, [R4.64]; STS [R0.X4+0x400], R8; STS [R0.X4+0x500], R6; STS [R0.X4+0x480], R8;"
        "SHF.R.U32.HI R1, RZ, 0x3, R0; LOP3.LUT R7, R0, 0x7, RZ, 0xc0, !PT; IMAD R7, R7, {}, RZ;"
        "IMAD R7, R1, {}, R7; ISETP.GE.AND P0, PT, R6, 400, PT; @P0 IMAD R7, R1, 0x10, R7;"
        "LOP3.LUT P1, RZ, R6, 0x3f, RZ, 0xc0, !PT; @!P1 IADD3 R7, R7, {}, RZ;"
        "IMAD R2, R0, -0x4, R4; IADD3 R2, R2, R7, RZ; MOV R3, R5;",
        stride, run_bytes, stride ? 4 : 16);
    for (int r = 8; r < 32; ++r) text += fmt::format("MOV R{}, R8;", r);
    for (int i = 0; i < 24; ++i) {
      const std::uint32_t words = stride ? 1 : 1 << random() % 3, offset = random() % 8 * 16;
      const std::string size = words == 1 ? "" : "." + std::to_string(32 * words);
      switch (random() % 8) {
        case 0: text += random() % 2 ? "IADD3 R2, R2, 0x20, RZ;" : "STS [R0.X4+0x400], " + reg(1) + ";"; break;
        case 1:
        case 2: text += fmt::format("LDG.E{} {}, [R2.64+{}];", size, reg(words), offset); break;
        case 3:
        case 4: text += fmt::format("LDS{} {}, [R7+{}];", size, reg(words), 0x400 + offset); break;
        default: text += fmt::format("FFMA {}, {}, {}, {};", reg(1), reg(1), reg(1), reg(1));
      }
    }
    for (int r = 8; r < 32; ++r) text += fmt::format("STG.E [R4.64+{}], R{};", r << 16, r);
    ASSERT_NO_FATAL_FAILURE(assert_targets_agree(text, inputs));
  }
}

TEST(NativeCode, BranchesAndAffineAddressesGiveWhatTheHandlersGive) {
  ProgramWriter writer(3);
  const std::vector<std::uint32_t> inputs = page_of_inputs(writer);
  for (int round = 0; round < 300; ++round) {
    const Dim3 threads = std::array<Dim3, 3>{{{64}, {16, 4}, {24, 3}}}[round % 3];
    ASSERT_NO_FATAL_FAILURE(
        assert_targets_agree(testing::IndexingProgram(round).text(2 + round / 3 % 20), inputs, threads));
  }
}

// One thread's compiled code, and the last of the blocks that it has run step by step.
struct HotKernel {
  explicit HotKernel(const std::string& text) : kernel(text, isa::supported_simd_targets().back()) {
    for (std::uint32_t index = 0; !trace; ++index) {
      EXPECT_LT(index, 2 * NativeCode::kVisitsBeforeCompiling);
      start(index);
      if ((trace = native.at(warp))) break;
      while (warp.status == isa::WarpStatus::Ready) {
        const isa::Step step = isa::step(warp, effects);
        native.note(step);
        if (step.executed == isa::kAllLanes) accesses.learn(step.instruction, effects);
      }
    }
  }

  void start(std::uint32_t index) { block.start(index, 0, 0, &frame.steps); }
  const Trace::Exit& exit_of_block(std::uint32_t index) {
    std::vector<Trace::Counter> counters(trace->counter_count());
    start(index);
    return trace->exits[trace->execute(warp, frame, counters.data())];
  }

  SassKernel kernel;
  const Launch& launch = kernel.launch(1000, 32);
  RepeatedAccesses accesses{*launch.constants()};
  NativeCode native{*launch.constants(), accesses, {.counts_suffice = true}};
  Block block{launch};
  isa::Warp& warp = block.warps()[0];
  isa::Effects effects{};
  TraceFrame frame{.laps_left = 1, .effects = &effects};
  const Trace* trace = nullptr;
};

class Traces : public ::testing::Test {
  void SetUp() override {
    if (isa::supported_simd_targets().size() == 1) GTEST_SKIP() << "this host has only the portable target";
  }
};

TEST_F(Traces, FollowTheUsualWayOfABranchAndLeaveAtTheOther) {
  HotKernel hot(
      "S2R R6, SR_CTAID.X; ISETP.LT.AND P0, PT, R6, 500, PT; @P0 BRA `(on); NOP; on: BREV R6, R6; REDG.E.ADD [R4.64], "
      "R6");
  EXPECT_EQ(hot.exit_of_block(499).next->memory.op, isa::MemoryOp::Reduction);
  EXPECT_EQ(hot.exit_of_block(499).steps, 10U);
  EXPECT_EQ(hot.exit_of_block(500).next->flow, isa::Flow::Branch);
}

TEST_F(Traces, CheckAffineGuardsAndAddressesBeforeTheyChangeAnything) {
  HotKernel hot(
      "S2R R6, SR_CTAID.X; LEA R6, R6, R0, 0x5; STG.E [R4.64], R6; ISETP.GE.AND P0, PT, R6, 16001, PT; @P0 EXIT");
  EXPECT_EQ(hot.exit_of_block(499).reason, Trace::Exit::Reason::EndOfRun);
  EXPECT_EQ(hot.kernel.words[15999], 15999U);
  EXPECT_EQ(hot.exit_of_block(500).reason, Trace::Exit::Reason::NotAffine);
  EXPECT_EQ(hot.kernel.words[16000], 0U);
}

TEST(NativeCode, AnAffineAddressThatLeavesItsMemoryFaultsAsEver) {
  for (const std::string access :
       {"IMAD.WIDE R8, R6, 0x1000, R4; LDG.E R7, [R8.64]", "LEA R7, R6, R0, 0x1; LDS R7, [R7.X4+0x400]"}) {
    SassKernel kernel("S2R R6, SR_CTAID.X;" + access + "; STG.E [R4.64], R7");
    const std::optional<KernelFault> fault = run_plain(kernel.launch(1000, 32), 1);
    ASSERT_TRUE(fault);
    EXPECT_EQ(fault->block.x, 497U) << access;
  }
}

// The handler meets it in the first of these blocks, a repeated access in the second, and a trace in the third.
TEST(NativeCode, AnIndexThatWrapsWithinAWarpDoesNotGoOnIntoTheNextBytes) {
  for (const std::uint32_t block : {1, 50, 400}) {
    SassKernel kernel(
        fmt::format("S2R R6, SR_CTAID.X; LEA R6, R6, R0, 0x5; IADD3 R6, R6, -{0}, RZ; UMOV UR4, {0}; UMOV UR5, {1};"
                    "LDG.E.U8 R7, [R6.U32+UR4]; STG.E [R4.64], R7",
                    32 * block + 5, (SassKernel::kBuffer >> 32) - 1));
    const std::optional<KernelFault> fault = run_plain(kernel.launch(block + 1, 32), 1);
    ASSERT_TRUE(fault) << block;
    EXPECT_EQ(fault->fault.kind, isa::FaultKind::IllegalAddress);
    EXPECT_EQ(fault->block.x, block);
    EXPECT_EQ(fault->thread.x, 5U);
  }
}

}  // namespace
}  // namespace warpgrind::exec
