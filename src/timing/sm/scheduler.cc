#include "timing/sm/scheduler.h"

#include <span>
#include <tuple>
#include <utility>

namespace warpgrind::timing {

std::uint64_t Scheduler::due_before(Cycles end) const {
  std::uint64_t due = 0;
  for (unsigned warp = 0; warp < warps_; ++warp) due |= std::uint64_t{is_able(warp, end - 1)} << warp;
  return due;
}

void Scheduler::admit(unsigned warp, std::uint64_t age) {
  warps_ = std::max<unsigned>(warps_, warp + 1);
  if (by_age_ && age != youngest_) {
    youngest_ = age;
    rank_[warp] = ages_ * kAgeUnit;
    if (ages_ + 1 >= kMaxWarps) renumber_ages();
    ++ages_;
  }
  rank_[warp] = ages_ * kAgeUnit + warp;
}

// Each becomes the number of warps with a lower one, which keeps their order.
void Scheduler::renumber_ages() {
  const Words old = rank_;
  ages_ = 0;
  for (unsigned warp = 0; warp < warps_; ++warp) {
    const Word older = std::ranges::count_if(std::span(old).first(warps_),
                                             [&](Word other) { return other / kAgeUnit < old[warp] / kAgeUnit; });
    rank_[warp] = older * kAgeUnit + old[warp] % kAgeUnit;
    ages_ = std::max(ages_, older);
  }
  update_offered_ranks();
}

// The same, except that 0 stays with the warps that have never issued.
void Scheduler::renumber_issues() {
  const Words old = rank_;
  for (unsigned warp = 0; warp < warps_; ++warp) {
    const Word last = old[warp] & kIssue;
    const Word earlier =
        std::ranges::count_if(std::span(old).first(warps_), [&](Word other) { return (other & kIssue) < last; });
    rank_[warp] = old[warp] - last + (earlier + (last != 0)) * kIssueUnit;
  }
  issues_ = warps_ + 1;
  update_offered_ranks();
}

void Scheduler::update_offered_ranks() {
  for (unsigned warp = 0; warp < warps_; ++warp) {
    if (offered_rank_[warp] != kIdle) offered_rank_[warp] = rank_[warp];
  }
  chosen_ = rank_[chosen_ % kMaxWarps];
}

unsigned Scheduler::select_slowly() {
  const Cycles now = next_visit_;
  if (keeps_ && is_able(last_, now)) return last_;
  Cycles longest_ready = now;
  std::pair<Cycles, Word> first{kPending, kIdle};
  for (unsigned warp = 0; warp < warps_; ++warp) {
    if (offered_rank_[warp] == kIdle) continue;
    const Cycles ready_at = now + from(now, ready_at_[warp]);
    if (now > ready_at + kPatience && is_able(warp, now)) return warp;
    longest_ready = std::min(longest_ready, ready_at);
    first = std::min(first, {now + std::max(from(now, able_at_[warp]), 0), offered_rank_[warp]});
  }
  starvation_ = longest_ready + kPatience;
  std::tie(next_visit_, chosen_) = first;
  return next_visit_ == now ? chosen_ % kMaxWarps : kNone;
}

}  // namespace warpgrind::timing
