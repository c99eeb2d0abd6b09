// A sub-partition's warp scheduler. It knows when each warp will be ready and its port open, and so which issues next
// and when. Every issue updates all its warps, side by side in the host's vectors, which needs no branch.
//
// The policy, which tests/timing/scheduler_test.cc states plainly: of the warps that can issue, it takes the last one
// again unless that yielded, then one that has starved, then of the oldest block's the one that issued least recently.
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

// When a scheduler issues next, and from which of its places. Of an SM's turns the least comes first.
struct Turn {
  // A rank has the sub-partition, the number of older blocks, the number of the warp's last issue, and its place.
  static constexpr std::uint32_t kIssueUnit = 1 << 6, kAgeUnit = 1 << 16, kPartUnit = 1 << 22, kCycleUnit = 1 << 24;

  Cycles cycle() const { return bits / kCycleUnit; }
  unsigned subpartition() const { return bits % kCycleUnit / kPartUnit; }
  unsigned place() const { return bits % kIssueUnit; }

  std::uint64_t bits = ~std::uint64_t{0};  // the cycle, then the rank
};

class Scheduler {
 public:
  static constexpr unsigned kMaxWarps = Turn::kIssueUnit;
  // No warp is passed over for longer than this, or spinning warps could keep out the one that they wait for.
  static constexpr Cycles kPatience = 1 << 16;

  Scheduler(gpu::IssueSpec::Policy policy, std::uint32_t issue_cycles, unsigned subpartition = 0);

  // A shortcut may assume that a scheduler has a turn in each cycle, and that it is not yet this cycle.
  static constexpr Cycles kShortcutsEnd = 1 << 29;

  // It may be only a reminder to look further ahead, which `confirm` tells.
  Turn next() const { return next_; }
  // Whether that warp can issue in that cycle. If not, `next` is now exact.
  template <bool kShortcut = false>
  bool confirm(unsigned warp, Cycles now) {
    if (static_cast<Span>(able_at_[warp]) <= static_cast<Span>(local<kShortcut>(now))) [[likely]] {
      return true;
    }
    plan();
    return false;
  }
  // Call it before anything issues in the cycle that it last returned, which at first is kPatience.
  Cycles review(Cycles now);

  // The warps that may issue before `end`, as a mask.
  std::uint64_t due_before(Cycles end) const;
  void prefetch_warps() const {
    for (const Words* words : {&rank_, &age_, &port_, &ready_at_, &able_at_, &port_refused_, &dispatch_refused_})
      prefetch(words->data());
  }

  // For a warp that has not been offered. `age` counts the blocks that came to the SM before its own, which is the
  // youngest.
  void admit(unsigned warp, std::uint64_t age);

  // The warp can issue from `ready_at` on, which is later than the last issue.
  void offer(unsigned warp, Cycles ready_at, Port port, const Ports& ports) {
    consider(enlist<false>(warp, ready_at, port, ports), warp == keeper_ ? part_ + warp : rank_[warp]);
  }
  // A shortcut, for the warp that has just issued.
  void offer_again(unsigned warp, bool yielded, Cycles ready_at, Port port, const Ports& ports) {
    consider(enlist<true>(warp, ready_at, port, ports), rank_[warp] & kKeptRank[yielded]);
  }

  // For the warp whose turn it is, which has been ready for so long.
  Refusals refusals(unsigned warp, Cycles waited) const {
    return {dispatch_refused_[warp], std::min<Cycles>(port_refused_[warp], waited - dispatch_refused_[warp])};
  }

  // What an instruction can have shut: its queue alone, or its pipe and dispatch. Those two are shortcuts.
  enum class Shuts { Queue, Pipe, Anything };

  // Call it after each instruction, once the ports have heard of it. It took `port`. The warp is off the scheduler
  // until it is offered again.
  template <class Simd = isa::Portable, Shuts kShuts = Shuts::Anything>
  void on_issue(unsigned warp, bool yields, Cycles now, Port port, const Ports& ports) {
    constexpr bool kShortcut = kShuts != Shuts::Anything;
    const Cycles dispatch_from = kShortcut ? now + 1 : std::max(dispatch_opens_at_, now + 1);
    const Cycles dispatch_opens = kShuts == Shuts::Queue ? now + 1 : ports.dispatch_opens_at();
    const Cycles turn = kShortcut ? dispatch_opens : std::max(now + issue_cycles_, dispatch_opens);
    if (warps_ > 1) {
      const Word least = update_all<Simd, kShuts>(warp, port,
                                                  {.after = local<kShortcut>(now + 1),
                                                   .turn = local<kShortcut>(turn),
                                                   .dispatch_from = local<kShortcut>(dispatch_from),
                                                   .dispatch_opens = local<kShortcut>(dispatch_opens),
                                                   .own_opens = local<kShortcut>(ports.opens_at(port)),
                                                   .either_opens = local<kShortcut>(ports.opens_at(Port::EitherFma))});
      next_.bits = turn * Turn::kCycleUnit + least;
    } else {
      able_at_[warp] = kNever;
      next_ = {};
    }
    dispatch_opens_at_ = dispatch_opens;
    next_turn_ = turn;
    keeper_ = warp + (yields || (!kShortcut && !by_age_)) * kMaxWarps;
    rank_[warp] = age_[warp] + (issues_ += Turn::kIssueUnit);
    if (issues_ == Turn::kAgeUnit - Turn::kIssueUnit) [[unlikely]] {
      renumber_issues();
    }
  }

 private:
  using Word = std::uint32_t;
  using Span = std::int32_t;
  using Words = std::array<Word, kMaxWarps>;
  template <int kBytes>
  struct Vector {
    typedef Word Type __attribute__((vector_size(kBytes), may_alias));
  };

