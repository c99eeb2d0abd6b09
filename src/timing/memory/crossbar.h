// The network between the SMs and L2. It sends each SM's requests in order, as its port and the slices allow, merges
// the SMs' streams by cycle, and lets SMs of one cluster share a read that is under way.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/prefetch.h"
#include "gpu/gpu_spec.h"
#include "timing/memory/l2_cache.h"
#include "timing/memory/request.h"
#include "timing/memory/sm_places.h"
#include "timing/memory/tlb.h"

namespace warpgrind::timing {

class Crossbar {
 public:
  static constexpr Cycles kNever = ~Cycles{0};

  Crossbar(const gpu::GpuSpec& gpu, L2Cache& l2);

  void begin_launch(std::uint32_t reads_in_flight, std::span<const SmPlace> places);
  // Takes the SM's requests that are ready before `end`, and leaves it the answers so far.
  void exchange(std::uint32_t sm, Mailbox& mailbox, Cycles end);
  // For the host, before an exchange: the first pass asks for what gives the addresses of the second.
  void prefetch_link(std::uint32_t sm) const { prefetch(&links_[sm]); }
  void prefetch_queues(std::uint32_t sm, const Mailbox& mailbox) const;
  // Sends what it has taken and can send before `end`.
  void run(Cycles end);

  // The cycle of the earliest request or fetch that it holds.
  Cycles next_request() const;
  Cycles least_latency() const { return hit_cycles_ - spread_cycles_; }
  std::uint32_t partition_of(std::uint32_t sm) const { return links_[sm].partition; }
  Cycles last_write() const { return last_write_; }

 private:
  // The times of the latest few events, for a limit on how many may be open.
  class Window {
   public:
    void reset(std::uint32_t size) { times_.assign(size, 0), next_ = 0; }
    void prefetch_next() const { prefetch(&times_[next_], 16); }
    Cycles oldest() const { return times_[next_]; }
    // As if it held only `size`.
    Cycles oldest_of(std::uint32_t size) const {
      return times_[next_ >= size ? next_ - size : next_ + times_.size() - size];
    }
    void push(Cycles time) {
      times_[next_] = time;
      if (++next_ == times_.size()) next_ = 0;
    }

   private:
    std::vector<Cycles> times_;
    std::uint32_t next_ = 0;
  };

  struct Link {
    std::vector<Request> requests;
    std::size_t head = 0;
    std::uint32_t cluster = 0, partition = 0, port = 0;
    Cycles next_send = kNever;  // of the head
    Cycles send_free = 0, writes_done = 0;
    Cycles fence_batch = kNever;  // when the latest began, or will
    std::uint64_t flits_sent = 0;
    Server receive;
    Window accepted, answered, fences;
    std::vector<Cycles> answers;
    std::vector<Fetch> fetches, fetched;
  };

  struct SharedRead {
    LineId line = kNoLine;
    WordMask words = 0;
    std::uint8_t readers = 0;
    Ticks done = 0;
  };

  struct Port {
    Tlb tlb;
    Server send;
    std::uint32_t senders = 0;  // its SMs that have sent anything
    std::uint32_t share = 0;    // the requests that each may have under way
  };

  struct Cluster {
    Server receive;
    std::vector<SharedRead> reads;  // by a hash of the line
    TagArray<Cycles> code;          // when each line arrives
  };

  struct RunWindow;

  SharedRead& shared_read(const Link& link, const Request& request);
  Ticks pass_port(const Link& link, Ticks now, const Request& request);
  void plan_next_send(Link& link) const;
  void run_window(Cycles start, Cycles end);
  void send(Link& link, Cycles now);
  Cycles fence(Link& link, Cycles now) const;
  Cycles round_trip(Link& link, Ticks now, const Request& request);
  L2Cache::Service read(const Link& link, Ticks now, const Request& request);
  void serve_fetches(Link& link);

  L2Cache& l2_;
  void (*const run_window_)(Crossbar&, Cycles, Cycles);
  const gpu::CrossbarSpec spec_;
  const gpu::TlbSpec tlb_spec_;
  const std::uint32_t partitions_;
  const Cycles hit_cycles_, spread_cycles_, fence_cycles_, flit_cycles_;
  const Ticks port_flit_time_, tlb_miss_time_;
  const Ticks receive_time_, cluster_time_;  // of a sector

  std::vector<Link> links_;
  std::vector<Port> ports_;
  std::vector<Cluster> clusters_;
  std::vector<std::uint32_t> next_in_cycle_;  // by SM: lists of the links that send in one cycle
  Cycles last_write_ = 0;
};

}  // namespace warpgrind::timing
