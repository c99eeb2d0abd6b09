#ifdef __x86_64__
#include "exec/native/code_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <utility>

namespace warpgrind::exec {
namespace {

// mov eax, value; ret
int write_and_run(const CodeMemory& memory, std::uint8_t value) {
  std::ranges::copy(std::array<std::uint8_t, 6>{0xb8, value, 0, 0, 0, 0xc3}, memory.writable());
  return reinterpret_cast<int (*)()>(memory.executable())();
}

TEST(CodeMemory, PagesThatWereGivenBackGoToOneTakerAndRunItsCode) {
  CodeMemory first = CodeMemory::take();
  const std::uint8_t* const start = first.executable();
  EXPECT_EQ(write_and_run(first, 1), 1);
  CodeMemory::give_back(std::move(first), 6);
  const CodeMemory second = CodeMemory::take(), third = CodeMemory::take();
  EXPECT_EQ(second.executable(), start);
  EXPECT_EQ(*second.writable(), 0xb8);
  EXPECT_NE(third.executable(), start);
  EXPECT_EQ(write_and_run(second, 2), 2);
}

TEST(CodeMemory, MuchCodeDoesNotStayResident) {
  constexpr std::size_t kLast = CodeMemory::kBytes - 1;
  CodeMemory full = CodeMemory::take();
  full.writable()[kLast] = 1;
  CodeMemory::give_back(std::move(full), CodeMemory::kBytes);
  EXPECT_EQ(CodeMemory::take().writable()[kLast], 0);
}

}  // namespace
}  // namespace warpgrind::exec
#endif