  // A wait in cycles fits above a rank.
  static constexpr Word kLongestWait = ~Word{0} / Turn::kCycleUnit;
  // When a warp that has not been offered can issue, and also the worst rank.
  static constexpr Word kNever = 1 << 30 | (Turn::kPartUnit - 1);
  struct Constants {
    std::array<isa::Row, kPortCount> ports;
    isa::Row longest_wait;
    std::array<Word, 2 * kMaxWarps> never_in_the_middle;
  };
  static const Constants kConstants;
  // By whether the warp has yielded: the bits of its rank that count.
  static constexpr Word kKeptRank[] = {~(Turn::kPartUnit - Turn::kIssueUnit), ~Word{0}};

  // The vectors have times as signed words, from an origin that moves once the shortcuts have ended.
  template <bool kShortcut = false>
  Word local(Cycles time) const {
    return kShortcut ? time : time - origin_;
  }

  struct Times {
    Word after, turn, dispatch_from, dispatch_opens, own_opens, either_opens;
  };
  // Returns the least of the other warps' waits after `turn`, above its rank.
  template <class Simd, Shuts kShuts>
  Word update_all(unsigned issuer, Port port, const Times& times) {
    using Lanes = typename Vector<sizeof(typename Simd::Ints)>::Type;
    const auto raise = [](Lanes& lanes, const Lanes& to) {
      const auto a = typename Simd::Ints(lanes), b = typename Simd::Ints(to);
      lanes = Lanes(a > b ? a : b);
    };
    const auto lower = [](Lanes& lanes, const Lanes& to) { lanes = lanes < to ? lanes : to; };
    // GCC would build each constant anew in three instructions.
    const Constants* constants = &kConstants;
    asm("" : "+r"(constants));
    const auto own = Lanes(*Simd::parts(&constants->ports[static_cast<int>(port)]));
    const auto either = Lanes(*Simd::parts(&constants->ports[static_cast<int>(Port::EitherFma)]));
    const auto longest = Lanes(*Simd::parts(&constants->longest_wait));
    const auto update = [&](std::size_t lane, Lanes& key) {
      const auto of = [&](Words& words) -> Lanes& { return *reinterpret_cast<Lanes*>(&words[lane]); };
      const auto taken = Lanes(*Simd::parts(&constants->never_in_the_middle[kMaxWarps + lane] - issuer));
      Lanes before = of(able_at_), able = Lanes(of(port_) == own) & times.own_opens;
      raise(before, Lanes{} + times.after);
      Lanes unshut = before;
      raise(unshut, taken);
      if (kShuts != Shuts::Queue) {
        raise(able, Lanes(of(port_) == either) & times.either_opens);
        Lanes ready = of(ready_at_), dispatched = Lanes{} + times.dispatch_opens;
        raise(ready, Lanes{} + times.dispatch_from);
        raise(dispatched, ready);
        of(dispatch_refused_) += dispatched - ready;
      }
      raise(able, unshut);
      of(port_refused_) += able - before;
      of(able_at_) = able;
      if (kShuts != Shuts::Queue) raise(able, Lanes{} + times.turn);
      able -= times.turn;
      lower(able, longest);
      key = able * Turn::kCycleUnit | (of(rank_) | taken);
    };
    Lanes first, key;
    update(0, first);
    if (warps_ > Simd::kPartLanes) {
      update(Simd::kPartLanes, key);
      lower(first, key);
      for (std::size_t lane = 2 * Simd::kPartLanes; lane < warps_; lane += Simd::kPartLanes) {
        update(lane, key);
        lower(first, key);
      }
    }
    Word least = ~Word{0};
#pragma GCC unroll 1  // or GCC unrolls it before it can vectorise it
    for (unsigned lane = 0; lane < Simd::kPartLanes; ++lane) least = std::min(least, first[lane]);
    return least;
  }

  // Returns when it can issue.
  template <bool kShortcut>
  Cycles enlist(unsigned warp, Cycles ready_at, Port port, const Ports& ports) {
    const Cycles able_at = std::max(ready_at, ports.opens_at(port));
    port_[warp] = static_cast<Word>(port);
    ready_at_[warp] = local<kShortcut>(ready_at);
    able_at_[warp] = local<kShortcut>(able_at);
    port_refused_[warp] = able_at - ready_at;
    dispatch_refused_[warp] = std::max(ready_at, dispatch_opens_at_) - ready_at;
    return able_at;
  }
  bool is_offered(unsigned warp) const { return able_at_[warp] != kNever; }
  void consider(Cycles able_at, Word rank) {
    next_.bits = std::min(next_.bits, std::max(able_at, next_turn_) * Turn::kCycleUnit + rank);
  }
  void plan();
  void renumber_issues();
  void renumber_ages();

  Turn next_;
  Cycles next_turn_ = 0, dispatch_opens_at_ = 0, origin_ = 0;
  const Cycles issue_cycles_;
  Word issues_ = 0, ages_ = Turn::kAgeUnit;  // the highest numbers in the ranks. Age 0 is for those that go first.
  Word keeper_ = kMaxWarps;                  // the last to issue, if it keeps the scheduler while it can use it
  Word warps_ = 0;                           // those beyond have never been admitted
  const Word part_;
  const bool by_age_;
  std::uint64_t youngest_ = 0;  // the age of the last warp admitted

  alignas(64) Words rank_;
  Words age_;  // the rank of a warp that has never issued
  Words port_{}, ready_at_{};
  Words able_at_;  // when its port is open too
  Words port_refused_{}, dispatch_refused_{};
};

}  // namespace warpgrind::timing
