#include "exec/device_memory.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <bit>

namespace warpgrind::exec {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;

TEST(RangeAllocator, JoinsNeighbouringGaps) {
  RangeAllocator range(100, 30);
  for (const std::uint64_t start : {100, 110, 120}) EXPECT_EQ(range.take(10, 1), start);
  EXPECT_FALSE(range.take(1, 1));
  for (const std::uint64_t start : {100, 120, 110}) range.give_back(start, 10);
  EXPECT_FALSE(range.take(30, 8));
  EXPECT_EQ(range.take(30, 4), 100U);
}

TEST(DeviceMemory, TheHostReachesManagedMemoryButFaultsOnDeviceMemory) {
  DeviceMemory memory(64 * kMebibyte);
  const isa::DeviceAddr managed = *memory.allocate(4, MemoryKind::Managed, ""),
                        device = *memory.allocate(4, MemoryKind::Device, "");
  EXPECT_EQ(memory.space().translate(managed, 4), reinterpret_cast<std::byte*>(managed));
  *memory.space().translate(device, 4) = std::byte{1};
  EXPECT_DEATH(*reinterpret_cast<volatile char*>(device) = 1, "");
}

TEST(DeviceMemory, AnotherBaseKeepsTheBitsThatTheCachesSee) {
  DeviceMemory first(64 * kMebibyte), second(64 * kMebibyte);
  const isa::DeviceAddr differing =
      *first.allocate(4, MemoryKind::Device, "") ^ *second.allocate(4, MemoryKind::Device, "");
  EXPECT_GE(std::countr_zero(differing), 38);
}

TEST(DeviceMemory, APageIsUnmappedWithItsLastAllocation) {
  DeviceMemory memory(64 * kMebibyte);
  const isa::DeviceAddr first = *memory.allocate(10, MemoryKind::Device, ""),
                        second = *memory.allocate(10, MemoryKind::Device, "");
  EXPECT_EQ(second - first, DeviceMemory::kAlignment);
  EXPECT_TRUE(memory.containing(first + 9));
  EXPECT_FALSE(memory.containing(first + 10));
  memory.free(first);
  EXPECT_TRUE(memory.space().translate(second, 10));
  memory.free(second);
  EXPECT_FALSE(memory.space().translate(second, 10));
  EXPECT_EQ(memory.freed().back().address, second);
}

TEST(DeviceMemory, TheWordBeforeTheFirstAllocationIsMappedUnlessChecking) {
  for (const bool for_checking : {false, true}) {
    DeviceMemory memory(64 * kMebibyte, for_checking);
    const isa::DeviceAddr first = *memory.allocate(4, MemoryKind::Device, "");
    EXPECT_EQ(memory.space().translate(first - 4, 4) == nullptr, for_checking);
  }
}

TEST(DeviceMemory, TheCardFillsUpWithoutCostingTheHostAnything) {
  const auto peak_kibibytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const long before = peak_kibibytes();
  DeviceMemory memory(4096 * kMebibyte);
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(memory.allocate(512 * kMebibyte, MemoryKind::Device, ""));
  EXPECT_FALSE(memory.allocate(1, MemoryKind::Device, ""));
  EXPECT_FALSE(memory.allocate(~std::uint64_t{0}, MemoryKind::Managed, ""));
  EXPECT_LT(peak_kibibytes() - before, 64 * 1024);
}

}  // namespace
}  // namespace warpgrind::exec
