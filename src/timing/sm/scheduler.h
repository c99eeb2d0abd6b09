// A sub-partition's warp scheduler. It knows when each warp will be ready and its port open, and so which issues next
// and when. Every issue updates all its warps, side by side in the host's vectors, which needs no branch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/prefetch.h"
#include "isa/simd.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sm/ports.h"

namespace warpgrind::timing {

// Why a warp did not issue in the cycles in which it was ready to. In the others it was not selected.
struct Refusals {
  Cycles dispatch = 0, port = 0;
};

class Scheduler {
 public:
  static constexpr unsigned kMaxWarps = 64, kNone = kMaxWarps;

  Scheduler(gpu::IssueSpec::Policy policy, std::uint32_t issue_cycles)
      : by_age_(policy == gpu::IssueSpec::Policy::OldestBlock), issue_cycles_(issue_cycles) {
    offered_rank_.fill(kIdle);
  }

  // The cycle of the next issue, or kPending if no warp has been offered.
  Cycles next_visit() const { return next_visit_; }
  // The warps that may issue before `end`, as a mask.
  std::uint64_t due_before(Cycles end) const;
  void prefetch_warps() const {
    for (const Words* words :
         {&rank_, &offered_rank_, &port_, &ready_at_, &able_at_, &port_refused_, &dispatch_refused_})
      prefetch(words->data(), warps_);
  }

  // For a warp that has not been offered. `age` counts the blocks that came to the SM before its own, which is the
  // youngest.
  void admit(unsigned warp, std::uint64_t age);

  // The warp can issue from `ready_at` on, which is later than the last issue.
  void offer(unsigned warp, Cycles ready_at, Port port, const Ports& ports) {
    const Cycles able_at = std::max(ready_at, ports.opens_at(port)), visit = std::max(able_at, next_turn_);
    const Word rank = offered_rank_[warp] = rank_[warp];
    port_[warp] = static_cast<Word>(port);
    ready_at_[warp] = ready_at;
    able_at_[warp] = able_at;
    port_refused_[warp] = able_at - ready_at;
    dispatch_refused_[warp] = std::max(ready_at, dispatch_opens_at_) - ready_at;
    // Whichever is later loses, by getting a rank of all ones.
    chosen_ = std::min(chosen_ | -Word{next_visit_ > visit}, rank | -Word{visit > next_visit_});
    next_visit_ = std::min(next_visit_, visit);
    starvation_ = std::min(starvation_, ready_at + kPatience);
  }

  // The warp that issues in the cycle of `next_visit`, or kNone if that was only a reminder to look further ahead.
  // Asking again gives the same answer.
  unsigned select() {
    const Cycles now = next_visit_;
    const unsigned first = chosen_ % kMaxWarps;
    if (now > starvation_ || from(now, able_at_[first]) > 0) [[unlikely]] {
      return select_slowly();
    }
    return first ^ ((first ^ last_) & -unsigned(keeps_ & is_able(last_, now)));
  }

  // For the selected warp. It is off the scheduler until it is offered again.
  Refusals take(unsigned warp, Cycles now, bool yields) {
    if (++issues_ == kMostIssues) [[unlikely]] {
      renumber_issues();
    }
    last_ = warp;
    keeps_ = by_age_ & !yields;
    rank_[warp] = (rank_[warp] & ~kIssue) | issues_ * kIssueUnit;
    const Word dispatch = dispatch_refused_[warp], waited = from(ready_at_[warp], now);
    return {dispatch, std::min(port_refused_[warp], waited - dispatch)};
  }

