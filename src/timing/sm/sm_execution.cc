// When an SM's warps execute their instructions: ahead of their issue if they can, and otherwise at it.
#include <utility>

#include "isa/fault.h"
#include "timing/sm/sm.h"

namespace warpgrind::timing {

// For a warp that has issued all that it has executed. The timeline needs each instruction's lanes, which no log has.
void Sm::run_ahead(ResidentWarp& warp) {
  if (warp.status != isa::WarpStatus::Ready || program_.instructions[warp.at].at_issue || timeline_ || !runs_ahead_)
    return;
  for (bool advanced = extend_log(warp) && program_.crosses_barriers; advanced;) {
    advanced = false;
    for (const std::uint8_t slot : block_of(warp).slots()) advanced |= extend_log(in_slot(slot));
  }
}

bool Sm::extend_log(ResidentWarp& warp) {
  isa::Warp& state = *warp.state;
  if (faulted_ || warp.ahead >= WarpExecutor::kFarthest || state.status != isa::WarpStatus::Ready) return false;
  std::vector<std::byte>& storage = warp.log_storage;
  const std::size_t unread = warp.ahead ? storage.data() + storage.size() - warp.log.position() : 0;
  try {
    const std::uint32_t executed = worker_->executor.run_ahead(state, unread);
    if (executed == 0) return false;
    warp.ahead += executed;
  } catch (isa::Fault& fault) {
    fail(exec::locate(std::move(fault), state));
    return false;
  }
  const std::span<const std::byte> log = worker_->executor.log();
  storage.erase(storage.begin(), storage.end() - static_cast<std::ptrdiff_t>(unread));
  storage.insert(storage.end(), log.begin(), log.end());
  warp.log = LogReader(storage.data());
  return true;
}

// The warp must read its log before any other executes.
bool Sm::step_now(ResidentWarp& warp) {
  try {
    worker_->executor.step(*warp.state);
  } catch (isa::Fault& fault) {
    fail(exec::locate(std::move(fault), *warp.state));
    return false;
  }
  warp.ahead = 1;
  warp.log = LogReader(worker_->executor.log().data());
  return true;
}

}  // namespace warpgrind::timing
