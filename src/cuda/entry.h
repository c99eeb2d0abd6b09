// The boundary between the program's calls and the model: no exception crosses it.
#pragma once

#include <mutex>

#include "cuda/status.h"

#define WARPGRIND_EXPORT extern "C" [[gnu::visibility("default")]]
#define WARPGRIND_API WARPGRIND_EXPORT Status
// A second name for a function of this file, where the driver's call and the runtime's are the same.
#define WARPGRIND_ALIAS(name, target) \
  extern "C"                          \
      [[gnu::visibility("default"), gnu::alias(#target)]] decltype(target) name  // NOLINT(bugprone-macro-parentheses)

namespace warpgrind::cuda {

class Device;

// Held throughout every call that does not wait for the Backlog, so work runs in the order in which the program's
// threads ask for it.
std::recursive_mutex& api_mutex();
// This thread's.
Status& last_error();

// For a call of the driver's whose failure a program may expect, and which the runtime's last error must not show.
class KeepsLastError {
 public:
  KeepsLastError() = default;
  KeepsLastError(const KeepsLastError&) = delete;
  KeepsLastError& operator=(const KeepsLastError&) = delete;
  ~KeepsLastError() { last_error() = before_; }

 private:
  Status before_ = last_error();
};

enum class Needs : bool { NoContext, Context };
Status enter(Needs needs, void (*call)(const void* body, Device&), const void* body) noexcept;

// Runs `body` on the process's device, and turns what it throws into a code and the thread's last error. After a
// kernel's fault has surfaced, a call that needs the context fails with that fault.
template <class Body>
Status guarded(const Body& body, Needs needs = Needs::Context) {
  return enter(needs, [](const void* erased, Device& device) { (*static_cast<const Body*>(erased))(device); }, &body);
}

// For calls that only describe the device.
template <class Body>
Status guarded_query(const Body& body) {
  return guarded(body, Needs::NoContext);
}

// What every function that is not implemented does.
Status not_implemented(const char* function);

}  // namespace warpgrind::cuda
