#include "count/counter.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "count/counting_driver.h"
#include "count/fingerprint_driver.h"
#include "exec/untimed_driver.h"
#include "support/indexing_program.h"
#include "support/sass_kernel.h"

namespace warpgrind::count {
namespace {

using testing::SassKernel;

// Loops for a number of turns that depends on the lane and the block, with guarded arithmetic and every kind of access.
constexpr const char* kBusy = R"(
    S2R R6, SR_CTAID.X; IADD3 R6, R6, R0, RZ; LOP3.LUT R6, R6, 0x7, RZ, 0xc0, !PT; IADD3 R1, R1, -0x40, RZ;
    BSSY B0, `(end);
    loop: ISETP.GT.AND P1, PT, R6, 0x3, PT; @P1 IADD3 R7, R7, 0x1, RZ; @!P1 FADD R8, R8, R8; IMAD R9, R0, R6, RZ;
    @P1 LDS R10, [R9.X4+0x400]; IMAD.WIDE R12, R9, 0x8, R2; LDG.E.64 R10, [R12.64]; LD.E R10, [R12.64];
    LEA R11, R6, R1, 0x2; STL [R11], R6;
    IADD3 R6, R6, -0x1, RZ; ISETP.GE.AND P0, PT, R6, RZ, PT; @P0 BRA `(loop);
    BSYNC B0; end: BAR.SYNC 0x0;
    S2R R6, SR_CTAID.X; SHF.R.U32.HI R6, RZ, 0x6, R6; IMAD.WIDE R12, R6, 0x4, R4; LDG.E R10, [R12.64];
    LOP3.LUT R6, R6, 0x3, RZ, 0xc0, !PT; IMAD R6, R6, R0, RZ; STS.64 [R6.X8+0x400], R10)";

LaunchCounts count_step_by_step(exec::Launch& launch) {
  struct Worker final : exec::ObservingWorker<Counter> {
    using ObservingWorker::ObservingWorker;
    void start_block(const isa::BlockState& block) override { observer.on_block(block); }
  } worker(launch, launch);
  EXPECT_FALSE(exec::run_untimed(launch, 1, 0, [&](const exec::RunWorker& run) { run(worker); }));
  return worker.observer.take();
}

TEST(Counting, ByRunsOnAnyNumberOfThreadsEqualsStepByStep) {
  SassKernel kernel(kBusy);
  const LaunchCounts expected = count_step_by_step(kernel.launch(2200, 40));
  for (const unsigned jobs : {1, 3}) {
    LaunchCounts counts;
    ASSERT_FALSE(run_counting(kernel.launch(2200, 40), jobs, counts));
    EXPECT_TRUE(counts.by_instruction == expected.by_instruction);
    EXPECT_EQ(counts.blocks_launched, expected.blocks_launched);
    EXPECT_TRUE(counts.by_subpartition == expected.by_subpartition);
  }
}

TEST(Counting, TracesCountAndHashAsSingleStepsDo) {
  for (int round = 0; round < 120; ++round) {
    const std::string text = testing::IndexingProgram(round).text(2 + round % 20);
    const Dim3 threads = round % 2 ? Dim3{64} : Dim3{16, 5};
    SassKernel stepped(text, isa::SimdTarget::Portable), compiled(text);
    const LaunchCounts expected = count_step_by_step(stepped.launch(500, threads));
    LaunchCounts counts;
    ASSERT_FALSE(run_counting(compiled.launch(500, threads), 1, counts));
    ASSERT_TRUE(counts.by_instruction == expected.by_instruction) << text;
    ASSERT_TRUE(counts.by_subpartition == expected.by_subpartition) << text;
    std::uint64_t wanted = 0, hash = 0;
    ASSERT_FALSE(run_fingerprinting(stepped.launch(500, threads), 1, wanted));
    ASSERT_FALSE(run_fingerprinting(compiled.launch(500, threads), 1, hash));
    ASSERT_EQ(hash, wanted) << text;
  }
}

TEST(Counting, ALaunchThatFindsItsCodeCompiledCountsAndHashesAsTheFirst) {
  SassKernel kernel(kBusy);
  std::array<LaunchCounts, 3> counts;
  std::array<std::uint64_t, 3> hashes{};
  for (const int launch : {0, 1, 2}) {
    ASSERT_FALSE(run_counting(kernel.launch(600, 64), 1, counts[launch]));
    ASSERT_FALSE(run_fingerprinting(kernel.launch(600, 64), 1, hashes[launch]));
  }
  EXPECT_TRUE(counts[2].by_instruction == counts[0].by_instruction);
  EXPECT_TRUE(counts[2].by_subpartition == counts[0].by_subpartition);
  EXPECT_EQ(hashes[2], hashes[0]);
}

TEST(Counting, SharedWavefrontsAreTheMostWordsInOneBankHoweverFarTheLanesSpread) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    isa::Access access{.lanes = round % 3 ? isa::kAllLanes : static_cast<isa::LaneMask>(random() | 1), .bytes = 4};
    const std::uint32_t first = random() % 999, spread = 1 + random() % (8 << round % 10);
    std::array<std::set<std::uint32_t>, 32> words;
    std::array<std::size_t, 32> lanes{};
    for (std::uint32_t lane = 0; lane < isa::kWarpSize; ++lane) {
      const bool is_active = access.lanes >> lane & 1;
      const std::uint32_t word = is_active ? first + random() % spread : random();
      access.low[lane] = 4 * word;
      if (is_active) words[word % 32].insert(word), ++lanes[word % 32];
    }
    ASSERT_EQ(shared_cost(access, {.op = isa::MemoryOp::Load}).actual,
              std::ranges::max(words, {}, &std::set<std::uint32_t>::size).size());
    ASSERT_EQ(shared_cost(access, {.op = isa::MemoryOp::Atomic}).actual, std::ranges::max(lanes));
  }
}

