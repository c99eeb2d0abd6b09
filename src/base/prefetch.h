// Hints for the host's caches. A card's state is too large for them, so it is asked for before it is needed.
#pragma once

#include <cstddef>
#include <vector>

namespace warpgrind {

template <class T>
void prefetch(const T* first, std::size_t count = 1) {
  constexpr std::size_t kHostLineBytes = 64;
  const auto* bytes = reinterpret_cast<const char*>(first);
  for (std::size_t at = 0; at < count * sizeof(T); at += kHostLineBytes) __builtin_prefetch(bytes + at);
  asm volatile("");  // or GCC takes the function to have no effect, and drops it
}

inline void prefetch_bytes(const void* first, std::size_t bytes) { prefetch(static_cast<const char*>(first), bytes); }

// The part that is in use, or the place of its first item.
template <class T>
void prefetch_items(const std::vector<T>& items) {
  prefetch(items.data(), items.size() + 1);
}

}  // namespace warpgrind
