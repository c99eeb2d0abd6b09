// Pages that are written at one address and executed at another. Changing their protection for each trace instead
// would interrupt every other core.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace warpgrind::exec {

class CodeMemory {
 public:
  static constexpr std::size_t kBytes = 16 << 20;

  // Unmapping interrupts them too, so pages whose code nothing will run again are given back for the next to take.
  // Throws Xbyak::Error if the host refuses new ones.
  static CodeMemory take();
  static void give_back(CodeMemory memory, std::size_t bytes_written);

  std::uint8_t* writable() const { return writable_.get(); }
  std::uint8_t* executable() const { return executable_.get(); }

 private:
  CodeMemory();

  struct Unmap {
    void operator()(std::uint8_t* start) const;
  };
  using View = std::unique_ptr<std::uint8_t, Unmap>;
  static View own(void* mapped);

  View writable_, executable_;
};

}  // namespace warpgrind::exec
