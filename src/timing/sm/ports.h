// What a sub-partition's scheduler issues into: arithmetic pipes, the queues to slower units, and the register file.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "timing/launch_timing.h"
#include "timing/sm/instruction_timing.h"
#include "timing/sm/prefetch.h"

namespace warpgrind::timing {

// Something that is shut for a while after an issue. It adds up those cycles, so that the time for which it kept a warp
// waiting is a difference of two readings.
class Gate {
 public:
  Cycles opens_at() const { return opens_at_; }
  // For an issue at `now`.
  void shut(Cycles now, Cycles until) {
    const Cycles from = std::max(opens_at_, now + 1);
    shut_cycles_ += std::max(until, from) - from;
    opens_at_ = std::max(opens_at_, until);
  }
  // The cycles before `time` in which it was shut. `time` must be later than the last issue.
  Cycles shut_before(Cycles time) const { return shut_cycles_ - (std::max(opens_at_, time) - time); }

 private:
  Cycles opens_at_ = 0, shut_cycles_ = 0;
};

// The times at which the latest instructions leave a queue.
class Departures {
 public:
  explicit Departures(std::uint32_t entries) : times_(entries) {}

  Cycles room_at() const { return times_[oldest_]; }
  void prefetch_next() const { prefetch(&times_[oldest_]); }
  void add(Cycles time) {
    times_[oldest_] = time;
    if (++oldest_ == times_.size()) oldest_ = 0;
  }

 private:
  std::vector<Cycles> times_;
  std::size_t oldest_ = 0;
};

class Ports {
 public:
  // `issue_cycles` is the time from one of the scheduler's turns to the next.
  Ports(const gpu::IssueSpec& spec, std::uint32_t issue_cycles)
      : issue_cycles_(issue_cycles),
        read_cycles_(spec.register_read_cycles),
        queues_{Queue(spec.queue_entries), Queue(spec.global_queue_entries)} {}

  const Gate& gate(Port port) const { return gates_[static_cast<int>(port)]; }
  // Stops all issue: the register banks are behind, or an instruction takes several slots.
  const Gate& dispatch() const { return dispatch_; }
  double busy_cycles(Port port) const { return 1.0 * pipes_[static_cast<int>(port)].worked / kPipeTicksPerCycle; }

  void enter_pipe(Port port, Cycles now, std::uint32_t ticks) {
    if (port == Port::EitherFma) port = gate(Port::Light).opens_at() <= now ? Port::Light : Port::Heavy;
    Pipe& pipe = pipes_[static_cast<int>(port)];
    pipe.free_at = std::max(pipe.free_at, now * kPipeTicksPerCycle) + ticks;
    pipe.worked += ticks;
    // It takes an instruction that it can begin before the scheduler's next turn.
    gate_of(port).shut(now, std::max<Cycles>(pipe.free_at / kPipeTicksPerCycle + 1, issue_cycles_) - issue_cycles_);
    if (port == Port::Heavy || port == Port::Light) {
      gate_of(Port::EitherFma).shut(now, std::min(gate(Port::Heavy).opens_at(), gate(Port::Light).opens_at()));
    }
  }

  void read_registers(Cycles now, std::array<std::uint8_t, 2> reads_by_bank) {
    for (int bank = 0; bank < 2; ++bank) bank_free_at_[bank] = std::max(bank_free_at_[bank], now) + reads_by_bank[bank];
    const Cycles read_by = std::max(bank_free_at_[0], bank_free_at_[1]);
    if (read_by > now + read_cycles_) dispatch_.shut(now, read_by - read_cycles_ + 1);
  }

  void prefetch_queues() const {
    for (const Queue& queue : queues_) queue.departures.prefetch_next();
  }

  void hold_dispatch(Cycles now, Cycles cycles) { dispatch_.shut(now, now + cycles); }

  // Instructions leave a queue in order. Returns when this one does, if its unit can take it at `unit_free`.
  Cycles enter_queue(Port port, Cycles now, Cycles unit_free) {
    Queue& queue = queues_[port == Port::GlobalQueue];
    const Cycles leaves = std::max({now, unit_free, queue.head_free});
    queue.head_free = leaves + 1;
    queue.departures.add(leaves);
    gate_of(port).shut(now, queue.departures.room_at());
    return leaves;
  }

 private:
  struct Pipe {
    std::uint64_t free_at = 0, worked = 0;  // in ticks
  };
  struct Queue {
    explicit Queue(std::uint32_t entries) : departures(entries) {}
    Departures departures;
    Cycles head_free = 0;
  };

  Gate& gate_of(Port port) { return gates_[static_cast<int>(port)]; }

  std::uint32_t issue_cycles_, read_cycles_;
  Gate dispatch_;
  std::array<Cycles, 2> bank_free_at_{};
  std::array<Gate, kPortCount> gates_{};
  std::array<Pipe, kPortCount> pipes_{};
  std::array<Queue, 2> queues_;
};

}  // namespace warpgrind::timing
