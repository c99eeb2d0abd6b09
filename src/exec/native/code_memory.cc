#ifdef __x86_64__
#include "exec/native/code_memory.h"

#include <sys/mman.h>
#include <xbyak/xbyak.h>

#include <mutex>
#include <utility>
#include <vector>

namespace warpgrind::exec {
namespace {

// What has been written stays resident.
constexpr std::size_t kMostBytesInASpare = 256 << 10;

struct Spares {
  std::mutex mutex;
  std::vector<CodeMemory> memories;
};

// They are never destroyed, as a launch may still run while the program exits.
Spares& spares() {
  static Spares& only = *new Spares;
  return only;
}

}  // namespace

CodeMemory CodeMemory::take() {
  std::unique_lock lock(spares().mutex);
  std::vector<CodeMemory>& memories = spares().memories;
  if (memories.empty()) return lock.unlock(), CodeMemory();
  CodeMemory memory = std::move(memories.back());
  memories.pop_back();
  return memory;
}

void CodeMemory::give_back(CodeMemory memory, std::size_t bytes_written) {
  if (bytes_written > kMostBytesInASpare) return;
  const std::lock_guard lock(spares().mutex);
  spares().memories.push_back(std::move(memory));
}

// Remapping no bytes of a shared mapping makes a second view of it.
CodeMemory::CodeMemory()
    : writable_(own(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
      executable_(own(mremap(writable(), 0, kBytes, MREMAP_MAYMOVE))) {
  if (mprotect(executable(), kBytes, PROT_READ | PROT_EXEC) != 0) throw Xbyak::Error(Xbyak::ERR_CANT_PROTECT);
}

CodeMemory::View CodeMemory::own(void* mapped) {
  if (mapped == MAP_FAILED) throw Xbyak::Error(Xbyak::ERR_CANT_ALLOC);
  return View(static_cast<std::uint8_t*>(mapped));
}

void CodeMemory::Unmap::operator()(std::uint8_t* start) const { munmap(start, kBytes); }

}  // namespace warpgrind::exec
#endif
