// An SM's read-only caches: one for instructions, with a prefetcher; one for constant operands; one for constant loads;
// and the level behind the three. On the card several SMs share that level. Here each has its own, and waits its
// turn only for the parameters, which all of them want at once.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/gpu_spec.h"
#include "timing/memory/load_store_unit.h"

namespace warpgrind::timing {

// Four ways to a set, first in, first out.
class LineCache {
 public:
  struct Line {
    std::uint32_t number = ~std::uint32_t{0};
    bool used = false;
    Cycles arrival = 0;
  };

  explicit LineCache(std::uint32_t lines);

  Line* find(std::uint32_t number) {
    Line* set = &lines_[(number & set_mask_) * kWays];
    for (unsigned way = 0; way < kWays; ++way) {
      if (set[way].number == number) return &set[way];
    }
    return nullptr;
  }
  Line& insert(std::uint32_t number, Cycles arrival);
  // The line that inserting this one would push out, if any.
  std::optional<std::uint32_t> victim(std::uint32_t number) const;

  // A quicker look at the lines that were noted lately: whether this one is here, and came by `now`.
  bool has_settled(std::uint32_t number, Cycles now) const {
    return noted_[number % noted_.size()] == number && last_arrival_ <= now;
  }
  void note(const Line& line) {
    noted_[line.number % noted_.size()] = line.number;
    last_arrival_ = std::max(last_arrival_, line.arrival);
  }

 private:
  static constexpr unsigned kWays = 4;

  std::uint32_t set_mask_;
  std::vector<Line> lines_;
  Cycles last_arrival_ = 0;
  std::array<std::uint32_t, 32> noted_;
};

// Each lookup gives the cycle at which the data is there, or one no later than `now`. If that is kPending, `waiter`
// comes back from `on_fill` once it is known.
class FetchCaches {
 public:
  static constexpr std::uint32_t kInstructionsPerLine = 8, kConstantLineBytes = 64;
  // Set in the tickets that these caches give to the load/store unit.
  static constexpr Ticket kFillTicket = 1U << 31;

  // `rivals` is how many other SMs of the GPC run the launch.
  FetchCaches(const gpu::GpuSpec& gpu, LoadStoreUnit& unit, std::uint32_t program_lines, double rivals);

  Cycles instructions(std::uint32_t line, Cycles now, Ticket waiter) {
    return instructions_.has_settled(line, now) ? now : look_up_line(line, now, waiter);
  }
  // A constant's address is its bank, then 16 bits of offset.
  Cycles constant_operand(std::uint32_t address, Cycles now, Ticket waiter) {
    return constant(operands_, address, now, waiter);
  }
  Cycles constant_load(std::uint32_t address, Cycles now, Ticket waiter) {
    return constant(loads_, address, now, waiter);
  }

  bool holds_loaded_constant(std::uint32_t address, Cycles now) const {
    return loads_.has_settled(address / kConstantLineBytes, now);
  }

  // A shortcut for both of an instruction's lookups: its line and its constant operand were there when `settle` was
  // called, and still are.
  enum class Settled : std::uint8_t { No, Yes };
  const Settled* settled() const { return settled_.data(); }  // by Instruction::index
  void settle(std::uint32_t instruction, std::optional<std::uint32_t> constant_address, Cycles now);

  // For a completion whose ticket has kFillTicket. Gives those who waited for it.
  std::vector<Completion> on_fill(const Completion& fill);

 private:
  struct Waiter {
    std::uint32_t shared_line = 0;
    Ticket ticket = 0;
  };

  Cycles constant(LineCache& cache, std::uint32_t address, Cycles now, Ticket waiter) {
    return cache.has_settled(address / kConstantLineBytes, now) ? now : look_up_constant(cache, address, now, waiter);
  }
  Cycles look_up_constant(LineCache& cache, std::uint32_t address, Cycles now, Ticket waiter);
  Cycles look_up_line(std::uint32_t line, Cycles now, Ticket waiter);
  LineCache::Line& insert_line(std::uint32_t line, Cycles arrival);
  void request_ahead(std::uint32_t line, Cycles now);
  // When a request at `now` gets its answer from the shared level, or kPending.
  Cycles from_shared_level(std::uint32_t address, Cycles now);
  Cycles parameters(std::uint32_t address, Cycles now);

  std::vector<Settled> settled_;
  const gpu::FetchSpec& spec_;
  LoadStoreUnit& unit_;
  std::uint32_t program_lines_, l2_cycles_;
  double rivals_;
  Cycles preload_end_ = 0, stream_free_ = 0;
  LineCache instructions_, operands_, loads_, shared_level_;
  std::vector<Waiter> waiters_;
};

}  // namespace warpgrind::timing
