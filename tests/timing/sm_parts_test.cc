#include <gtest/gtest.h>

#include "timing/block_dealer.h"
#include "timing/sm/ports.h"
#include "timing/sm/presence.h"
#include "timing/sm/scoreboards.h"
#include "timing/worker_pool.h"

namespace warpgrind::timing {
namespace {

using Policy = gpu::IssueSpec::Policy;

constexpr gpu::IssueSpec kSpec{Policy::OldestBlock, 2, 3, 2, 4};

TEST(Ports, AHalfWidthPipeIsShutForOneCycleAfterAnIssue) {
  Ports ports(kSpec, 1);
  ports.enter_pipe(Port::Alu, 10, 2 * kPipeTicksPerCycle);
  EXPECT_EQ(ports.opens_at(Port::Alu), 12U);
}

TEST(Ports, FloatingPointLeavesTheHeavyHalfFreeWhileItCan) {
  Ports ports(kSpec, 1);
  ports.enter_pipe(Port::EitherFma, 10, 2 * kPipeTicksPerCycle);
  EXPECT_LE(ports.opens_at(Port::Heavy), 11U);
  ports.enter_pipe(Port::EitherFma, 11, 2 * kPipeTicksPerCycle);
  EXPECT_EQ(ports.opens_at(Port::Heavy), 13U);
  EXPECT_EQ(ports.opens_at(Port::EitherFma), 12U);
}

TEST(Ports, AFullQueueOpensWhenItsOldestInstructionLeaves) {
  Ports ports(kSpec, 1);
  EXPECT_EQ(ports.enter_queue(Port::Queue, 0, 50), 50U);
  EXPECT_LE(ports.opens_at(Port::Queue), 1U);
  EXPECT_EQ(ports.enter_queue(Port::Queue, 1, 0), 51U);
  EXPECT_EQ(ports.opens_at(Port::Queue), 50U);
  EXPECT_EQ(ports.opens_at(Port::GlobalQueue), 0U);
}

TEST(Scoreboards, ACounterIsZeroWhenItsLastWorkIsDone) {
  Scoreboards boards;
  boards.reset(0);
  boards.raise(2, Source::Sm, 40);
  const Scoreboards::Token token = boards.next_token(2, Source::L1);
  boards.raise(2, Source::L1, kPending);
  EXPECT_EQ(boards.zero_at(0b011).last(), 0U);
  EXPECT_EQ(boards.zero_at(0b100).last(), kPending);
  boards.complete(token, 300);
  EXPECT_EQ(boards.zero_at(0b100)[Source::L1], 300U);
  EXPECT_EQ(boards.zero_at(0b100)[Source::Sm], 40U);
}

TEST(Scoreboards, GroupsOfCopiesAreWaitedForOldestFirst) {
  Scoreboards boards;
  boards.reset(1);
  boards.add_copy(100);
  boards.commit_copies(0, 10);
  const Scoreboards::Token token = boards.next_copy_token();
  boards.add_copy(kPending);
  boards.add_copy(150);
  boards.commit_copies(0, 20);
  EXPECT_EQ(boards.all_but_at(1, 2), 0U);
  EXPECT_EQ(boards.all_but_at(1, 1), 100U);
  EXPECT_EQ(boards.all_but_at(1, 0), kPending);
  boards.forget(120);
  boards.complete(token, 400);
  EXPECT_EQ(boards.all_but_at(1, 0), 400U);
}

TEST(Presence, CountsOverlappingStaysOnceAndGapsNever) {
  Presence presence;
  presence.enter(10), presence.enter(15), presence.leave(40), presence.leave(30);
  presence.enter(35), presence.leave(50);
  presence.enter(100), presence.leave(105);
  EXPECT_EQ(presence.active_cycles(), 45U);
}

TEST(BlockDealer, RefillsPlacesInTheOrderInWhichTheyEmptyAndAtItsOwnRate) {
  const gpu::LaunchTimingSpec spec{.refill_cycles = 100, .retire_cycles = 3};
  BlockDealer dealer(spec, 6);
  std::vector<std::tuple<std::uint32_t, std::uint64_t, Cycles>> dealt;
  const auto assign = [&](auto... arguments) { dealt.emplace_back(arguments...); };
  dealer.fill(2, 2, 1, {}, assign);
  dealer.on_end(0, 51, 1), dealer.on_end(1, 50, 1), dealer.on_end(1, 60, 1);
  dealer.refill(50, assign, [](std::uint32_t) { return true; });
  EXPECT_EQ(dealt.size(), 4U);
  dealer.refill(100, assign, [](std::uint32_t) { return true; });
  EXPECT_EQ(dealt, (decltype(dealt){{0, 0, 0}, {1, 1, 0}, {0, 2, 0}, {1, 3, 0}, {1, 4, 150}, {0, 5, 153}}));
  EXPECT_EQ(dealer.retired(), 3U);
}

TEST(BlockDealer, FillsTheRoomThatWarpsHaveLeftWhenABlockEnds) {
  const gpu::LaunchTimingSpec spec{.refill_cycles = 100};
  BlockDealer dealer(spec, 100);
  const auto assign = [](auto...) {};
  dealer.fill(1, 4, 8, {.blocks = 1}, assign);
  // Room for three blocks' warps but only two blocks, then for one more, and then for no block's warps.
  for (const auto& [warps, dealt] : {std::pair{29U, 6U}, {1, 7}, {1, 7}, {1, 8}}) {
    dealer.on_end(0, 10, warps);
    dealer.refill(20, assign, [](std::uint32_t) { return true; });
    EXPECT_EQ(dealer.dealt(), dealt);
  }
}

TEST(WorkerPool, DoesEachItemOnceInEachRoundAndPassesFailuresOn) {
  std::vector<int> done(37);
  WorkerPool pool(4, done.size(), [&](unsigned, std::uint32_t item) {
    if (++done[item] > 500 && item == 30) throw std::runtime_error("failed");
  });
  for (int round = 0; round < 500; ++round) pool.start(), pool.finish();
  EXPECT_EQ(done, std::vector<int>(done.size(), 500));
  pool.start();
  EXPECT_THROW(pool.finish(), std::runtime_error);
}

}  // namespace
}  // namespace warpgrind::timing
