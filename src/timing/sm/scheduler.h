// A sub-partition's warp scheduler. It knows when each warp will be ready and its port open, and so which issues next
// and when. Every issue updates all its warps, side by side in the host's vectors, which needs no branch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/rounding.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sm/ports.h"

namespace warpgrind::timing {

// Why a warp did not issue in the cycles in which it was ready to. In the others it was not selected.
struct Refusals {
  Cycles dispatch = 0, port = 0;
};

class Scheduler {
 public:
  static constexpr unsigned kMaxWarps = 64;

  Scheduler(gpu::IssueSpec::Policy policy, unsigned warps, std::uint32_t issue_cycles)
      : by_age_(policy == gpu::IssueSpec::Policy::OldestBlock),
        warps_(warps),
        group_count_(divide_up(warps, kGroup)),
        issue_cycles_(issue_cycles) {
    for (unsigned warp = 0; warp < kMaxWarps; ++warp) {
      field(&Group::port, warp) = kIdle;
      field(&Group::rank, warp) = warp < warps ? warp * kRecencyUnit + warp : 0;
    }
  }

  // The cycle of the next issue, or kPending if no warp has been offered.
  Cycles next_visit() const { return next_visit_; }

  // The warps that may issue before `end`, as a mask.
  std::uint64_t due_before(Cycles end) const {
    std::uint64_t due = 0;
    for (unsigned warp = 0; warp < warps_; ++warp) {
      const bool is_due = (field(&Group::port, warp) != kIdle) & (from(end, field(&Group::able_at, warp)) < 0);
      due |= std::uint64_t{is_due} << warp;
    }
    return due;
  }
  // The bytes at its start that a scheduler with that many warps uses.
  static std::size_t bytes_used(unsigned warps) {
    return sizeof(Scheduler) - sizeof(Group) * ((kMaxWarps - warps) / kGroup);
  }

  // `age` counts the blocks that came to the SM before the warp's own.
  void admit(unsigned warp, std::uint64_t age) {
    admitted_together_ = age == youngest_ ? admitted_together_ + 1 : 1;
    youngest_ = age;
    const Word old = field(&Group::rank, warp);
    for (Group& group : groups()) {
      for (Word& rank : group.rank) {
        rank -= ((rank & kRecency) > (old & kRecency)) * kRecencyUnit + ((rank & kAge) > (old & kAge)) * kAgeUnit;
      }
    }
    field(&Group::rank, warp) = (by_age_ ? warps_ - admitted_together_ : 0) * kAgeUnit + most_recent() + warp;
    if (next_visit_ != kPending) plan(next_visit_);
  }

  // The warp can issue from `ready_at` on, which is later than the last issue.
  void offer(unsigned warp, Cycles ready_at, Port port, const Ports& ports) {
    const Cycles able_at = std::max(ready_at, ports.opens_at(port));
    field(&Group::port, warp) = static_cast<Word>(port);
    field(&Group::ready_at, warp) = ready_at;
    field(&Group::able_at, warp) = able_at;
    field(&Group::port_refused, warp) = able_at - ready_at;
    field(&Group::dispatch_refused, warp) = std::max(ready_at, ports.dispatch_opens_at()) - ready_at;
    const Cycles visit = std::max(able_at, next_turn_);
    const Word rank = field(&Group::rank, warp);
    chosen_ = visit < next_visit_ ? rank : std::min(chosen_, visit == next_visit_ ? rank : kIdle);
    next_visit_ = std::min(next_visit_, visit);
    starvation_ = std::min(starvation_, ready_at + kPatience);
  }

  // The warp that issues in the cycle of `next_visit`, or none if that was only a reminder to look further ahead.
  // Asking again gives the same answer.
  std::optional<unsigned> select() {
    const Cycles now = next_visit_;
    const unsigned first = chosen_ & kPlace;
    if (now > starvation_ || !is_able(first, now)) [[unlikely]] {
      return select_slowly();
    }
    return keeps_ & is_able(last_, now) ? last_ : first;
  }

  // For the selected warp. It is off the scheduler until it is offered again.
  Refusals take(unsigned warp, Cycles now, bool yields) {
    last_ = warp;
    keeps_ = by_age_ & !yields;
    const Word dispatch = field(&Group::dispatch_refused, warp);
    const Word waited = static_cast<Word>(now) - field(&Group::ready_at, warp);
    return {dispatch, std::min(field(&Group::port_refused, warp), waited - dispatch)};
  }

