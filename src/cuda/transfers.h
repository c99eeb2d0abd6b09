// What the calls that copy and fill have in common.
#pragma once

#include "cuda/device.h"
#include "cuda/entry.h"

namespace warpgrind::cuda {

// Where a copy or a fill goes, and whether the host waits for it.
struct Queue {
  const Stream* stream = nullptr;
  bool waits = false;
};

inline constexpr Queue kBlocking{.waits = true};

// The program may use its ordinary memory again as soon as an asynchronous copy returns.
inline bool is_pageable(const Memory& memory, const Copy& copy) {
  const auto is_unknown = [&](const CopySide& side) { return !side.array && !memory.containing(side.pointer.start); };
  return is_unknown(copy.from) || is_unknown(copy.to);
}
inline bool is_pageable(const Memory&, const Fill&) { return false; }

inline bool is_empty(const Copy& copy) { return copy.extent.is_empty(); }
inline bool is_empty(const Fill& fill) { return fill.width == 0 || fill.height == 0; }

// `describe` gives the Copy or the Fill.
template <class Describe>
Status transfer(Queue queue, const Describe& describe) {
  return guarded([&](Device& device) {
    const auto work = describe(device);
    device.memory.check(work);
    if (queue.waits) {
      device.streams.require_not_capturing(device.streams[queue.stream]);
      device.synchronize(Ordering::in(device.streams[queue.stream]));
    }
    if (is_empty(work)) return static_cast<void>(device.streams[queue.stream]);
    const Ticket ticket = device.submit(queue.stream, work);
    if (ticket && (queue.waits || is_pageable(device.memory, work))) device.backlog.wait(Ordering::after(ticket));
  });
}

inline Status transfer(Queue queue, const Copy& copy) {
  return transfer(queue, [&](Device&) { return copy; });
}
inline Status transfer(Queue queue, const Fill& fill) {
  return transfer(queue, [&](Device&) { return fill; });
}

inline const void* symbol_bytes(Device& device, const void* symbol, std::size_t offset, std::size_t bytes) {
  const exec::Variable variable = device.variable(symbol);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset);
  return to_pointer(variable.address + offset);
}

inline Copy copy_to_symbol(Device& device, const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                           CopyKind kind) {
  require(kind != CopyKind::HostToHost && kind != CopyKind::DeviceToHost, Status::InvalidMemcpyDirection);
  return Copy::linear(symbol_bytes(device, symbol, offset, bytes), from, bytes, kind);
}

inline Copy copy_from_symbol(Device& device, const void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                             CopyKind kind) {
  require(kind != CopyKind::HostToHost && kind != CopyKind::HostToDevice, Status::InvalidMemcpyDirection);
  return Copy::linear(to, symbol_bytes(device, symbol, offset, bytes), bytes, kind);
}

}  // namespace warpgrind::cuda
