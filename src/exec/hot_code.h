// What one host thread has learnt and compiled. Programs mostly launch a kernel again with the same constants, and a
// short launch would spend most of its time compiling, so it is kept for the next.
#pragma once

#include <memory>

#include "exec/launch_constants.h"
#include "exec/native/native_code.h"
#include "exec/repeated_accesses.h"

namespace warpgrind::exec {

struct HotCode {
  HotCode(std::shared_ptr<const LaunchConstants> of, TraceLimits limits)
      : constants(std::move(of)), accesses(*constants), native(*constants, accesses, std::move(limits)) {}

  const std::shared_ptr<const LaunchConstants> constants;
  RepeatedAccesses accesses;
  NativeCode native;
};

// Any thread may call these. The first gives new code unless some that fits has been kept.
std::unique_ptr<HotCode> take_hot_code(const std::shared_ptr<const LaunchConstants>& constants, TraceLimits limits);
void keep_hot_code(std::unique_ptr<HotCode> code);

}  // namespace warpgrind::exec
