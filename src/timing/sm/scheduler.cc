#include "timing/sm/scheduler.h"

#include <bit>
#include <numeric>

namespace warpgrind::timing {
namespace {

constexpr std::uint32_t kIssueField = Turn::kAgeUnit - Turn::kIssueUnit, kAgeField = Turn::kPartUnit - Turn::kAgeUnit;

}  // namespace

constinit const Scheduler::Constants Scheduler::kConstants = [] {
  Constants constants{.longest_wait = isa::splat(kLongestWait)};
  for (int port = 0; port < kPortCount; ++port) constants.ports[port] = isa::splat(port);
  constants.never_in_the_middle[kMaxWarps] = kNever;
  return constants;
}();

Scheduler::Scheduler(gpu::IssueSpec::Policy policy, std::uint32_t issue_cycles, unsigned subpartition)
    : issue_cycles_(issue_cycles),
      part_(subpartition * Turn::kPartUnit),
      by_age_(policy == gpu::IssueSpec::Policy::OldestBlock) {
  std::iota(age_.begin(), age_.end(), part_ + ages_);
  rank_ = age_;
  able_at_.fill(kNever);
}

std::uint64_t Scheduler::due_before(Cycles end) const {
  std::uint64_t due = 0;
  for (unsigned warp = 0; warp < warps_; ++warp)
    due |= std::uint64_t{static_cast<Span>(able_at_[warp]) < static_cast<Span>(local(end))} << warp;
  return due;
}

void Scheduler::admit(unsigned warp, std::uint64_t age) {
  warps_ = std::max<unsigned>(warps_, warp + 1);
  bool is_stale = next_.place() == warp;
  if (by_age_ && age != youngest_) {
    youngest_ = age;
    if (ages_ == kAgeField) renumber_ages(), is_stale = true;
    ages_ = std::min(ages_ + Turn::kAgeUnit, kAgeField);
  }
  rank_[warp] = age_[warp] = part_ + ages_ + warp;
  if (is_stale) plan();
}

// Closes the gaps between the ages, which keeps their order.
void Scheduler::renumber_ages() {
  const auto bit = [&](unsigned warp) { return std::uint64_t{1} << (age_[warp] & kAgeField) / Turn::kAgeUnit; };
  std::uint64_t used = 0;
  for (unsigned warp = 0; warp < warps_; ++warp) used |= bit(warp);
  for (unsigned warp = 0; warp < warps_; ++warp) {
    const Word age = part_ + (std::popcount(used & (bit(warp) - 1)) + 1) * Turn::kAgeUnit + warp;
    if (rank_[warp] & kAgeField) rank_[warp] = age + (rank_[warp] & kIssueField);
    age_[warp] = age;
  }
  ages_ = std::popcount(used) * Turn::kAgeUnit;
}

// Each becomes the number of warps with a lower one, except that 0 stays with the warps that have never issued.
void Scheduler::renumber_issues() {
  Words old;
  for (unsigned warp = 0; warp < warps_; ++warp) old[warp] = rank_[warp] & kIssueField;
  for (unsigned warp = 0; warp < warps_; ++warp) {
    Word earlier = old[warp] != 0;
    for (unsigned other = 0; other < warps_; ++other) earlier += old[other] < old[warp];
    rank_[warp] += earlier * Turn::kIssueUnit - old[warp];
  }
  issues_ = warps_ * Turn::kIssueUnit;
  plan();
}

void Scheduler::plan() {
  next_ = {};
  for (unsigned warp = 0; warp < warps_; ++warp) {
    if (!is_offered(warp)) continue;
    consider(origin_ + static_cast<Span>(able_at_[warp]), warp == keeper_ ? part_ + warp : rank_[warp]);
  }
}

Cycles Scheduler::review(Cycles now) {
  const Word passed = now < kShortcutsEnd ? 0 : local(now);
  origin_ += passed;
  Span longest = 0;
  for (unsigned warp = 0; warp < warps_; ++warp) {
    if (!is_offered(warp)) continue;
    able_at_[warp] -= passed;
    const auto waited = static_cast<Span>(local(now) - (ready_at_[warp] -= passed));
    if (waited > static_cast<Span>(kPatience)) {
      rank_[warp] = part_ + Turn::kIssueUnit + warp;
    } else {
      longest = std::max(longest, waited);
    }
  }
  plan();
  return now + kPatience + 1 - longest;
}

}  // namespace warpgrind::timing
