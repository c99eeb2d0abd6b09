// A warp's six counters of unfinished work, which the control bits raise and wait for. Since the end of most work is
// known when it issues, a counter is kept as the cycle in which it falls to zero.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "timing/sm/arrivals.h"

namespace warpgrind::timing {

class Scoreboards {
 public:
  // Names a piece of pending work.
  using Token = std::uint16_t;

  // `counted` has the counters that a DEPBAR may wait to fall below some number, for which single events matter.
  void reset(std::uint8_t counted) {
    counters_ = {};
    counted_ = counted;
    log_.clear();
  }

  // Work that raises no counter goes under Control::kNoScoreboard. If `done` is kPending, `complete` must follow, with
  // the token that `next_token` gave beforehand.
  void raise(unsigned counter, Source source, Cycles done) {
    if (counted_ >> counter & 1) [[unlikely]] {
      return append(counter, done);
    }
    Counter& raised = counters_[place_of(counter)];
    if (done == kPending) {
      raised.pending_and_l1 += kOnePending;
    } else {
      raised.include(source, done);
    }
  }
  Token next_token(unsigned counter, Source source) const {
    return counted_ >> counter & 1 ? logged_token() : place_of(counter) | static_cast<unsigned>(source) << 3;
  }
  void complete(Token token, Cycles done);

  // Asynchronous copies raise no counter. Committing them raises one, once, until they are all done.
  static constexpr std::uint8_t kThreadCopies = 6, kBulkCopies = 8;
  void add_copy(Cycles done, std::uint8_t sort = kThreadCopies) { append(sort, done); }
  Token next_copy_token() const { return logged_token(); }
  void commit_copies(unsigned counter, Cycles done, std::uint8_t sort = kThreadCopies);

  // When the counters in `mask` are all zero.
  Arrivals zero_at(unsigned mask) const {
    Arrivals arrivals = uncounted_zero_at(mask);
    if (mask & counted_) arrivals.include(Source::L1, all_but_at(mask & counted_, 0));
    return arrivals;
  }
  Arrivals uncounted_zero_at(unsigned mask) const {
    Counter latest;
    for (unsigned left = mask; left; left &= left - 1) {
      const Counter& counter = counters_[std::countr_zero(left)];
      latest = {std::max(latest.pending_and_l1, counter.pending_and_l1), std::max(latest.sm, counter.sm)};
    }
    Arrivals arrivals;
    arrivals.include(Source::L1, latest.pending_and_l1 >= kOnePending ? kPending : latest.pending_and_l1);
    arrivals.include(Source::Sm, latest.sm);
    return arrivals;
  }
  // When the counted counters in `mask` have no work but their `spared` latest pieces. May be kPending.
  Cycles all_but_at(unsigned mask, unsigned spared) const;
  // When nothing at all is unfinished. May be kPending.
  Cycles idle_at() const;
  // Drops the record of work that was done by `now`.
  void forget(Cycles now);

 private:
  static constexpr std::uint8_t kUncommitted = 6;
  static constexpr Token kLogged = 0x8000;

  static constexpr Cycles kOnePending = Cycles{1} << 48;

  // When the last result comes from each source. The count of pending results is in the high bits of one.
  struct Counter {
    Cycles pending_and_l1 = 0, sm = 0;

    void include(Source source, Cycles done) {
      if (source == Source::L1) {
        pending_and_l1 = std::max(pending_and_l1, pending_and_l1 - pending_and_l1 % kOnePending + done);
      } else {
        sm = std::max(sm, done);
      }
    }
  };
  struct Work {
    Cycles done = 0;
    std::uint8_t counter = 0;
    bool raises = true;  // false for a copy, which its commit stands for
  };

  static unsigned place_of(unsigned counter) { return std::min<unsigned>(counter, kUncommitted); }
  Token logged_token() const { return kLogged | (first_logged_ + log_.size()); }
  [[gnu::noinline]] void append(unsigned counter, Cycles done) {
    log_.push_back({done, static_cast<std::uint8_t>(counter), counter < kUncommitted});
  }

  std::uint8_t counted_ = 0;
  Token first_logged_ = 0;  // the number of log_.front(), modulo kLogged
  std::array<Counter, kUncommitted + 1> counters_{};
  std::vector<Work> log_;  // in order of issue
};

}  // namespace warpgrind::timing
