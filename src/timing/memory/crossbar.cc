#include "timing/memory/crossbar.h"

#include <algorithm>
#include <array>
#include <utility>

namespace warpgrind::timing {
namespace {

constexpr Cycles kWindowCycles = 256;
constexpr std::uint32_t kNoLink = ~0U;
constexpr std::uint32_t kSharedReadSlots = 1024;
constexpr std::uint32_t kClusterCodeLines = 1024;

// A long queue must not be moved up in every epoch.
void drop_if_half(std::vector<Request>& queue, std::size_t& done) {
  if (2 * done >= queue.size()) queue.erase(queue.begin(), queue.begin() + std::exchange(done, 0));
}

// A piece of a copy to shared memory may be half of a sector.
WordMask words_read(const Request& request) {
  return request.to_shared ? request.words : words_of(sectors_of(request.words));
}

}  // namespace

struct Crossbar::RunWindow {
  template <class Simd>
  static void run(Crossbar& crossbar, Cycles start, Cycles end) {
    crossbar.run_window(start, end);
  }
};

Crossbar::Crossbar(const gpu::GpuSpec& gpu, L2Cache& l2)
    : l2_(l2),
      run_window_(isa::compiled_for<RunWindow, void, Crossbar&, Cycles, Cycles>(isa::host_simd_target())),
      spec_(gpu.memory_timing.crossbar),
      tlb_spec_(gpu.memory_timing.tlb),
      partitions_(gpu.memory_timing.l2.partitions),
      hit_cycles_(gpu.memory_timing.l2.hit_cycles),
      spread_cycles_(gpu.memory_timing.l2.spread_cycles),
      fence_cycles_(gpu.memory_timing.l2.fence_cycles),
      flit_cycles_(kSectorBytes / spec_.send_bytes_per_cycle),
      port_flit_time_(fractional_ticks(1 / spec_.port_flits_per_cycle)),
      tlb_miss_time_(fractional_ticks(tlb_spec_.miss_cycles)),
      receive_time_(to_ticks(kSectorBytes) / spec_.receive_bytes_per_cycle),
      cluster_time_(to_ticks(kSectorBytes) / spec_.cluster_bytes_per_cycle),
      links_(gpu.sm_count),
      clusters_(gpu.clusters.gpc_sms.size()),
      next_in_cycle_(gpu.sm_count) {}

Cycles Crossbar::fence(Link& link, Cycles now) const {
  if (link.fence_batch == kNever) link.fence_batch = now;
  if (now > link.fence_batch + spec_.fence_join_cycles)
    link.fence_batch = std::max(now, link.fence_batch + spec_.fence_batch_cycles);
  const Cycles done =
      std::max(std::max({now, link.fence_batch, link.fences.oldest()}) + fence_cycles_, link.writes_done);
  link.fences.push(done);
  return done;
}

void Crossbar::begin_launch(std::uint32_t reads_in_flight, std::span<const SmPlace> places) {
  ports_.assign(std::ranges::max(places, {}, &SmPlace::port).port + 1, {Tlb(tlb_spec_)});
  for (std::uint32_t sm = 0; sm < links_.size(); ++sm) {
    const auto [cluster, port] = places[sm];
    links_[sm] = {.cluster = cluster, .partition = cluster % partitions_, .port = port};
    links_[sm].accepted.reset(spec_.requests_under_way);
    links_[sm].fences.reset(spec_.fences_under_way);
    links_[sm].answered.reset(reads_in_flight);
  }
  for (Cluster& cluster : clusters_) {
    cluster.receive = {};
    cluster.reads.assign(kSharedReadSlots, {});
    cluster.code.reset(kClusterCodeLines);
  }
  last_write_ = 0;
}

void Crossbar::exchange(std::uint32_t sm, Mailbox& mailbox, Cycles end) {
  Link& link = links_[sm];
  const auto move_all = [](auto& from, auto& to) {
    if (from.empty()) return;
    to.insert(to.end(), from.begin(), from.end());
    from.clear();
  };
  move_all(link.answers, mailbox.answers);
  move_all(link.fetched, mailbox.fetched);
  move_all(mailbox.fetches, link.fetches);
  mailbox.flits_sent = link.flits_sent;
  mailbox.next_send = link.next_send == kNever ? link.send_free : link.next_send;

  const std::span<const Request> waiting = mailbox.waiting();
  if (waiting.empty() || waiting.front().ready >= end) return;
  if (link.requests.empty()) {
    Port& port = ports_[link.port];
    port.share = std::clamp(spec_.port_requests_under_way / ++port.senders, 1U, spec_.requests_under_way);
  }
  const auto later =
      std::partition_point(waiting.begin(), waiting.end(), [=](const Request& r) { return r.ready < end; });
  drop_if_half(link.requests, link.head);
  link.requests.insert(link.requests.end(), waiting.begin(), later);
  mailbox.taken += later - waiting.begin();
  drop_if_half(mailbox.requests, mailbox.taken);
  plan_next_send(link);
}

void Crossbar::prefetch_queues(std::uint32_t sm, const Mailbox& mailbox) const {
  const Link& link = links_[sm];
  if (!link.answers.empty()) {
    prefetch_items(link.answers);
    prefetch(mailbox.answers.data(), link.answers.size());
  }
  if (mailbox.requests.empty()) return;
  const std::size_t count = std::min<std::size_t>(mailbox.waiting().size(), 16);
  prefetch(mailbox.waiting().data(), count);
  prefetch(link.requests.data(), count);
  link.accepted.prefetch_next();
  link.answered.prefetch_next();
}

Crossbar::SharedRead& Crossbar::shared_read(const Link& link, const Request& request) {
  return clusters_[link.cluster].reads[pick(scatter(request.line + scatter(words_read(request))), kSharedReadSlots)];
}

void Crossbar::plan_next_send(Link& link) const {
  if (link.head == link.requests.size()) {
    link.next_send = kNever;
    return;
  }
  const Request& request = link.requests[link.head];
  link.next_send = std::max({request.ready, link.send_free, link.accepted.oldest_of(ports_[link.port].share)});
  if (request.returns() && !request.to_shared) link.next_send = std::max(link.next_send, link.answered.oldest());
}

Cycles Crossbar::next_request() const {
  Cycles earliest = kNever;
  for (const Link& link : links_) {
    earliest = std::min(earliest, link.next_send);
    for (const Fetch& fetch : link.fetches) earliest = std::min(earliest, fetch.cycle);
  }
  return earliest;
}

void Crossbar::run(Cycles end) {
  for (Link& link : links_) serve_fetches(link);
  for (Cycles start = next_request(); start < end; start = next_request()) {
    run_window_(*this, start, std::min(end, start + kWindowCycles));
  }
}

void Crossbar::run_window(Cycles start, Cycles end) {
  std::array<std::uint32_t, kWindowCycles> first_in_cycle;
  first_in_cycle.fill(kNoLink);
  const auto schedule = [&](std::uint32_t sm) {
    const Link& link = links_[sm];
    if (link.next_send >= end) return;
    const Request& request = link.requests[link.head];
    l2_.prefetch_tags(link.partition, request.line);
    prefetch(&shared_read(link, request));
    next_in_cycle_[sm] = std::exchange(first_in_cycle[link.next_send - start], sm);
  };
  for (std::uint32_t sm = 0; sm < links_.size(); ++sm) schedule(sm);
  for (Cycles now = start; now < end; ++now) {
    for (std::uint32_t& first = first_in_cycle[now - start]; first != kNoLink;) {
      const std::uint32_t sm = std::exchange(first, next_in_cycle_[first]);
      send(links_[sm], now);
      schedule(sm);
    }
  }
}

void Crossbar::send(Link& link, Cycles now) {
  const Request& request = link.requests[link.head++];
  link.send_free = now + request.flits * flit_cycles_;
  link.flits_sent += request.flits;
  if (request.reports_departure) link.answers.push_back(now);
  if (request.kind == Request::Kind::Amendment) {
    l2_.amend(link.partition, request.line, request.words);
  } else {
    const Cycles done =
        request.kind == Request::Kind::Fence ? fence(link, now) : round_trip(link, to_ticks(now), request);
    if (request.returns()) {
      link.answers.push_back(done);
      if (!request.to_shared) link.answered.push(done);
    }
  }
  plan_next_send(link);
}

// Reads go two to a flit, so that only their translations can fill a port.
Ticks Crossbar::pass_port(const Link& link, Ticks now, const Request& request) {
  Port& port = ports_[link.port];
  const Ticks sending = request.flits * port_flit_time_ / (request.kind == Request::Kind::Read ? 2 : 1);
  return port.send.serve(now, port.tlb.misses(request.line) ? std::max(sending, tlb_miss_time_) : sending);
}

Cycles Crossbar::round_trip(Link& link, Ticks now, const Request& request) {
  const bool is_read = request.kind == Request::Kind::Read;
  const std::uint32_t sectors = is_read ? sector_count(sectors_of(request.words)) : request.work.sector_turns;
  L2Cache::Service service = is_read ? read(link, now, request) : l2_.serve(now, link.partition, request);
  const Ticks passed = pass_port(link, now, request);
  service = {std::max(service.accepted, passed), std::max(service.done, passed)};
  link.accepted.push(to_cycles(service.accepted));
  if (request.returns()) service.done = std::max(service.done, link.receive.serve(now, sectors * receive_time_));
  const std::uint32_t distance = pick(scatter(request.line / kLinesPerStripe ^ link.cluster), 2 * spread_cycles_ + 1);
  const Cycles done = to_cycles(service.done) + least_latency() + distance;
  if (!is_read) {
    link.writes_done = std::max(link.writes_done, done);
    last_write_ = std::max(last_write_, to_cycles(service.accepted));
  }
  return done;
}

L2Cache::Service Crossbar::read(const Link& link, Ticks now, const Request& request) {
  const SectorMask sectors = sectors_of(request.words);
  Cluster& cluster = clusters_[link.cluster];
  SharedRead& shared = shared_read(link, request);
  if (shared.line == request.line && shared.words == words_read(request) && shared.readers < spec_.merged_reads &&
      now < shared.done + to_ticks(spec_.merge_cycles)) {
    ++shared.readers;
    return {now, std::max(now, shared.done)};
  }
  L2Cache::Service service = l2_.serve(now, link.partition, request);
  service.done = std::max(service.done, cluster.receive.serve(now, sector_count(sectors) * cluster_time_));
  shared = {request.line, words_read(request), 1, service.done};
  return service;
}

// The SMs of a cluster share a cache of code and constants, so only the first to want a line asks L2.
void Crossbar::serve_fetches(Link& link) {
  for (Fetch& fetch : link.fetches) {
    const auto slot = clusters_[link.cluster].code.use(fetch.line);
    if (!slot.present) *slot.entry = to_cycles(l2_.fetch(to_ticks(fetch.cycle), link.partition, fetch.line));
    fetch.cycle = std::max(fetch.cycle, *slot.entry) + hit_cycles_;
    link.fetched.push_back(fetch);
  }
  link.fetches.clear();
}

}  // namespace warpgrind::timing
