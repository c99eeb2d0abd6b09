#include "timing/memory/l2_cache.h"

namespace warpgrind::timing {
namespace {

// The partitions alternate by the page of 4 KiB at the finest.
constexpr std::uint32_t kLinesPerPage = 32;

}  // namespace

L2Cache::L2Cache(const gpu::GpuSpec& gpu)
    : spec_(gpu.memory_timing.l2),
      lines_(gpu.memory.l2_bytes / kLineBytes),
      partition_slices_(spec_.slices / spec_.partitions),
      clock_(fractional_ticks(1 / spec_.clock_ratio)),
      read_time_(fractional_ticks(kSectorBytes / spec_.read_bytes_per_clock / spec_.clock_ratio)),
      fabric_time_(fractional_ticks(kSectorBytes / spec_.fabric_bytes_per_clock / spec_.clock_ratio)),
      atomic_time_(fractional_ticks(spec_.atomic_clocks / spec_.clock_ratio)),
      float_atomic_time_(fractional_ticks(spec_.float_atomic_clocks / spec_.clock_ratio)),
      far_time_(to_ticks(spec_.far_cycles)),
      active_time_(to_ticks(spec_.hit_cycles) / 2),
      tags_(spec_.partitions),
      dram_(gpu) {}

void L2Cache::begin_launch(bool flush) {
  if (flush || empty_) {
    for (TagArray<Entry>& tags : tags_) tags.reset(lines_ / spec_.partitions);
    dirty_.clear();
    partial_.clear();
  }
  empty_ = false;
  ++launch_;
  slices_.assign(spec_.slices, {});
  fabric_.assign(spec_.partitions, {});
  dram_.begin_launch();
}

std::uint32_t L2Cache::home_partition(LineId line) const {
  const std::uint32_t page = line / kLinesPerPage;
  return (page ^ scatter(~(page / 2)) >> 31) & (spec_.partitions - 1);
}

// Neighbouring pages with different homes use the same slices of each partition.
L2Cache::Slice& L2Cache::slice(std::uint32_t partition, LineId line) {
  const LineId in_partition = (line / kLinesPerPage >> (spec_.partitions - 1)) * kLinesPerPage + line % kLinesPerPage;
  // Each KiB is in two slices, which alternate by pairs of lines (bandwidth.cu's hot reads and random atomics).
  const LineId stripe = in_partition / (2 * kLinesPerStripe) * 2 + in_partition / 2 % 2;
  return slices_[partition * partition_slices_ + interleave(stripe, partition_slices_)];
}

void L2Cache::prefetch_tags(std::uint32_t partition, LineId line) const {
  tags_[partition].prefetch(line);
  if (home_partition(line) != partition) tags_[partition ^ 1].prefetch(line);
}

L2Cache::Path L2Cache::enter(Ticks now, std::uint32_t partition, LineId line, std::uint32_t flits) {
  const std::uint32_t home = home_partition(line);
  Slice& first = slice(0, line);
  Path path{now, line, partition, home, (&first)[partition * partition_slices_], (&first)[home * partition_slices_]};
  path.pass(path.near.input, flits * clock_);
  ++path.near.events.requests;
  path.near.events.input_flits += flits;
  return path;
}

L2Cache::Service L2Cache::serve(Ticks now, std::uint32_t partition, const Request& request) {
  Path path = enter(now, partition, request.line, request.flits);
  switch (request.kind) {
    case Request::Kind::Read: read(path, sectors_of(request.words), path.near.events.reads); break;
    case Request::Kind::Write: write(path, request.words); break;
    default: update(path, request);
  }
  path.near.stay_active(now, path.service.done + active_time_);
  return path.service;
}

Ticks L2Cache::fetch(Ticks now, std::uint32_t partition, LineId line) {
  Path path = enter(now, partition, line, 1);
  read(path, sectors_of(~WordMask{0}), path.near.events.fetches);
  return path.service.done;
}

void L2Cache::amend(std::uint32_t partition, LineId line, WordMask words) {
  for (const std::uint32_t holder : {partition, home_partition(line)}) {
    if (Entry* entry = tags_[holder].find(line)) entry->words |= words;
  }
}

// What that evicts is not written back, so it must leave a cache alone through which writes stream.
bool L2Cache::can_be_warmed() const { return 2 * dirty_.size() * 100 <= lines_ * spec_.dirty_percent; }

void L2Cache::warm(std::uint32_t partition, LineId line, SectorMask sectors) {
  for (const std::uint32_t holder : {partition, home_partition(line)}) {
    const auto slot = tags_[holder].use(line);
    if (!slot.present) *slot.entry = {};
    slot.entry->words |= words_of(widen(sectors));
    slot.entry->copied |= holder != partition;
  }
}

L2Cache::Entry& L2Cache::use(Path& path, std::uint32_t partition) {
  const auto slot = tags_[partition].use(path.line);
  if (!slot.present) {
    write_back(path, slot.evicted, *slot.entry);
    *slot.entry = {};
  }
  return *slot.entry;
}

SectorMask L2Cache::widen(SectorMask sectors) const {
  if (spec_.fill_bytes >= 2 * kSectorBytes) sectors |= (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1;
  return spec_.fill_bytes == kLineBytes && sectors ? 0b1111 : sectors;
}

Ticks L2Cache::fill_time(const Entry& entry, SectorMask wanted) const {
  return entry.launch == launch_ && entry.filling & wanted ? to_ticks(entry.filled) : 0;
}

void L2Cache::start_fill(Ticks now, Entry& entry, SectorMask sectors, Ticks arrival) const {
  const Ticks earlier = fill_time(entry, entry.filling);
  entry.filling = earlier > now ? entry.filling | sectors : sectors;
  entry.filled = to_cycles(std::max(earlier, arrival));
  entry.launch = launch_;
  entry.words |= words_of(sectors);
}

// Gives the sectors to fetch. One that is on its way counts as a hit, if it was asked for before.
SectorMask L2Cache::look_up(Ticks now, Entry& entry, SectorMask wanted, HitsAndMisses& counts) const {
  const SectorMask absent = sectors_of(~entry.words), fetched = widen(wanted & absent) & absent;
  const SectorMask unasked = fill_time(entry, entry.unasked) > now ? entry.unasked : 0;
  const std::uint32_t misses = sector_count(wanted & (absent | unasked));
  counts.hits += sector_count(wanted) - misses;
  counts.misses += misses;
  entry.unasked = (unasked | fetched) & ~wanted;
  return fetched;
}

Ticks L2Cache::read_at_home(Path& path, Entry& entry, SectorMask wanted, HitsAndMisses& counts) {
  const Ticks pending = fill_time(entry, wanted);
  const SectorMask fetched = look_up(path.now, entry, wanted, counts);
  if (!fetched) return pending;
  const Ticks arrival = dram_.read(path.now, path.line, sector_count(fetched));
  path.home.events.sectors_filled += sector_count(fetched);
  start_fill(path.now, entry, fetched, arrival);
  return std::max(pending, arrival);
}

void L2Cache::read(Path& path, SectorMask wanted, HitsAndMisses& counts) {
  path.pass(path.near.pipeline, clock_);
  path.pass(path.near.output, sector_count(wanted) * read_time_);
  ++counts.requests;
  Entry& entry = use(path, path.partition);
  if (!path.is_far()) {
    const Ticks arrival = read_at_home(path, entry, wanted, counts);
    path.service.done = std::max(path.service.accepted, arrival);
    return;
  }
  Ticks arrival = fill_time(entry, wanted);
  if (const SectorMask fetched = look_up(path.now, entry, wanted, counts)) {
    ++path.home.events.requests;
    Entry& original = use(path, path.home_partition);
    original.copied = true;
    const Ticks at_home = read_at_home(path, original, fetched, path.home.events.far_reads);
    // What comes from DRAM joins the link's queue that much later.
    const Ticks delay = std::min(std::max(at_home, path.now) - path.now, dram_.latency());
    const Ticks crossing =
        std::max({path.home.pipeline.serve(path.now, clock_), at_home,
                  fabric_[path.partition].link.serve(path.now, sector_count(fetched) * fabric_time_) + delay});
    start_fill(path.now, entry, fetched, crossing + far_time_);
    arrival = std::max(arrival, crossing + far_time_);
  }
  path.service.done = std::max(path.service.accepted, arrival);
}

// Writes fetch nothing, and count as hits.
void L2Cache::write(Path& path, WordMask words) {
  const std::uint32_t sectors = sector_count(sectors_of(words));
  path.pass(path.near.pipeline, clock_);
  path.near.events.writes.hits += sectors;
  ++path.near.events.writes.requests;
  if (path.is_far()) {
    use(path, path.partition).words |= words;
    fabric_[path.home_partition].send(path, sectors * fabric_time_);
    path.pass(path.home.pipeline, clock_);
    ++path.home.events.requests;
    path.home.events.far_writes.hits += sectors;
  }
  modify_at_home(path, use(path, path.home_partition), words, path.is_far());
  path.service.done = path.service.accepted + (path.is_far() ? far_time_ : 0);
}

Ticks L2Cache::atomic_time(const Request& request, bool follows_same_line) const {
  const AtomicWork& work = request.work;
  const std::uint32_t bytes = work.lanes * request.bytes;
  const Ticks turns = work.sector_turns * (bytes >= work.sector_turns * kSectorBytes ? clock_ : atomic_time_);
  if (!request.floating) return turns;
  const Ticks doubles = request.bytes == 8 ? 2 * bytes * clock_ / kSectorBytes : 0;
  return std::max({turns, doubles, (work.depth - !follows_same_line) * float_atomic_time_});
}

// Atomics are done at home. The near partition only passes them on, which counts as a hit there.
void L2Cache::update(Path& path, const Request& request) {
  const std::uint32_t turns = request.work.sector_turns;
  HitsAndMisses* counts = request.returns() ? &path.near.events.atomics : &path.near.events.reductions;
  ++counts->requests;
  if (path.is_far()) {
    counts->hits += turns;
    counts = &path.home.events.far_atomics;
    ++path.home.events.requests;
    path.pass(path.near.pipeline, turns * clock_);
    fabric_[path.home_partition].send(path, turns * fabric_time_);
    if (request.returns()) path.pass(fabric_[path.partition].link, turns * fabric_time_);
  }
  const Ticks duration = atomic_time(request, path.home.last_atomic == path.line);
  path.home.last_atomic = path.line;
  path.home.events.atomic_cycles += turns;
  path.pass(path.home.pipeline, turns * clock_);
  path.pass(path.home.atomic_unit, duration);

  Entry& entry = use(path, path.home_partition);
  const SectorMask sectors = sectors_of(request.words);
  const Ticks arrival = read_at_home(path, entry, sectors, *counts);
  counts->hits += turns - sector_count(sectors);
  modify_at_home(path, entry, request.words, false);
  path.service.done = std::max(path.service.accepted + duration, arrival) + (path.is_far() ? far_time_ : 0);
}

void L2Cache::modify_at_home(Path& path, Entry& entry, WordMask words, bool keep_copy) {
  if (entry.copied && !keep_copy) {
    if (Entry* copy = tags_[path.home_partition ^ 1].find(path.line)) copy->words = 0;
  }
  entry.copied = keep_copy;
  entry.words |= words;
  entry.dirty = entry.dirty | sectors_of(words);

  // Lists the line. If that makes too many, gives the oldest, unless it has been evicted since.
  LineId oldest = kNoLine;
  const auto list = [&](std::deque<LineId>& lines, std::uint32_t percent) -> Entry* {
    lines.push_back(path.line);
    if (lines.size() * 100 <= lines_ * percent) return nullptr;
    oldest = lines.front();
    lines.pop_front();
    return tags_[home_partition(oldest)].find(oldest);
  };
  if (!entry.listed_partial && partial_sectors_of(entry.words)) {
    entry.listed_partial = true;
    if (Entry* old = list(partial_, spec_.partial_percent)) {
      old->listed_partial = false;
      if (partial_sectors_of(old->words)) write_back(path, oldest, *old);
    }
  }
  if (!entry.listed_dirty) {
    entry.listed_dirty = true;
    if (Entry* old = list(dirty_, spec_.dirty_percent)) {
      old->listed_dirty = false;
      write_back(path, oldest, *old);
    }
  }
}

// DRAM takes only whole sectors, so the rest of a partly written one is read first.
void L2Cache::write_back(Path& path, LineId line, Entry& entry) {
  if (!entry.dirty) return;
  const SectorMask partial = partial_sectors_of(entry.words);
  if (partial) {
    SliceEvents& events = slice(home_partition(line), line).events;
    events.writes.count_as_misses(sector_count(partial));
    events.sectors_filled += sector_count(partial);
    entry.words |= words_of(partial);
  }
  path.service.accepted =
      std::max(path.service.accepted, dram_.write(path.now, line, sector_count(entry.dirty), sector_count(partial)));
  entry.dirty = 0;
}

Ticks L2Cache::drained_at() const {
  Ticks last = 0;
  for (const Fabric& fabric : fabric_) last = std::max(last, fabric.link.free_at());
  return last;
}

void L2Cache::collect(MemoryEvents& events) const {
  events.slices.resize(spec_.slices);
  for (std::uint32_t i = 0; i < spec_.slices; ++i) {
    events.slices[i] = slices_[i].events;
    events.slices[i].active_clocks = slices_[i].active / clock_;
  }
  events.channels = dram_.events();
}

}  // namespace warpgrind::timing
