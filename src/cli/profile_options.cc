#include "cli/profile_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "base/error.h"
#include "base/text.h"
#include "cli/ncu_options.h"
#include "cli/selection_options.h"
#include "cli/what_if_option.h"
#include "profile/settings.h"

namespace warpgrind::cli {
namespace {

Option count_option(const std::string& names, const std::string& help) {
  return {.names = names, .value = "N", .help = help, .numbers = NumberRange{}};
}

std::vector<Option> card_options() {
  return {
      {"--gpu", "NAME|FILE",
       "The card to stand in for (default h100): a name from warpgrind gpus, or a TOML file. Several, with commas, "
       "give "
       "one table that compares them."},
      jobs_option("Host threads to use (default: every core)."),
      gpu_count_option(),
      timeout_option(),
      {"--concurrent", "",
       "Time every launch, keep the caches, and let streams overlap as on a card. Events and --trace then give a real "
       "run's times."},
      {"--cache-control",
       "MODE",
       "all (the default) starts each launch with cold caches; none keeps L2 between launches.",
       {"all", "none"}},
      {"--profiler-traffic", "",
       "Add the L2 hits that Nsight Compute itself causes in each launch, to compare with its recordings. They are "
       "known for the H100 and H200."},
      {"--sample", "auto|off|N",
       "After N warp instructions of a launch, or sooner in one long wave, count most other blocks or laps of loops "
       "without timing them, and scale the modelled values. auto (the default) is 50 million. off times everything, "
       "even a launch that repeats an earlier one."},
      {"--event-times",
       "MODE",
       "With model, launches between two CUDA events are timed even if no metric needs it, so that benchmarks and "
       "autotuners see the card's times. host is faster. auto (the default) is model in Python, and host elsewhere.",
       {"auto", "model", "host"}},
  };
}

std::vector<Option> collection_options() {
  std::vector<Option> options{
      {.names = "--metrics",
       .value = "LIST",
       .help = "Metrics, with commas: full names, base names (which stand for their roll-ups), regex:EXPRESSION, "
               "group:NAME or breakdown:THROUGHPUT. Asking only for counted metrics is several times faster.",
       .repeats = true},
      {"--set", "NAME", "A set of sections: basic (the default), detailed, full, or another from --list-sets."},
      {.names = "--section", .value = "NAME", .help = "A section, or regex:EXPRESSION.", .repeats = true},
      {.names = "--section-folder",
       .value = "FOLDER",
       .help = "Add the .section files in this folder.",
       .repeats = true},
      {.names = "--section-folder-recursive",
       .value = "FOLDER",
       .help = "The same, with the folders inside it.",
       .repeats = true},
  };
  options.push_back(what_if_option());
  std::ranges::move(filter_options("Profile"), std::back_inserter(options));
  std::ranges::move(launch_selection_options(), std::back_inserter(options));
  options.push_back({"--profile-from-start", "yes|no", "With no, profiling begins at cudaProfilerStart."});
  options.push_back({"--disable-profiler-start-stop", "", "Ignore cudaProfilerStart and cudaProfilerStop."});
  std::ranges::move(process_and_range_options(), std::back_inserter(options));
  return options;
}

std::vector<Option> page_options() {
  return {
      {"--page",
       "PAGE",
       "details (the default) shows the sections and findings, raw every metric collected, source the counts for "
       "each line, program the kernels by total time with their NVTX ranges and streams, and session how the run was "
       "made.",
       {"details", "raw", "source", "program", "session"}},
      {"--explain", "", "Show the arithmetic under each value."},
      {"--csv", "", "Write the page as CSV, in base units unless --print-units says otherwise."},
      {"--print-units", "MODE", "auto scales units, as in Kbyte and us; base does not.", {"auto", "base"}},
      {"--print-fp", "", "Give every number two decimals."},
      {"--print-details",
       "PART",
       "What a section shows: its header (the default), the tables and charts of its body, or all.",
       {"header", "body", "all"}},
      {"--print-metric-instances",
       "MODE",
       "values adds a metric's part for each instruction or opcode, and details names them too.",
       {"none", "values", "details"}},
      {"--print-metric-name", "FORM", "How a section names its rows.", {"label", "name", "label-name"}},
      {"--print-kernel-base",
       "FORM",
       "How kernels are named. Without it, headings show demangled names, and shorten the longest.",
       {"demangled", "function", "mangled"}},
      {"--print-source",
       "VIEW",
       "What the source page lists. The default is cuda, or sass for a program built without -lineinfo.",
       {"cuda", "sass", "cuda,sass", "ptx"}},
      {"--print-summary",
       "MODE",
       "per-kernel gives the least, greatest and mean values over each kernel's launches. per-gpu and per-nvtx part "
       "them by device and by NVTX ranges too.",
       {"none", "per-kernel", "per-gpu", "per-nvtx"}},
      {"--print-nvtx-rename",
       "WHAT",
       "With kernel, a kernel's name follows that of the last range pushed.",
       {"none", "kernel"}},
      {"--rename-kernels", kYesOrNo, "With no, long names are not shortened."},
      {"--apply-rules", "yes|no", "With no, findings are left out."},
      {"--quiet", "", "Print no page and no ==PROF== lines."},
  };
}

std::vector<Option> file_options() {
  return {
      {"--log-file", "FILE",
       "Write the page here, and leave standard output to the program. It may be stdout or stderr."},
      {"-o,--export", "NAME",
       "Save the run, as NAME.json unless NAME has an extension; NAME.ncu-rep is Nsight Compute's format. A page is "
       "then printed only if one is asked for."},
      {"-f,--force-overwrite", "", "Let -o replace a file."},
      {"-i,--import", "FILE", "Run nothing, and read a saved run, or Nsight Compute's report, text or CSV."},
      {"--import-source", kYesOrNo, "With no, a .ncu-rep holds no source."},
      {"--import-sass", kYesOrNo, "With no, a .ncu-rep holds no cubins, and so no source page for Nsight Compute."},
      {"--source-folders", "LIST", "Look under these folders for source files that have moved."},
      {"--resolve-source-file", "LIST", "Take these files for those of their names that have moved."},
      {"--html", "FILE", "Write a page of the whole program, and of each launch's findings, source, warps and memory."},
      {"--baseline", "FILE", "Compare --html or --page program with this earlier run: any file that -i reads."},
      {"--trace", "FILE", "Write the timelines of the program and of its launches as Chrome trace JSON, for Perfetto."},
      {"--config-file", kYesOrNo, "With no, config.ncu-cfg is not read."},
      {"--config-file-path", "FILE", "Read options from this file, in place of config.ncu-cfg."},
  };
}

std::vector<Option> listing_options() {
  return {
      {"--query-metrics", "", "List the metrics, or those that --metrics names."},
      {"--query-metrics-mode",
       "MODE",
       "base lists base names; suffix and all list full names.",
       {"base", "suffix", "all"}},
      {"--query-metrics-collection", "KIND", "Lists the metrics too. Kinds other than profiling are refused."},
      {"--list-sets", "", "List the sets."},
      {"--list-sections", "", "List the sections."},
      {"--list-metrics", "", "List the metrics of the chosen sections."},
      {"-v,--version", "", "Print the version."},
  };
}

std::vector<Option> accepted_options() {
  std::vector<Option> options{};
  std::ranges::move(options_without_effect(), std::back_inserter(options));
  return options;
}

}  // namespace

std::vector<Option> profile_options() {
  const std::pair<const char*, std::vector<Option>> groups[] = {
      {"The card", card_options()},
      {"What to collect", collection_options()},
      {"Pages", page_options()},
      {"Files", file_options()},
      {"Lists", listing_options()},
      {"Accepted for Nsight Compute's sake, with no effect", accepted_options()},
      {"Nsight Compute's options that are refused", refused_options()},
  };
  std::vector<Option> all;
  for (const auto& [heading, options] : groups) {
    for (const Option& option : options) all.emplace_back(option).group = heading;
  }
  return all;
}

std::vector<Option> filter_options(const std::string& verb) {
  return {
      {"--devices", "LIST", verb + " only the launches on these devices, by number and with commas."},
      {"-k,--kernel-name", "NAME", verb + " only this kernel, or those that match regex:EXPRESSION."},
      {"--kernel-name-base",
       "FORM",
       "The form of name that -k is compared with.",
       {"function", "demangled", "mangled"}},
      count_option("-s,--launch-skip", "Pass over the first N launches that match."),
      count_option("--launch-skip-before-match", "Pass over the first N launches of any kernel."),
      count_option("-c,--launch-count", verb + " at most N launches."),
  };
}

Option jobs_option(const std::string& help) {
  return {.names = "-j,--jobs", .value = "N", .help = help, .numbers = NumberRange{1, 1024}};
}

Option gpu_count_option() {
  return {.names = "--gpu-count",
          .value = "N",
          .help = "The program sees this many cards of that kind (default 1).",
          .numbers = NumberRange{1, profile::kMaxGpus}};
}

Option timeout_option() {
  return {"--timeout", "SECONDS",
          "End the program after this much real time, show where its warps are, and exit with status 124."};
}

std::uint64_t timeout_milliseconds(const Arguments& arguments) {
  constexpr double kMostSeconds = 1e9;
  if (!arguments.has("--timeout")) return 0;
  const std::string typed = *arguments.value("--timeout");
  const std::string_view number = trim(typed);
  double seconds = 0;
  const char* end = std::from_chars(number.begin(), number.end(), seconds).ptr;
  const std::string_view unit = trim({end, number.end()});
  if (!(seconds > 0 && seconds <= kMostSeconds) || (!unit.empty() && unit != "s")) {
    throw Error(fmt::format("--timeout takes a positive number of seconds, such as 30 or 0.5, not '{}'", typed));
  }
  return static_cast<std::uint64_t>(std::ceil(seconds * 1000));
}

bool is_yes(const Arguments& arguments, const std::string& key, bool otherwise) {
  return arguments.has(key) ? arguments.value(key) == "yes" : otherwise;
}

}  // namespace warpgrind::cli
