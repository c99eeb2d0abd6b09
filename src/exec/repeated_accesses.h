// A load or store mostly repeats its pattern of addresses at another place. Once a full warp's pattern is known, one
// comparison and one range check replace the handler's analysis, and what the access costs is known too. Anything else,
// faults included, is left to the handler.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "exec/launch_constants.h"
#include "isa/simd.h"

namespace warpgrind::exec {

// The addresses from which some span of bytes is mapped, and contiguous in the host.
struct ValidRange {
  static ValidRange in_shared(std::uint32_t shared_bytes, std::uint32_t span) {
    return {.count = std::max(shared_bytes + 1, span) - span};
  }
  // To those near `lowest` in global memory. False, and none, if its own span is not mapped.
  bool move_to_page(const isa::AddressSpace& memory, std::uint64_t lowest, std::uint32_t span);

  std::uint64_t first = 0, count = 0;
  std::byte* host = nullptr;  // of the first, in global memory
};

struct AccessPattern {
  // Executes the instruction for all 32 lanes, if they repeat the pattern. A lane's address is its word of `low`, plus
  // `uniform`. `other` is the row of high words in global memory, and the block's memory in shared.
  using Repeat = bool (*)(AccessPattern&, const isa::Row& low, isa::Row* data, std::uint64_t uniform,
                          const void* other);

  // The same for lanes that are known to repeat it, whose lowest address is there in the host.
  using Move = void (*)(const AccessPattern&, std::byte* host, isa::Row* data);

  // In a two-dimensional block too, each run of this many lanes mostly goes to one place or to consecutive ones.
  static constexpr std::uint32_t kRun = 8;

  bool repeat_for(isa::Warp& warp, const isa::Instruction& instruction);
  bool has_runs(std::uint32_t stride, std::uint32_t length = kRun) const;

  // Whether the lanes repeat it. If so, this gives their lowest address.
  template <class Simd, bool kGlobal>
  bool matches(const isa::Row& low, const isa::Row& high, std::uint64_t uniform, std::uint64_t& lowest) const {
    const std::uint32_t shift = kGlobal ? 0 : scale, origin = low[0] << shift;
    const std::uint64_t first =
        kGlobal ? (std::uint64_t{high[0]} << 32 | origin) + uniform : static_cast<std::uint32_t>(origin + uniform);
    const bool follows = isa::all_zero<Simd>(isa::kAllLanes, [&](std::uint32_t lane) {
      return ((low[lane] << shift) ^ (origin + distances[lane])) | (kGlobal ? high[lane] ^ high[0] : 0);
    });
    lowest = first - offsets[0];
    // The lanes were compared in 32 bits.
    const bool wraps = kGlobal && origin - offsets[0] > -span;
    return follows && (first & phase_mask) == phase && !wraps;
  }

  void prefetch_later_repeat(const std::byte* host) {
    const auto now = reinterpret_cast<std::uintptr_t>(host);
    const std::uintptr_t later = 2 * now - earlier_hosts[(repeats - lag) % earlier_hosts.size()];
    earlier_hosts[repeats++ % earlier_hosts.size()] = now;
    for (const std::uint32_t lane : {0, 16, 31})
      __builtin_prefetch(reinterpret_cast<const void*>(later + offsets[lane]));
  }

  isa::Row distances;  // of each lane's address from lane 0's
  isa::Row offsets;    // from the lowest address
  Repeat repeat = nullptr;
  Move move = nullptr;
  std::uint32_t scale = 0;                  // the shift that `low` takes
  std::uint32_t span = 0;                   // bytes from the lowest address to the end of the highest
  std::uint32_t phase = 0, phase_mask = 0;  // the low bits of lane 0's address, on which alignment and cost depend
  std::uint64_t signature = 0;              // a hash of those and the distances
  ValidRange valid;                         // for the lowest address: in shared memory, or in the page last used

  // For global memory.
  const isa::AddressSpace* memory = nullptr;
  std::uint64_t last_lowest = 0;  // the lowest address of the last repeat
  // A block's warps mostly take turns, so an access moves on as far in the next `lag` repeats as in the last.
  std::uint32_t repeats = 0, lag = 0;
  std::array<std::uintptr_t, 32> earlier_hosts{};
};

// The operands of an instruction that has a pattern.
struct AccessOperands {
  explicit AccessOperands(const isa::Instruction& instruction);

  isa::Operand low, high, uniform, data;
};

// For one host thread.
class RepeatedAccesses {
 public:
  explicit RepeatedAccesses(const LaunchConstants& constants)
      : constants_(constants), entries_(constants.program->instructions.size()) {}

  // Once there is one, it stays at that address.
  AccessPattern* pattern(const isa::Instruction& instruction) const {
    return entries_[instruction.index].pattern.get();
  }

  // After the handler ran for all 32 lanes. Returns whether that step's pattern is now the one that is looked for.
  bool learn(const isa::Instruction& instruction, const isa::Effects& effects) {
    Entry& entry = entries_[instruction.index];
    if (--entry.wait != 0 || !replace(entry, instruction, effects)) return false;
    return ++changes_, true;
  }
  // The access from which the instruction's pattern was learnt, and all instructions that have one.
  const isa::Access& sample(const isa::Instruction& instruction) const { return *entries_[instruction.index].sample; }
  std::span<const isa::Instruction* const> learnt() const { return learnt_; }
  void forget_pages();
  // How often it has learnt.
  const std::uint64_t& changes() const { return changes_; }

 private:
  struct Entry {
    std::unique_ptr<AccessPattern> pattern;
    std::unique_ptr<isa::Access> sample;
    std::uint32_t wait = 8, next_wait = 16;  // misses before it learns; ever more, as some never repeat
  };

  bool replace(Entry& entry, const isa::Instruction& instruction, const isa::Effects& effects);

  const LaunchConstants& constants_;
  std::uint64_t changes_ = 0;
  std::vector<Entry> entries_;  // by Instruction::index
  std::vector<const isa::Instruction*> learnt_;
};

// Compiled code that has built patterns in is counted at their cost, so it holds only while they stay the same.
struct SamePatterns {
  explicit SamePatterns(const RepeatedAccesses& accesses) : changes(&accesses.changes()), seen(*changes) {}

  void add(const AccessPattern& pattern) { signatures.emplace_back(&pattern, pattern.signature); }
  bool hold() { return *changes == seen || look_again(*this); }
  static bool look_again(SamePatterns& patterns);

  const std::uint64_t* changes;
  std::uint64_t seen;
  std::vector<std::pair<const AccessPattern*, std::uint64_t>> signatures;
};

}  // namespace warpgrind::exec
