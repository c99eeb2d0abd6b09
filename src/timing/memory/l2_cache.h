// The L2: slices in one or two partitions, written back to DRAM.
//
// A line's home is the partition next to its DRAM. An SM asks its own partition, which keeps a copy of lines from the
// other and passes writes and atomics on. A request joins all the queues on its path at once and waits for the
// longest, so every queue sees its arrivals in order. Leaves out compression and persisting lines.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "gpu/gpu_spec.h"
#include "timing/memory/dram.h"
#include "timing/memory/request.h"
#include "timing/memory/tag_array.h"

namespace warpgrind::timing {

class L2Cache {
 public:
  struct Service {
    Ticks accepted = 0;  // it has left the crossbar
    Ticks done = 0;      // less the latency of a hit in the near partition
  };

  explicit L2Cache(const gpu::GpuSpec& gpu);

  void begin_launch(bool flush);
  // Calls come in the order of `now`. `partition` is the SM's.
  Service serve(Ticks now, std::uint32_t partition, const Request& request);
  Ticks fetch(Ticks now, std::uint32_t partition, LineId line);
  void amend(std::uint32_t partition, LineId line, WordMask words);
  bool can_be_warmed() const;
  void warm(std::uint32_t partition, LineId line, SectorMask sectors);
  void prefetch_tags(std::uint32_t partition, LineId line) const;

  // When the link between the partitions has carried all that it was given.
  Ticks drained_at() const;
  void collect(MemoryEvents& events) const;
  const Dram& dram() const { return dram_; }

 private:
  struct Entry {
    WordMask words = 0;        // present, or on their way
    std::uint32_t filled = 0;  // the cycle in which `filling` arrives,
    std::uint16_t launch = 0;  // in this launch
    SectorMask filling : 4 = 0, dirty : 4 = 0;
    SectorMask unasked : 4 = 0;  // of `filling`: they only came along with a neighbour
    bool copied : 1 = false;     // the other partition may have it too
    bool listed_dirty : 1 = false, listed_partial : 1 = false;
  };

  struct Slice {
    Server input, pipeline, atomic_unit, output;
    LineId last_atomic = kNoLine;
    Ticks active = 0, active_until = 0;
    SliceEvents events;

    void stay_active(Ticks from, Ticks until) {
      if (until <= active_until) return;
      active += until - std::max(from, active_until);
      active_until = until;
    }
  };

  // Where one request goes, and how long it has taken so far.
  struct Path {
    Ticks now;
    LineId line;
    std::uint32_t partition, home_partition;
    Slice &near, &home;
    Service service;

    bool is_far() const { return partition != home_partition; }
    void pass(Server& server, Ticks duration) {
      service.accepted = std::max(service.accepted, server.serve(now, duration));
    }
  };

  // Answers are booked when they are asked for, long before they cross. Data on its way to be written does not wait for
  // all of those: it gets at least half of the link.
  struct Fabric {
    Server link;
    Ticks next_send = 0;

    void send(Path& path, Ticks duration) {
      const Ticks start = std::min(link.serve(path.now, duration), std::max(path.now, next_send));
      next_send = start + 2 * duration;
      path.service.accepted = std::max(path.service.accepted, start);
    }
  };

  std::uint32_t home_partition(LineId line) const;
  Slice& slice(std::uint32_t partition, LineId line);
  Path enter(Ticks now, std::uint32_t partition, LineId line, std::uint32_t flits);
  Entry& use(Path& path, std::uint32_t partition);

  void read(Path& path, SectorMask wanted, HitsAndMisses& counts);
  Ticks read_at_home(Path& path, Entry& entry, SectorMask wanted, HitsAndMisses& counts);
  void write(Path& path, WordMask words);
  void update(Path& path, const Request& request);
  Ticks atomic_time(const Request& request, bool follows_same_line) const;
  void modify_at_home(Path& path, Entry& entry, WordMask words, bool keep_copy);
  void write_back(Path& path, LineId line, Entry& entry);

  SectorMask look_up(Ticks now, Entry& entry, SectorMask wanted, HitsAndMisses& counts) const;
  Ticks fill_time(const Entry& entry, SectorMask wanted) const;
  void start_fill(Ticks now, Entry& entry, SectorMask sectors, Ticks arrival) const;
  SectorMask widen(SectorMask sectors) const;

  const gpu::L2TimingSpec spec_;
  const std::uint64_t lines_;
  const std::uint32_t partition_slices_;
  const Ticks clock_, read_time_, fabric_time_;  // the last two for a sector
  const Ticks atomic_time_, float_atomic_time_, far_time_;
  const Ticks active_time_;  // of a hit: the rest of its latency is outside L2

  std::vector<TagArray<Entry>> tags_;  // by partition
  std::vector<Slice> slices_;
  std::vector<Fabric> fabric_;          // into each partition
  std::deque<LineId> dirty_, partial_;  // oldest first; some have since been evicted or completed
  Dram dram_;
  std::uint16_t launch_ = 0;
  bool empty_ = true;
};

}  // namespace warpgrind::timing
