#include "timing/sm/fetch_caches.h"

#include <algorithm>
#include <bit>

namespace warpgrind::timing {
namespace {

// The shared level sees the constant banks, and then the code.
constexpr std::uint32_t kBankBytes = 1 << 16, kCodeBase = 1 << 24;
constexpr std::uint32_t kCodeLineBytes = 128, kSharedLineBytes = 256, kL2LineBytes = 128;
constexpr std::uint32_t kPreloadBytesPerCycle = 32;  // the pace that fetch.cu's long jumps catch up with
// What each other SM adds to a miss on the parameters (preload.cu).
constexpr double kTurnCycles = 7, kTurnCyclesDuringPreload = 12;
constexpr std::uint64_t kOutsideDeviceMemory = std::uint64_t{1} << 60;

}  // namespace

LineCache::LineCache(std::uint32_t lines)
    : set_mask_(std::bit_floor(lines / kWays) - 1), lines_(std::size_t{set_mask_ + 1} * kWays) {
  noted_.fill(Line{}.number);
}

LineCache::Line& LineCache::insert(std::uint32_t number, Cycles arrival) {
  Line* set = &lines_[(number & set_mask_) * kWays];
  const std::uint32_t evicted = set[kWays - 1].number;
  if (noted_[evicted % noted_.size()] == evicted) noted_[evicted % noted_.size()] = Line{}.number;
  std::copy_backward(set, set + kWays - 1, set + kWays);
  return *set = {number, false, arrival};
}

std::optional<std::uint32_t> LineCache::victim(std::uint32_t number) const {
  const std::uint32_t oldest = lines_[(number & set_mask_) * kWays + kWays - 1].number;
  return oldest == Line{}.number ? std::nullopt : std::optional(oldest);
}

FetchCaches::FetchCaches(const gpu::GpuSpec& gpu, LoadStoreUnit& unit, std::uint32_t program_lines, double rivals)
    : settled_(std::size_t{program_lines} * kInstructionsPerLine),
      spec_(gpu.timing.fetch),
      unit_(unit),
      program_lines_(program_lines),
      l2_cycles_(gpu.memory_timing.l2.hit_cycles),
      rivals_(rivals),
      instructions_(spec_.instruction_bytes / kCodeLineBytes),
      operands_(spec_.constant_bytes / kConstantLineBytes),
      loads_(spec_.constant_bytes / kConstantLineBytes),
      shared_level_(spec_.shared_level_bytes / kSharedLineBytes) {
  const std::uint64_t bytes =
      std::min<std::uint64_t>(std::uint64_t{program_lines} * kCodeLineBytes, spec_.preloaded_bytes);
  preload_end_ = bytes / kPreloadBytesPerCycle;
  for (std::uint32_t at = 0; at < bytes; at += kSharedLineBytes) {
    shared_level_.insert((kCodeBase + at) / kSharedLineBytes,
                         std::max<Cycles>(spec_.preload_cycles, at / kPreloadBytesPerCycle));
  }
}

// Without a preload to wait for, each line comes from L2, where the launch wrote it.
Cycles FetchCaches::parameters(std::uint32_t address, Cycles now) {
  if (spec_.preload_cycles == 0) {
    const std::uint32_t number = address / kSharedLineBytes;
    const LineCache::Line* held = shared_level_.find(number);
    return std::max(now, (held ? *held : shared_level_.insert(number, now + l2_cycles_)).arrival) + spec_.miss_cycles;
  }
  const double turns = rivals_ * (now < preload_end_ ? kTurnCyclesDuringPreload : kTurnCycles);
  return std::max<Cycles>(now, spec_.preload_cycles) + spec_.miss_cycles + static_cast<Cycles>(turns);
}

Cycles FetchCaches::from_shared_level(std::uint32_t address, Cycles now) {
  if (address < kBankBytes) return parameters(address, now);
  const std::uint32_t number = address / kSharedLineBytes;
  if (const LineCache::Line* held = shared_level_.find(number)) {
    return held->arrival == kPending ? kPending : std::max(now, held->arrival) + spec_.miss_cycles;
  }
  shared_level_.insert(number, kPending);
  unit_.fetch_line(now, kOutsideDeviceMemory + address / kL2LineBytes * kL2LineBytes, kFillTicket | number);
  return kPending;
}

Cycles FetchCaches::look_up_constant(LineCache& cache, std::uint32_t address, Cycles now, Ticket waiter) {
  if (const LineCache::Line* held = cache.find(address / kConstantLineBytes)) return cache.note(*held), held->arrival;
  const Cycles arrival = from_shared_level(address, now);
  if (arrival == kPending) {
    waiters_.push_back({address / kSharedLineBytes, waiter});
  } else {
    if (&cache == &operands_ && cache.victim(address / kConstantLineBytes)) std::ranges::fill(settled_, Settled::No);
    cache.insert(address / kConstantLineBytes, arrival);
  }
  return arrival;
}

Cycles FetchCaches::look_up_line(std::uint32_t line, Cycles now, Ticket waiter) {
  LineCache::Line* held = instructions_.find(line);
  if (held && held->used) return instructions_.note(*held), held->arrival;
  Cycles arrival = kPending;
  if (!held) {
    const std::uint32_t address = kCodeBase + line * kCodeLineBytes;
    arrival = from_shared_level(address, now);
    if (arrival == kPending) {
      waiters_.push_back({address / kSharedLineBytes, waiter});
    } else {
      held = &insert_line(line, arrival);
      stream_free_ = arrival + spec_.line_cycles;
    }
  }
  if (held) {
    held->used = true;
    arrival = held->arrival;
  }
  const std::uint32_t end = std::min(line + 1 + spec_.prefetch_lines, program_lines_);
  for (std::uint32_t ahead = line + 1; ahead < end; ++ahead) request_ahead(ahead, now);
  return arrival;
}

LineCache::Line& FetchCaches::insert_line(std::uint32_t line, Cycles arrival) {
  if (const std::optional<std::uint32_t> evicted = instructions_.victim(line))
    std::fill_n(&settled_[std::size_t{*evicted} * kInstructionsPerLine], kInstructionsPerLine, Settled::No);
  return instructions_.insert(line, arrival);
}

void FetchCaches::settle(std::uint32_t instruction, std::optional<std::uint32_t> constant_address, Cycles now) {
  const std::uint32_t line = instruction / kInstructionsPerLine;
  const LineCache::Line* code = instructions_.find(line);
  const LineCache::Line* operand = constant_address ? operands_.find(*constant_address / kConstantLineBytes) : code;
  if (code && code->used && operand && std::max(code->arrival, operand->arrival) <= now)
    settled_[instruction] = Settled::Yes;
}

void FetchCaches::request_ahead(std::uint32_t line, Cycles now) {
  if (instructions_.find(line)) return;
  const Cycles answered = from_shared_level(kCodeBase + line * kCodeLineBytes, now);
  if (answered == kPending) return;
  const Cycles arrival = std::max(answered, stream_free_);
  insert_line(line, arrival);
  stream_free_ = arrival + spec_.line_cycles;
}

std::vector<Completion> FetchCaches::on_fill(const Completion& fill) {
  const std::uint32_t number = fill.ticket & ~kFillTicket;
  LineCache::Line* held = shared_level_.find(number);
  (held ? *held : shared_level_.insert(number, 0)).arrival = fill.done;
  std::vector<Completion> served;
  for (const Waiter& waiter : waiters_) {
    if (waiter.shared_line == number) served.push_back({waiter.ticket, fill.done + spec_.miss_cycles});
  }
  std::erase_if(waiters_, [&](const Waiter& waiter) { return waiter.shared_line == number; });
  return served;
}

}  // namespace warpgrind::timing
