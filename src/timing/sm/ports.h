// What a sub-partition's scheduler issues into: arithmetic pipes, the queues to slower units, and the register file.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/prefetch.h"
#include "timing/launch_timing.h"
#include "timing/sm/instruction_timing.h"

namespace warpgrind::timing {

// The times at which the latest instructions leave a queue.
class Departures {
 public:
  explicit Departures(std::uint32_t entries) : times_(entries) {}
  Departures(Departures&&) = default;

  Cycles room_at() const { return *oldest_; }
  void prefetch_next() const { prefetch(oldest_); }
  void add(Cycles time) {
    *oldest_ = time;
    oldest_ = oldest_ == &times_.back() ? times_.data() : oldest_ + 1;
  }

 private:
  std::vector<Cycles> times_;
  Cycles* oldest_ = times_.data();
};

class Ports {
 public:
  // `issue_cycles` is the time from one of the scheduler's turns to the next.
  Ports(const gpu::IssueSpec& spec, std::uint32_t issue_cycles)
      : between_turns_(issue_cycles - 1),
        queues_{Queue(spec.queue_entries), Queue(spec.global_queue_entries), Queue(spec.texture_queue_entries)} {
    pipes_.fill({.free_at = between_turns_ * kPipeTicksPerCycle});
  }

  Cycles opens_at(Port port) const { return opens_at_[static_cast<int>(port)]; }
  // Until then nothing issues: the register banks are behind, or an instruction takes several slots.
  Cycles dispatch_opens_at() const { return dispatch_opens_at_; }
  double busy_cycles(Port port) const { return 1.0 * pipes_[static_cast<int>(port)].worked / kPipeTicksPerCycle; }

  // Returns the port that it took. It begins `delay` cycles late.
  Port enter_pipe(Port wanted, Cycles now, std::uint32_t ticks, Cycles delay = 0) {
    static_assert(Port::Light == Port{static_cast<int>(Port::EitherFma) - 1} &&
                  Port::Heavy == Port{static_cast<int>(Port::Light) - 1});
    const unsigned choice = wanted == Port::EitherFma;
    const auto port = static_cast<Port>(static_cast<unsigned>(wanted) - (choice << (opens_at(Port::Light) > now)));
    Pipe& pipe = pipes_[static_cast<int>(port)];
    pipe.free_at = std::max(pipe.free_at, (now + delay) * kPipeTicksPerCycle) + ticks;
    pipe.worked += ticks;
    // It takes an instruction that it can begin before the scheduler's next turn.
    opens_at_[static_cast<int>(port)] = pipe.free_at / kPipeTicksPerCycle - between_turns_;
    opens_at_[static_cast<int>(Port::EitherFma)] = std::min(opens_at(Port::Heavy), opens_at(Port::Light));
    return port;
  }

  // For work that queues for its pipe, and may hold it for longer than it computes. Returns when it begins.
  Cycles book_pipe(Port port, Cycles ready, std::uint32_t ticks, std::uint32_t held_ticks) {
    const Cycles begun = std::max(ready, pipes_[static_cast<int>(port)].free_at / kPipeTicksPerCycle);
    enter_pipe(port, ready, held_ticks);
    pipes_[static_cast<int>(port)].worked -= held_ticks - ticks;
    return begun;
  }

  // For work that a unit outside the sub-partition does in this pipe's name.
  void count_work(Port port, std::uint32_t ticks) { pipes_[static_cast<int>(port)].worked += ticks; }

  // Returns how long the instruction waits for its banks. That holds dispatch, as do its further `slots`.
  template <bool kIsFirstInItsCycle = false>
  Cycles read_registers(Cycles now, const BankUses& uses, Cycles slots) {
    const auto begun = static_cast<Cycles>(std::max({bank_free_at_[0] + uses.leads[0], bank_free_at_[1] + uses.leads[1],
                                                     static_cast<std::int64_t>(now + uses.least_wait)}));
    for (int bank = 0; bank < 2; ++bank)
      bank_free_at_[bank] = std::max<std::int64_t>(bank_free_at_[bank], begun) + uses.reads[bank];
    dispatch_opens_at_ = std::max(kIsFirstInItsCycle ? 0 : dispatch_opens_at_, begun + slots);
    return begun - now;
  }

  // Keeps all the times at which ports open near the present.
  void forget_before(Cycles now) {
    for (Cycles& opens : opens_at_) opens = std::max(opens, now);
  }

  void prefetch_queues() const {
    queues_[0].departures.prefetch_next();
    queues_[1].departures.prefetch_next();
  }

  // Instructions leave a queue in order. Returns when this one does, if its unit can take it at `unit_free`.
  Cycles enter_queue(Port port, Cycles now, Cycles unit_free) {
    Queue& queue = queue_of(port);
    const Cycles leaves = std::max({now, unit_free, queue.head_free});
    queue.head_free = leaves + 1;
    queue.departures.add(leaves);
    shut(port, queue.departures.room_at());
    return leaves;
  }

  // The instruction that entered last takes this many of the queue's entries.
  void widen_last(Port port, std::uint32_t entries) {
    Queue& queue = queue_of(port);
    while (--entries) queue.departures.add(queue.head_free - 1);
    shut(port, queue.departures.room_at());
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

  Queue& queue_of(Port port) { return queues_[static_cast<int>(port) - static_cast<int>(Port::Queue)]; }
  void shut(Port port, Cycles until) { opens_at_[static_cast<int>(port)] = std::max(opens_at(port), until); }

  Cycles between_turns_;
  Cycles dispatch_opens_at_ = 0;
  std::array<std::int64_t, 2> bank_free_at_{};
  std::array<Cycles, kPortCount> opens_at_{};
  std::array<Pipe, static_cast<int>(Port::Queue)> pipes_{};
  std::array<Queue, kPortCount - static_cast<int>(Port::Queue)> queues_;
};

}  // namespace warpgrind::timing