  // Call it after each instruction of that warp, once the ports have heard of it. It shut the gate of `port`.
  void on_issue(Cycles now, Port port, const Ports& ports) {
    const Cycles after = now + 1;
    const Word own = static_cast<Word>(port), either = static_cast<Word>(Port::EitherFma);
    const Word own_opens = ports.opens_at(port), either_opens = ports.opens_at(Port::EitherFma);
    const Cycles dispatch_from = std::max(dispatch_opens_at_, after);
    dispatch_opens_at_ = ports.dispatch_opens_at();
    const auto dispatch_shut = static_cast<Span>(std::max(dispatch_opens_at_, dispatch_from) - dispatch_from);
    const Word issuer = field(&Group::rank, last_), newest = (issuer & ~kRecency) + most_recent();
    for (Group& group : groups()) {
#pragma GCC unroll 1  // or GCC unrolls it before it can vectorise it
      for (unsigned i = 0; i < kGroup; ++i) {
        const Word wanted = group.port[i], rank = group.rank[i];
        const Word opens = wanted == own ? own_opens : wanted == either ? either_opens : static_cast<Word>(after);
        const Span able_in = std::max(from(after, group.able_at[i]), 0), opens_in = from(after, opens);
        group.port_refused[i] += std::max(opens_in - able_in, 0);
        group.able_at[i] = static_cast<Word>(after) + std::max(able_in, opens_in);
        group.dispatch_refused[i] += std::max(dispatch_shut - std::max(from(dispatch_from, group.ready_at[i]), 0), 0);
        const bool is_newer = static_cast<Span>(rank & kRecency) > static_cast<Span>(issuer & kRecency);
        group.rank[i] = rank == issuer ? newest : rank - (is_newer ? kRecencyUnit : 0);
        group.port[i] = rank == issuer ? kIdle : wanted;
      }
    }
    next_turn_ = std::max(now + issue_cycles_, dispatch_opens_at_);
    plan(next_turn_);
  }

 private:
  using Word = std::uint32_t;
  using Span = std::int32_t;

  static constexpr unsigned kGroup = 16;
  static constexpr Word kIdle = ~Word{0};
  // The lowest rank goes first. It counts the warps of older blocks, then those that issued less recently, and ends
  // in the warp's own number. A wait in cycles fits above it.
  static constexpr Word kRecencyUnit = kMaxWarps, kAgeUnit = kRecencyUnit * kMaxWarps, kWaitUnit = kAgeUnit * kMaxWarps;
  static constexpr Word kPlace = kRecencyUnit - 1, kRecency = kAgeUnit - kRecencyUnit, kAge = kWaitUnit - kAgeUnit;
  static constexpr Span kLongestWait = kIdle / kWaitUnit - 1;
  // No warp is passed over for longer than this, or spinning warps could keep out the one that they wait for.
  static constexpr Cycles kPatience = 1 << 16;

  // Times are the low bits of cycles that lie near the present.
  using Words = std::array<Word, kGroup>;
  struct alignas(64) Group {
    Words port, rank, ready_at;
    Words able_at;  // when its port is open too
    Words port_refused, dispatch_refused;
  };

  static Span from(Cycles origin, Word time) { return static_cast<Span>(time - static_cast<Word>(origin)); }
  Word& field(Words Group::* words, unsigned warp) { return (groups_[warp / kGroup].*words)[warp % kGroup]; }
  Word field(Words Group::* words, unsigned warp) const { return (groups_[warp / kGroup].*words)[warp % kGroup]; }
  std::span<Group> groups() { return {groups_.data(), group_count_}; }
  Word most_recent() const { return (warps_ - 1) * kRecencyUnit; }
  bool is_able(unsigned warp, Cycles now) const {
    return (field(&Group::port, warp) != kIdle) & (from(now, field(&Group::able_at, warp)) <= 0);
  }

  // Finds the first issue from `earliest` on.
  void plan(Cycles earliest) {
    Word first = kIdle;
    for (const Group& group : groups()) {
#pragma GCC unroll 1
      for (unsigned i = 0; i < kGroup; ++i) {
        const Word wait = std::min(std::max(from(earliest, group.able_at[i]), 0), kLongestWait);
        first = std::min(first, (wait * kWaitUnit + group.rank[i]) | (static_cast<Span>(group.port[i]) >> 31));
      }
    }
    chosen_ = first % kWaitUnit;
    next_visit_ = first == kIdle ? kPending : earliest + first / kWaitUnit;
  }

  [[gnu::noinline]] std::optional<unsigned> select_slowly() {
    const Cycles now = next_visit_;
    plan(now);
    if (next_visit_ != now) return std::nullopt;
    if (keeps_ && is_able(last_, now)) return last_;
    Cycles longest_ready = now;
    for (unsigned warp = 0; warp < warps_; ++warp) {
      if (field(&Group::port, warp) == kIdle) continue;
      const Cycles ready_at = now + from(now, field(&Group::ready_at, warp));
      if (now > ready_at + kPatience && is_able(warp, now)) return warp;
      longest_ready = std::min(longest_ready, ready_at);
    }
    starvation_ = longest_ready + kPatience;
    return chosen_ & kPlace;
  }

  Cycles next_visit_ = kPending, next_turn_ = 0, dispatch_opens_at_ = 0;
  Cycles starvation_ = kPending;  // until then, no warp has waited too long
  std::uint64_t youngest_ = 0;    // age
  Word chosen_ = 0;               // the lowest rank among those that can issue at the next visit
  std::uint8_t last_ = 0;         // to issue
  bool keeps_ = false;            // the scheduler, while it can use it
  const bool by_age_;
  std::uint8_t admitted_together_ = 0;
  const std::uint8_t warps_, group_count_;
  const std::uint32_t issue_cycles_;
  std::array<Group, kMaxWarps / kGroup> groups_{};
};

}  // namespace warpgrind::timing
