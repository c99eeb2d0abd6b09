// Each sampled launch beside its twin that is timed in full.
#include <gtest/gtest.h>

#include "timing/timed_kernel.h"

namespace warpgrind::timing {
namespace {

struct Twins {
  Twins(const Lines& lines, std::uint32_t blocks, std::uint32_t threads) {
    TimedKernel kernel("h100", lines);
    kernel.gpu.sm_count = 2;
    kernel.options = {.sample_after = std::nullopt};
    full = kernel.run(blocks, threads);
    kernel.options = {.sample_after = 100'000};
    sampled = kernel.run(blocks, threads);
    kernel.options.jobs = 2;
    on_two_threads = kernel.run(blocks, threads);
  }

  void expect_alike() const {
    ASSERT_FALSE(full.fault || sampled.fault);
    EXPECT_EQ(full.timing.extrapolated_blocks + full.timing.extrapolated_instructions, 0U);
    EXPECT_EQ(sampled.memory, full.memory);
    EXPECT_TRUE(sampled.counts.by_instruction == full.counts.by_instruction);
    EXPECT_NEAR(1.0 * sampled.timing.elapsed / full.timing.elapsed, 1, 0.03);
    EXPECT_NEAR(warp_cycles(sampled) / warp_cycles(full), 1, 0.05);
    EXPECT_EQ(on_two_threads.timing.elapsed, sampled.timing.elapsed);
    EXPECT_EQ(on_two_threads.timing.stalls_by_instruction, sampled.timing.stalls_by_instruction);
  }

  double share_skipped() const {
    double all = 0;
    for (const count::Tally& tally : sampled.counts.by_instruction) all += tally.instructions;
    return sampled.timing.extrapolated_instructions / all;
  }

  static double warp_cycles(const TimedRun& run) {
    double sum = 0;
    for (const SubpartitionTiming& part : run.timing.subpartitions) sum += part.warp_cycles;
    return sum;
  }

  TimedRun full, sampled, on_two_threads;
};

// R4 is the address of the thread's own word.
const Lines kOwnWord = kAddress + Lines{"w0 | S2R R0, SR_TID.X", "w1 | S2R R6, SR_CTAID.X",
                                        "m01 | IMAD R6, R6, 0x100, R0", "IMAD.WIDE R4, R6, 0x4, R2"};
const Lines kIncrement{"w0 | LDG.E R9, [R4.64]", "m0 | IADD3 R9, R9, 0x1, RZ", "STG.E [R4.64], R9"};
const Lines kArithmetic = times(8, {"s4 | IMAD R10, R10, R11, RZ"});

TEST(Sampling, ManyShortBlocksAreSampledByBlocks) {
  const Twins twins(loop(10, kArithmetic), 1000, 256);
  twins.expect_alike();
  EXPECT_GT(twins.sampled.timing.extrapolated_blocks, 750U);
  EXPECT_EQ(twins.share_skipped(), 0);
  EXPECT_NEAR(1.0 * twins.sampled.timing.elapsed / twins.full.timing.elapsed, 1, 0.01);
  EXPECT_NEAR(Twins::warp_cycles(twins.sampled) / Twins::warp_cycles(twins.full), 1, 0.03);
}

TEST(Sampling, OneLongWaveIsSampledInTime) {
  const Twins twins(kOwnWord + loop(3000, kIncrement + kArithmetic), 4, 256);
  twins.expect_alike();
  EXPECT_EQ(twins.sampled.memory[1023], 3000U);
  EXPECT_GT(twins.share_skipped(), 0.7);
}

TEST(Sampling, ABlocksWarpsSkipLapsTogetherIfTheyMeetAtABarrier) {
  const Lines pass_on{"LOP3.LUT R7, R0, 0x40, RZ, 0x3c, !PT",
                      "STS [R0.X4+0x400], R9",
                      "BAR.SYNC 0x0",
                      "w1 | LDS R9, [R7.X4+0x400]",
                      "m1 | IMAD R9, R9, 0x3, R0",
                      "STG.E [R4.64], R9",
                      "BAR.SYNC 0x0"};
  const Twins twins(kOwnWord + Lines{"MOV R9, RZ"} + loop(3000, pass_on + kArithmetic), 4, 256);
  twins.expect_alike();
  EXPECT_GT(twins.share_skipped(), 0.7);
}

TEST(Sampling, AKernelThatReadsTheClockIsTimedInFull) {
  const Twins twins(loop(600, kArithmetic + Lines{"CS2R R12, SR_CLOCKLO"}), 4, 256);
  EXPECT_EQ(twins.sampled.timing.elapsed, twins.full.timing.elapsed);
  EXPECT_EQ(twins.share_skipped(), 0);
}

TEST(Sampling, AFaultInASkippedLapIsReported) {
  const Lines walk_off{"w0 | LDG.E R9, [R4.64]", "m0 | IADD3 R4, R4, 0x400, RZ"};
  const Twins twins(kOwnWord + loop(3000, walk_off + kArithmetic), 4, 256);
  ASSERT_TRUE(twins.sampled.fault);
  EXPECT_EQ(twins.sampled.fault->fault.kind, isa::FaultKind::IllegalAddress);
}

}  // namespace
}  // namespace warpgrind::timing
