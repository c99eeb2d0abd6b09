// Pages that are written at one address and executed at another. Changing their protection for each trace instead
// would interrupt every other core.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace warpgrind::exec {

class CodeMemory {
 public:
  // Throws Xbyak::Error if the host refuses.
  explicit CodeMemory(std::size_t bytes);

  std::uint8_t* writable() const { return writable_.get(); }
  std::uint8_t* executable() const { return executable_.get(); }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::uint8_t* start) const;
  };
  using View = std::unique_ptr<std::uint8_t, Unmap>;
  static View own(void* mapped, std::size_t bytes);

  View writable_, executable_;
};

}  // namespace warpgrind::exec
