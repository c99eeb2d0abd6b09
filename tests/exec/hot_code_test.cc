#include "exec/hot_code.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "exec/plain_driver.h"
#include "support/sass_kernel.h"

namespace warpgrind::exec {
namespace {

using testing::SassKernel;

constexpr const char* kIncrement = "LDG.E R6, [R4.64]; IADD3 R6, R6, 0x1, RZ; STG.E [R4.64], R6";
// With the first its accesses only repeat, and with the second they are in a trace.
constexpr std::array<std::uint32_t, 2> kBlockCounts{60, 1000};

void launch_twice(SassKernel& kernel, std::uint32_t blocks) {
  for (int launch = 0; launch < 2; ++launch) EXPECT_FALSE(run_plain(kernel.launch(blocks, 32), 1));
}

// Of a launch that recurs.
bool finds_patterns(SassKernel& kernel, Dim3 block = {32}, TraceLimits limits = {.counts_suffice = true}) {
  kernel.launch(1, block);
  std::unique_ptr<HotCode> code = take_hot_code(kernel.launch(1, block).constants(), std::move(limits));
  if (code->accesses.learnt().empty()) return false;
  return keep_hot_code(std::move(code)), true;
}

TEST(HotCode, IsKeptFromTheSecondLaunchWithTheSameKernelBlockArgumentsAndLimits) {
  if (isa::host_simd_target() == isa::SimdTarget::Portable) GTEST_SKIP();
  SassKernel kernel(kIncrement);
  ASSERT_FALSE(run_plain(kernel.launch(100, 32), 1));
  EXPECT_FALSE(finds_patterns(kernel));
  launch_twice(kernel, 100);
  EXPECT_TRUE(finds_patterns(kernel));
  EXPECT_FALSE(finds_patterns(kernel, {32}, {}));
  EXPECT_FALSE(finds_patterns(kernel, {32, 2}));
  kernel.parameter += 4;
  EXPECT_FALSE(finds_patterns(kernel));
  kernel.parameter -= 4;
  EXPECT_TRUE(finds_patterns(kernel));
  kernel.kernel = Kernel(kernel.kernel);
  EXPECT_FALSE(finds_patterns(kernel));
}

TEST(HotCode, TheOldestGivesWay) {
  SassKernel kernel(kIncrement);
  for (int launch = 0; launch < 300; ++launch) {
    kernel.parameter = SassKernel::kBuffer + 4 * launch;
    launch_twice(kernel, 40);
  }
  kernel.parameter = SassKernel::kBuffer;
  EXPECT_FALSE(finds_patterns(kernel));
}

TEST(HotCode, FollowsMemoryThatHasMovedAndFaultsWhereItHasGone) {
  for (const std::uint32_t blocks : kBlockCounts) {
    SassKernel kernel(kIncrement);
    std::vector<std::uint32_t> other(kernel.words.size());
    launch_twice(kernel, blocks);
    kernel.map(other.data());
    launch_twice(kernel, blocks);
    EXPECT_EQ(std::ranges::count(other, 2), 32 * blocks);
    EXPECT_EQ(kernel.words, other);
    kernel.map(nullptr);
    const std::optional<KernelFault> fault = run_plain(kernel.launch(blocks, 32), 1);
    ASSERT_TRUE(fault);
    EXPECT_EQ(fault->block.x, 0U);
  }
}

}  // namespace
}  // namespace warpgrind::exec
