// A kernel of a loaded module, ready to launch.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "binary/kernel_info.h"
#include "isa/program.h"
#include "isa/warp.h"

namespace warpgrind::exec {

// No two are equal, not even copies.
class SerialNumber {
 public:
  SerialNumber() = default;
  SerialNumber(const SerialNumber&) noexcept {}
  SerialNumber& operator=(const SerialNumber&) noexcept { return value_ = ++last, *this; }

  std::uint64_t value() const { return value_; }

 private:
  static inline std::atomic<std::uint64_t> last = 0;
  std::uint64_t value_ = ++last;
};

struct Kernel {
  binary::KernelInfo info;
  isa::Program program;
  std::vector<std::string> source_files;  // what SourceLocation::file indexes
  // Relocated, and live: a copy to a __constant__ symbol shows here. Each launch fills in a bank 0 of its own.
  std::array<std::span<const std::byte>, isa::kConstantBankCount> constant_banks{};
  std::map<std::uint64_t, binary::SyncCall> sync_calls;  // by address
  isa::DeviceAddr user_constants = 0;  // where the bank of __constant__ variables lies among generic addresses
  SerialNumber serial;

  // It fixes the size of a block, which Numba, the other compiler of Python, does not.
  bool is_from_triton() const {
    return info.required_block && !source_files.empty() && source_files.front().ends_with(".py");
  }
};

}  // namespace warpgrind::exec
