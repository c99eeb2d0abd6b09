#include "exec/hot_code.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <mutex>
#include <utility>

namespace warpgrind::exec {
namespace {

class Shelf {
 public:
  std::unique_ptr<HotCode> take(const LaunchConstants& constants, bool counts_suffice) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(kept_.rbegin(), kept_.rend(), [&](const Kept& kept) {
      return kept.hash == constants.hash && *kept.code->constants == constants &&
             kept.code->native.limits().counts_suffice == counts_suffice;
    });
    return found == kept_.rend() ? nullptr : remove(std::prev(found.base()));
  }

  void put(std::unique_ptr<HotCode> code) {
    const LaunchConstants& constants = *code->constants;
    Kept kept{constants.hash, constants.program->instructions.size(), std::move(code)};
    const std::lock_guard lock(mutex_);
    instructions_ += kept_.emplace_back(std::move(kept)).instructions;
    while (kept_.size() > kMostKept || instructions_ > kMostInstructions) remove(kept_.begin());
  }

 private:
  // Each has two mappings, and takes about 100 bytes for an instruction of its kernel.
  static constexpr std::size_t kMostKept = 256, kMostInstructions = 1 << 18;

  struct Kept {
    std::uint64_t hash;
    std::size_t instructions;
    std::unique_ptr<HotCode> code;
  };

  std::unique_ptr<HotCode> remove(const std::deque<Kept>::iterator& place) {
    std::unique_ptr<HotCode> code = std::move(place->code);
    instructions_ -= place->instructions;
    kept_.erase(place);
    return code;
  }

  std::mutex mutex_;
  std::deque<Kept> kept_;  // the oldest first
  std::size_t instructions_ = 0;
};

// It is never destroyed, as a launch may still run while the program exits.
Shelf& shelf() {
  static Shelf& only = *new Shelf;
  return only;
}

// Arguments that change with every launch would only crowd out the others. What an observer's own limits depend on is
// not known.
bool is_worth_keeping(const LaunchConstants& constants, const TraceLimits& limits) {
  return constants.recurs && !limits.ends_between;
}

}  // namespace

std::unique_ptr<HotCode> take_hot_code(const std::shared_ptr<const LaunchConstants>& constants, TraceLimits limits) {
  std::unique_ptr<HotCode> code =
      is_worth_keeping(*constants, limits) ? shelf().take(*constants, limits.counts_suffice) : nullptr;
  if (!code) return std::make_unique<HotCode>(constants, std::move(limits));
  // Memory may have been freed since, and the address space must see which pages each launch touches.
  code->accesses.forget_pages();
  code->native.forget_pages();
  return code;
}

void keep_hot_code(std::unique_ptr<HotCode> code) {
  if (is_worth_keeping(*code->constants, code->native.limits())) shelf().put(std::move(code));
}

}  // namespace warpgrind::exec
