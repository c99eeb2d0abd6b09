#include "timing/sm/scheduler.h"

#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <tuple>

namespace warpgrind::timing {
namespace {

using Policy = gpu::IssueSpec::Policy;

constexpr gpu::IssueSpec kSpec{Policy::OldestBlock, 2, 3, 2, 4};

// Its reviews and reminders come as an SM would give them.
struct Driven {
  explicit Driven(Policy policy, std::uint32_t issue_cycles = 1)
      : scheduler(policy, issue_cycles), ports(kSpec, issue_cycles) {}

  Turn next() {
    for (;;) {
      const Turn turn = scheduler.next();
      if (turn.cycle() >= review_at) {
        ports.forget_before(review_at);
        review_at = scheduler.review(review_at);
      } else if (scheduler.confirm(turn.place(), turn.cycle())) {
        return turn;
      }
    }
  }

  Scheduler scheduler;
  Ports ports;
  Cycles review_at = Scheduler::kPatience;
};

// The policy, one cycle and one warp at a time.
struct PlainScheduler {
  struct Warp {
    std::uint64_t age = 0, last_issue = 0;
    Cycles ready_at = 0;
    Port port = Port::None;
    Refusals refusals;
  };

  std::optional<unsigned> choose(Cycles now, const Ports& ports) {
    std::optional<unsigned> chosen;
    const auto order = [&](unsigned w) {
      return std::tuple(keeper != w, by_age ? warps[w].age : 0, warps[w].last_issue, w);
    };
    for (unsigned w = 0; w < warps.size(); ++w) {
      Warp& warp = warps[w];
      if (warp.ready_at > now) continue;
      const bool is_shut = ports.opens_at(warp.port) > now, is_behind = ports.dispatch_opens_at() > now;
      warp.refusals.port += is_shut;
      warp.refusals.dispatch += is_behind;
      if (!is_shut && !is_behind && now >= next_turn && (!chosen || order(w) < order(*chosen))) chosen = w;
    }
    return chosen;
  }

  bool by_age;
  std::vector<Warp> warps;
  std::optional<unsigned> keeper;
  Cycles next_turn = 0;
};

template <class Simd>
void expect_the_plain_policy(Policy policy, std::uint32_t issue_cycles, unsigned count, Cycles start) {
  using Shuts = Scheduler::Shuts;
  const bool takes_shortcuts = policy == Policy::OldestBlock && issue_cycles == 1 && start == 0;
  std::mt19937 random(count);
  Driven driven(policy, issue_cycles);
  auto& [scheduler, ports, review_at] = driven;
  PlainScheduler plain{policy == Policy::OldestBlock, std::vector<PlainScheduler::Warp>(count)};
  while (review_at <= start) review_at = scheduler.review(review_at);
  ports.forget_before(start);
  std::uint64_t blocks = 0, issues = 0;
  const auto make_ready = [&](unsigned w, Cycles now) -> PlainScheduler::Warp& {
    PlainScheduler::Warp& warp = plain.warps[w];
    warp.ready_at = now + 1 + (random() % 50 ? random() % 6 : 250 + random() % 12);
    warp.port = std::array{Port::None, Port::Alu, Port::Heavy, Port::EitherFma, Port::Fp64, Port::Queue}[random() % 6];
    warp.refusals = {};
    return warp;
  };
  const auto admit = [&](unsigned w, Cycles now) {
    plain.warps[w] = {.age = blocks += random() % 2};
    scheduler.admit(w, blocks);
    const PlainScheduler::Warp& warp = make_ready(w, now);
    scheduler.offer(w, warp.ready_at, warp.port, ports);
  };
  for (unsigned w = 0; w < count; ++w) admit(w, start);

  for (Cycles now = start + 1; issues < 4000; ++now) {
    const std::optional<unsigned> chosen = plain.choose(now, ports);
    if (!chosen) continue;
    const Turn turn = driven.next();
    ASSERT_EQ(std::pair(turn.cycle(), turn.place()), std::pair(now, *chosen));
    PlainScheduler::Warp& warp = plain.warps[*chosen];
    const Cycles waited = now - warp.ready_at;
    ASSERT_EQ(scheduler.refusals(*chosen, waited).dispatch, warp.refusals.dispatch);
    ASSERT_EQ(scheduler.refusals(*chosen, waited).port, std::min(warp.refusals.port, waited - warp.refusals.dispatch));

    const bool yields = random() % 2, is_quick = takes_shortcuts && random() % 4;
    Port port = warp.port;
    if (port == Port::Queue) {
      ports.enter_queue(port, now, now + random() % 20);
    } else {
      const BankUses banks({static_cast<std::uint8_t>(random() % 4), 1}, {3, 1}, 3);
      const Cycles delay = ports.read_registers(now, banks, random() % 8 ? 1 : 3);
      port =
          ports.enter_pipe(port, now, (port == Port::Fp64 ? 9 : 2) * kPipeTicksPerCycle * (port != Port::None), delay);
    }
    if (!is_quick) {
      scheduler.on_issue<Simd>(*chosen, yields, now, port, ports);
    } else if (port == Port::Queue) {
      scheduler.on_issue<Simd, Shuts::Queue>(*chosen, yields, now, port, ports);
    } else {
      scheduler.on_issue<Simd, Shuts::Pipe>(*chosen, yields, now, port, ports);
    }
    warp.last_issue = ++issues;
    plain.keeper = plain.by_age && !yields ? chosen : std::nullopt;
    plain.next_turn = now + issue_cycles;
    if (random() % 10 == 0) {
      admit(*chosen, now);
    } else if (make_ready(*chosen, now); is_quick) {
      scheduler.offer_again(*chosen, yields, warp.ready_at, warp.port, ports);
    } else {
      scheduler.offer(*chosen, warp.ready_at, warp.port, ports);
    }
  }
}

TEST(Scheduler, FollowsItsPolicyWithAnyNumberOfWarpsInVectorsOfAnyWidth) {
  for (const unsigned count : {1, 2, 7, 16, 23, 48}) {
    SCOPED_TRACE(count);
    expect_the_plain_policy<isa::Portable>(Policy::OldestBlock, 1, count, 0);
    expect_the_plain_policy<isa::RowMoves<32>>(Policy::OldestBlock, 1, count, 0);
    expect_the_plain_policy<isa::RowMoves<64>>(Policy::OldestBlock, 1, count, 0);
    expect_the_plain_policy<isa::Portable>(Policy::RoundRobin, 2, count, 0);
  }
}

TEST(Scheduler, FollowsItWhereTheShortcutsEndAndWhereTheLowBitsOfTheClockWrap) {
  for (const Cycles late : {Scheduler::kShortcutsEnd, Cycles{1} << 32})
    expect_the_plain_policy<isa::Portable>(Policy::OldestBlock, 1, 5, late - 1000);
}

TEST(Scheduler, AWarpThatHasBeenReadyForLongGoesBeforeAnOlderOneThatSpins) {
  Driven driven(Policy::OldestBlock);
  for (const unsigned warp : {0, 1}) {
    driven.scheduler.admit(warp, warp);
    driven.scheduler.offer(warp, 1, Port::None, driven.ports);
  }
  Turn turn = driven.next();
  for (; turn.place() == 0 && turn.cycle() < 2 * Scheduler::kPatience; turn = driven.next()) {
    driven.scheduler.on_issue(0, true, turn.cycle(), Port::None, driven.ports);
    driven.scheduler.offer(0, turn.cycle() + 1, Port::None, driven.ports);
  }
  EXPECT_EQ(turn.cycle(), Scheduler::kPatience + 2);
}

}  // namespace
}  // namespace warpgrind::timing
