#ifdef __x86_64__
#include "exec/native/code_memory.h"

#include <sys/mman.h>
#include <xbyak/xbyak.h>

namespace warpgrind::exec {

// Remapping no bytes of a shared mapping makes a second view of it.
CodeMemory::CodeMemory(std::size_t bytes)
    : writable_(own(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), bytes)),
      executable_(own(mremap(writable(), 0, bytes, MREMAP_MAYMOVE), bytes)) {
  if (mprotect(executable(), bytes, PROT_READ | PROT_EXEC) != 0) throw Xbyak::Error(Xbyak::ERR_CANT_PROTECT);
}

CodeMemory::View CodeMemory::own(void* mapped, std::size_t bytes) {
  if (mapped == MAP_FAILED) throw Xbyak::Error(Xbyak::ERR_CANT_ALLOC);
  return {static_cast<std::uint8_t*>(mapped), Unmap{bytes}};
}

void CodeMemory::Unmap::operator()(std::uint8_t* start) const { munmap(start, bytes); }

}  // namespace warpgrind::exec
#endif
