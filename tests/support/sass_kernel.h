// A kernel written as SASS text, with one parameter: the address of a buffer of words.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "exec/launch.h"

namespace warpgrind::testing {

class SassKernel {
 public:
  static constexpr isa::DeviceAddr kBuffer = 0x7000'0000'0000;

  // Statements end with a semicolon, and labels with a colon. They find the thread's x index in R0, the buffer in
  // R2 and R3, and the address of the thread's word in it, by its index in the grid, in R4 and R5.
  explicit SassKernel(std::string_view text, isa::SimdTarget target = isa::host_simd_target())
      : words(isa::AddressSpace::kPageBytes / sizeof(std::uint32_t)) {
    const std::string whole =
        "LDC R1, c[0x0][0x28]; S2R R0, SR_TID.X; S2R R4, SR_CTAID.X; LDC.64 R2, c[0x0][0x210];"
        "IMAD R4, R4, c[0x0][0x0], R0; IMAD.WIDE R4, R4, 0x4, R2;" +
        std::string(text) + "; EXIT";
    for (std::string_view statement : split(whole, ';')) {
      for (std::size_t colon; (colon = statement.find(':')) != std::string_view::npos;
           statement.remove_prefix(colon + 1)) {
        section_.labels.emplace(trim(statement.substr(0, colon)), section_.lines.size() * binary::kInstructionBytes);
      }
      if (!trim(statement).empty()) section_.lines.push_back({.text = std::string(trim(statement))});
    }
    const isa::CodeSection code{&section_, 0x1000};
    kernel.info = {
        .signature = "test()", .arch = 90, .registers = 32, .static_shared_bytes = 4096, .parameter_offset = 0x210};
    kernel.program = isa::decode_program(90, {&code, 1}, nullptr, target);
    map(words.data());
  }

  // Null unmaps the buffer.
  void map(std::uint32_t* host) {
    memory_.map_pages(kBuffer, isa::AddressSpace::kPageBytes, reinterpret_cast<std::byte*>(host));
  }

  exec::Launch& launch(std::uint32_t blocks, std::uint32_t threads) { return launch(blocks, Dim3{threads}); }
  exec::Launch& launch(std::uint32_t blocks, Dim3 threads) {
    static const gpu::GpuSpec gpu = gpu::load_gpu("h100");
    launch_ = std::make_unique<exec::Launch>(gpu, kernel, exec::LaunchConfig{.grid = {blocks}, .block = threads},
                                             std::as_bytes(std::span(&parameter, 1)), memory_, nullptr);
    return *launch_;
  }

  exec::Kernel kernel;
  isa::DeviceAddr parameter = kBuffer;
  std::vector<std::uint32_t> words;

 private:
  binary::SassSection section_{.name = "test"};
  isa::AddressSpace memory_{kBuffer, 4 * isa::AddressSpace::kPageBytes};
  std::unique_ptr<exec::Launch> launch_;
};

}  // namespace warpgrind::testing