TEST(Counting, TwoBytesConflictIfTheirWordsShareABankWhereverTheyLieInThem) {
  for (std::uint32_t first = 0; first < 4; ++first) {
    for (std::uint32_t second = 4; second < 5000; ++second) {
      isa::Access access{.lanes = isa::kAllLanes, .bytes = 1};
      for (std::uint32_t lane = 0; lane < isa::kWarpSize; ++lane) access.low[lane] = lane ? second : first;
      ASSERT_EQ(shared_cost(access, {.op = isa::MemoryOp::Load}).actual, second / 4 % 32 ? 1 : 2) << second;
    }
  }
}

TEST(Counting, SmsDifferByOneBlockAtMost) {
  SassKernel kernel("NOP");
  LaunchCounts counts;
  ASSERT_FALSE(run_counting(kernel.launch(132 * 41 + 5, 32), 2, counts));
  EXPECT_EQ(std::ranges::count(counts.blocks_launched, 42), 5);
  EXPECT_EQ(std::ranges::count(counts.blocks_launched, 41), 127);
}

TEST(Counting, ARememberedCostIsNotUsedForAnotherAlignment) {
  // Eight contiguous loads, each a word further on: only the first starts a sector.
  SassKernel kernel(R"(MOV R6, RZ; loop: IMAD.WIDE R8, R6, 0x4, R4; LDG.E R7, [R8.64];
                       IADD3 R6, R6, 0x1, RZ; ISETP.LT.AND P0, PT, R6, 0x8, PT; @P0 BRA `(loop))");
  LaunchCounts counts;
  ASSERT_FALSE(run_counting(kernel.launch(1, 32), 1, counts));
  Tally total;
  for (const Tally& tally : counts.by_instruction) total += tally;
  EXPECT_EQ(total.global_requests, 8);
  EXPECT_EQ(total.global_sectors, 4 + 7 * 5);
  EXPECT_EQ(total.global_sectors_ideal, 8 * 4);
}

}  // namespace
}  // namespace warpgrind::count
