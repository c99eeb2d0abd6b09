// What passes between an SM's L1 and the crossbar.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "timing/launch_timing.h"
#include "timing/memory/line.h"

namespace warpgrind::timing {

// The work that an atomic instruction makes in one line. Lanes with the same address take turns.
struct AtomicWork {
  std::uint8_t sector_turns = 0;  // summed over the sectors
  std::uint8_t depth = 0;         // the most turns of any one word
  std::uint8_t lanes = 0;
  std::uint8_t headers = 0;  // the turns of more than one lane: a single one travels in its header
};

// A write that leaves bytes of a sector out needs a flit for its mask.
constexpr std::uint8_t write_flits(WordMask words) {
  return sector_count(sectors_of(words)) + (partial_sectors_of(words) != 0);
}

struct Request {
  // An amendment stands for a store that joined an earlier write in the SM: it takes no time, and is not counted.
  enum class Kind : std::uint8_t { Read, Atomic, Fence, Write, Amendment, Reduction };

  Cycles ready = 0;  // to leave the SM
  LineId line = 0;
  WordMask words = 0;
  Kind kind = Kind::Read;
  std::uint8_t flits = 1;  // a header, or up to a sector of data
  AtomicWork work;
  std::uint8_t bytes = 0;  // of an atomic's operand
  bool floating = false;
  bool reports_departure = false;  // a write whose answer is the cycle in which it left the SM
  bool to_shared = false;          // a read that goes straight to shared memory, and so holds no line of the L1

  bool returns() const { return kind <= Kind::Fence; }
  bool answered() const { return returns() || reports_departure; }
};

struct Fetch {
  Cycles cycle = 0;  // when it was asked for, and then when it arrives
  LineId line = 0;
  std::uint32_t ticket = 0;
};

// The SM writes the first part and reads the second while it runs; the crossbar does the opposite between epochs.
struct Mailbox {
  std::span<const Request> waiting() const { return std::span(requests).subspan(taken); }

  std::vector<Request> requests;  // by Request::ready
  std::size_t taken = 0;          // the crossbar has those before, and removes them once they are half
  std::vector<Fetch> fetches;

  std::vector<Cycles> answers;  // in the order of the requests that have one
  std::vector<Fetch> fetched;
  std::uint64_t flits_sent = 0;  // so far
  Cycles next_send = 0;          // no sooner than this can the next one leave
};

}  // namespace warpgrind::timing