  // Call it after each instruction of that warp, once the ports have heard of it. It took `port`.
  template <class Simd = isa::Portable>
  void on_issue(Cycles now, Port port, const Ports& ports) {
    using Lanes = typename Vector<sizeof(typename Simd::Ints)>::Type;
    const Cycles after = now + 1, dispatch_from = std::max(dispatch_opens_at_, after);
    dispatch_opens_at_ = std::max(ports.dispatch_opens_at(), after);
    next_turn_ = std::max(now + issue_cycles_, dispatch_opens_at_);
    // Waits are counted from `after`.
    const auto shut_for = [&](Port gate) -> Word { return std::max(ports.opens_at(gate), after) - after; };
    const Word start = after, turn = next_turn_ - after, own_shut = shut_for(port),
               either_shut = shut_for(Port::EitherFma);
    const Word dispatch_opens = dispatch_opens_at_, dispatch_shut = dispatch_opens_at_ - dispatch_from;
    const Word issuer = offered_rank_[last_];
    Lanes first = ~Lanes{};
    for (unsigned lane = 0, end = warps_; lane < end; lane += Simd::kPartLanes) {
      const auto of = [&](Words& words) -> Lanes& { return *reinterpret_cast<Lanes*>(&words[lane]); };
      const auto raise = [](Lanes& lanes, const Lanes& to) {
        const auto a = typename Simd::Ints(lanes), b = typename Simd::Ints(to);
        lanes = Lanes(a > b ? a : b);
      };
      const auto lower = [](Lanes& lanes, const Lanes& to) { lanes = lanes < to ? lanes : to; };
      Lanes before = of(able_at_) - start, overlap = dispatch_opens - of(ready_at_);
      Lanes wait = (Lanes(of(port_) == static_cast<Word>(port)) & own_shut) |
                   (Lanes(of(port_) == static_cast<Word>(Port::EitherFma)) & either_shut);
      raise(before, Lanes{});
      raise(wait, before);
      of(port_refused_) += wait - before;
      of(able_at_) = wait + start;
      raise(overlap, Lanes{});
      lower(overlap, Lanes{} + dispatch_shut);
      of(dispatch_refused_) += overlap;
      of(offered_rank_) |= Lanes(of(offered_rank_) == issuer);
      wait -= turn;
      raise(wait, Lanes{});
      lower(wait, Lanes{} + kLongestWait);
      lower(first, wait * kWaitUnit | of(offered_rank_));
    }
    Word least = kIdle;
#pragma GCC unroll 1  // or GCC unrolls it before it can vectorise it
    for (unsigned lane = 0; lane < Simd::kPartLanes; ++lane) least = std::min(least, first[lane]);
    chosen_ = least % kWaitUnit;
    next_visit_ = (next_turn_ + least / kWaitUnit) | -Cycles{least == kIdle};
  }

 private:
  using Word = std::uint32_t;
  using Span = std::int32_t;
  using Words = std::array<Word, kMaxWarps>;
  template <int kBytes>
  struct Vector {
    typedef Word Type __attribute__((vector_size(kBytes), may_alias));
  };

  // The lowest rank goes first. It has the number of older blocks, then the number of the warp's last issue, then its
  // own number. A wait in cycles fits above it.
  static constexpr Word kMostIssues = 1024, kIdle = ~Word{0};
  static constexpr Word kIssueUnit = kMaxWarps, kAgeUnit = kIssueUnit * kMostIssues, kWaitUnit = kAgeUnit * kMaxWarps;
  static constexpr Word kIssue = kAgeUnit - kIssueUnit;
  static constexpr Word kLongestWait = kIdle / kWaitUnit - 1;
  // No warp is passed over for longer than this, or spinning warps could keep out the one that they wait for.
  static constexpr Cycles kPatience = 1 << 16;

  // Times are kept as the low bits of cycles that lie near the present.
  static Span from(Cycles origin, Cycles time) { return static_cast<Span>(time - origin); }
  bool is_able(unsigned warp, Cycles now) const {
    return (offered_rank_[warp] != kIdle) & (from(now, able_at_[warp]) <= 0);
  }
  unsigned select_slowly();
  void renumber_issues();
  void renumber_ages();
  void update_offered_ranks();

  Cycles next_visit_ = kPending, next_turn_ = 0, dispatch_opens_at_ = 0;
  Cycles starvation_ = kPending;  // until then, no warp has waited too long
  std::uint64_t youngest_ = 0;    // the age of the last warp admitted
  Word chosen_ = kIdle;           // the lowest rank among those that can issue at the next visit
  Word issues_ = 0, ages_ = 0;    // the highest numbers in the ranks
  std::uint16_t last_ = 0;        // to issue
  std::uint16_t warps_ = 0;       // those beyond have never been admitted
  bool keeps_ = false;            // the last keeps the scheduler, while it can use it
  const bool by_age_;
  const std::uint32_t issue_cycles_;

  alignas(64) Words rank_{};
  Words offered_rank_;  // or kIdle
  Words port_{}, ready_at_{};
  Words able_at_{};  // when its port is open too
  Words port_refused_{}, dispatch_refused_{};
};

}  // namespace warpgrind::timing
