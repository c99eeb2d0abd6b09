// What the driver writes into constant bank 0 for each launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace warpgrind::exec {

class Launch;

// The shared memory that code for this architecture expects beside the program's own.
constexpr std::uint32_t reserved_shared_bytes(int arch) { return arch >= 80 ? 1024 : 0; }
// Where sm_80 to sm_89 read %reserved_smem_offset_1 in bank 0.
inline constexpr int kAmpereScratchOffset = 0x124;

std::vector<std::byte> fill_bank_zero(const Launch& launch, std::span<const std::byte> parameters);

}  // namespace warpgrind::exec
