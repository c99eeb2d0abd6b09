#include "metrics/details.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "count/launch_counts.h"
#include "exec/launch.h"
#include "gpu/occupancy_analysis.h"

namespace warpgrind::metrics {
namespace {

constexpr std::uint32_t kContextLines = 4;
constexpr std::size_t kMaxSourceBytes = 16 << 20, kMaxLineBytes = 400;

std::uint32_t file_index(const std::string& path, std::vector<std::string>& files) {
  const auto place = static_cast<std::uint32_t>(std::find(files.begin(), files.end(), path) - files.begin());
  if (place == files.size()) files.push_back(path);
  return place;
}

OccupancyCurve curve(const char* resource, std::uint32_t current, const std::vector<gpu::CurvePoint>& points) {
  OccupancyCurve result{resource, current};
  for (const gpu::CurvePoint& point : points) result.points.push_back({point.value, point.warps});
  return result;
}

SourceLines read_lines(const std::string& path, const std::set<std::uint32_t>& wanted) {
  std::string text = read_file(path, kMaxSourceBytes);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const std::vector<std::string_view> lines = split(text, '\n');
  SourceLines kept;
  for (const std::uint32_t centre : wanted) {
    const std::uint32_t first = std::max(centre, kContextLines + 1) - kContextLines;
    for (std::uint32_t number = first; number <= centre + kContextLines && number <= lines.size(); ++number) {
      const std::string_view line = lines[number - 1].substr(0, kMaxLineBytes);
      kept.try_emplace(number, line.substr(0, line.find_last_not_of(" \t\r") + 1));
    }
  }
  return kept;
}

}  // namespace

void record_instructions(const Observed& seen, LaunchRecord& record) {
  const isa::Program& program = seen.launch.program();
  std::vector<std::uint32_t> places(program.instructions.size());
  for (const isa::Instruction& instruction : program.instructions) {
    InstructionRecord entry{.tally = seen.counts->by_instruction[instruction.index]};
    if (seen.timing) entry.stalls = seen.timing->stalls_by_instruction[instruction.index];
    if (entry.tally.instructions == 0 && entry.stalls == timing::StallCycles{}) continue;
    const binary::SassLine& line = program.line(instruction);
    entry.offset = instruction.index * binary::kInstructionBytes;
    entry.sass = line.text;
    entry.line = line.source.line;
    if (entry.line != 0) entry.file = file_index(seen.launch.kernel().source_files[line.source.file], record.files);
    places[instruction.index] = static_cast<std::uint32_t>(record.instructions.size());
    record.instructions.push_back(std::move(entry));
  }
  if (seen.timing && !seen.timing->timeline.spans.empty()) {
    record.timeline = seen.timing->timeline;
    for (timing::Timeline::Span& span : record.timeline->spans) span.instruction = places[span.instruction];
    for (timing::Timeline::UnitSpan& span : record.timeline->unit_spans) span.instruction = places[span.instruction];
  }
}

gpu::BlockResources block_resources(const exec::Launch& launch) {
  return exec::block_resources(launch.gpu(), launch.kernel().info, launch.config());
}

std::vector<OccupancyCurve> occupancy_curves(const exec::Launch& launch) {
  const gpu::BlockResources block = block_resources(launch);
  const gpu::OccupancyCurves curves = gpu::occupancy_curves(launch.gpu(), block);
  return {curve("block_size", block.threads, curves.block_size),
          curve("registers", block.registers_per_thread, curves.registers),
          curve("shared_bytes", block.shared_bytes, curves.shared_bytes)};
}

void shorten(timing::Timeline& timeline, std::size_t max_spans) {
  timeline.blocks.resize(std::min(timeline.blocks.size(), max_spans / 4));
  if (timeline.spans.size() <= max_spans) return;
  std::vector<timing::Cycles> starts;
  for (const timing::Timeline::Span& span : timeline.spans) starts.push_back(span.start);
  std::nth_element(starts.begin(), starts.begin() + static_cast<std::ptrdiff_t>(max_spans), starts.end());
  const timing::Cycles end = timeline.recorded_until = std::min(timeline.recorded_until, starts[max_spans]);
  std::erase_if(timeline.spans, [end](const timing::Timeline::Span& span) { return span.start >= end; });
  std::erase_if(timeline.unit_spans, [end](const timing::Timeline::UnitSpan& span) { return span.start >= end; });
  for (timing::Timeline::Span& span : timeline.spans) {
    span.cycles = static_cast<std::uint32_t>(std::min<timing::Cycles>(span.cycles, end - span.start));
  }
}

SourceLines source_lines(const std::string& path, const std::set<std::uint32_t>& wanted) {
  try {
    return is_regular_file(path) ? read_lines(path, wanted) : SourceLines{};
  } catch (const Error&) {
    return {};  // the pages then show its line numbers without their text
  }
}

void read_sources(Run& run, const std::vector<std::string>& stand_ins) {
  std::map<std::string, std::set<std::uint32_t>> wanted;
  run.for_each_launch([&](const LaunchRecord& launch) {
    for (const InstructionRecord& instruction : launch.instructions) {
      if (instruction.line != 0) wanted[launch.files[instruction.file]].insert(instruction.line);
    }
    for (const Finding& finding : launch.findings) {
      if (finding.line != 0) wanted[finding.file].insert(finding.line);
    }
  });
  for (const auto& [path, lines] : wanted) {
    const auto name_of = [](const std::string& file) { return file.substr(file.rfind('/') + 1); };
    const auto stand_in = std::ranges::find(stand_ins, name_of(path), name_of);
    const bool is_replaced = stand_in != stand_ins.end() && !is_regular_file(path);
    if (SourceLines text = source_lines(is_replaced ? *stand_in : path, lines); !text.empty())
      run.sources.try_emplace(path, std::move(text));
  }
}

}  // namespace warpgrind::metrics
