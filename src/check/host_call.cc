#include "check/host_call.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "binary/disassemble.h"

namespace warpgrind::check {
namespace {

const link_map* object_at(const void* address) {
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

// The innermost line of the user's own among those that were inlined at a call.
Place look_up(void* return_address, std::string_view kernel) {
  const link_map* object = object_at(return_address);
  if (!object) return {};
  const std::string path = *object->l_name ? object->l_name : fmt::format("/proc/{}/exe", getpid());
  const std::string offset = fmt::format("{:#x}", reinterpret_cast<ElfW(Addr)>(return_address) - 1 - object->l_addr);
  Place found{.object = *object->l_name ? object->l_name : program_invocation_name};
  try {
    const ProcessResult frames = run_process({"addr2line", "--inlines", "--functions", "--exe=" + path, offset});
    const std::vector<std::string_view> lines = split(frames.output, '\n');
    for (std::size_t at = 0; at + 1 < lines.size(); at += 2) {
      const std::string function = binary::function_name(binary::demangle(lines[at]));
      const std::string_view frame = lines[at + 1];
      const std::size_t colon = frame.rfind(':');
      if (colon == std::string_view::npos) continue;
      const std::string file = binary::source_path(frame.substr(0, colon));
      const auto line = static_cast<std::uint32_t>(std::strtoul(frame.data() + colon + 1, nullptr, 10));
      const bool is_generated =
          file.ends_with(".stub.c") || function == kernel || function.find("__device_stub") != std::string::npos;
      if (lines[at] != "??") found.symbol = lines[at];
      if (line == 0 || is_generated || binary::is_system_header(file)) continue;
      found.file = file;
      found.line = line;
      return found;
    }
  } catch (const Error&) {
    // A finding stands without its line.
  }
  found.file = fmt::format("{}+{}", found.object, offset);
  return found;
}

}  // namespace

HostCall HostCall::current() {
  static const link_map* const own = object_at(reinterpret_cast<const void*>(&look_up));
  std::array<void*, 64> frames{};  // a copy that runs at once is over 30 of the library's own deep, if unoptimised
  auto* const end = frames.begin() + backtrace(frames.data(), frames.size());
  const auto is_own = [](void* frame) { return object_at(frame) == own; };
  // A sanitizer wraps backtrace, and its frame comes first.
  auto* const users = std::find_if_not(std::find_if(frames.begin(), end, is_own), end, is_own);
  HostCall call;
  std::copy_n(users, std::min<std::size_t>(end - users, call.return_addresses_.size()), call.return_addresses_.begin());
  return call;
}

HostCall HostCall::interrupted_at(std::uintptr_t instruction) {
  std::array<void*, 32> frames{};
  auto* const end = frames.begin() + backtrace(frames.data(), frames.size());
  auto* const interrupted = std::find(frames.begin(), end, reinterpret_cast<void*>(instruction));
  if (interrupted != end) *interrupted = reinterpret_cast<void*>(instruction + 1);  // as a return address would be
  auto* const users = std::find_if(interrupted, end, [](void* frame) {
    const link_map* object = object_at(frame);
    const std::string_view path = object ? object->l_name : "";
    return std::ranges::none_of(std::array{"/libc.so", "/libstdc++.so", "/libwarpgrind.so"},
                                [&](const char* name) { return path.find(name) != std::string_view::npos; });
  });
  HostCall call;
  std::copy_n(users, std::min<std::size_t>(end - users, call.return_addresses_.size()), call.return_addresses_.begin());
  return call;
}

Place HostCall::place(std::string action, std::string_view kernel) const {
  static auto& known = *new std::map<void*, Place>;  // leaks are reported after static destructors have run
  Place found;
  for (void* address : return_addresses_) {
    if (!address || found.line != 0) break;
    if (!known.contains(address)) known[address] = look_up(address, kernel);
    const bool is_ours = object_at(address) == object_at(return_addresses_[0]);
    if (found.file.empty() || (is_ours && known[address].line != 0)) found = known[address];
  }
  found.action = std::move(action);
  return found;
}

bool HostCall::is_from(std::string_view library) const {
  const link_map* object = object_at(return_addresses_[0]);
  return object && std::string_view(object->l_name).find(library) != std::string_view::npos;
}

std::string HostCall::line() const {
  const Place found = place("");
  return found.line ? fmt::format("{}:{}", found.file, found.line) : "";
}

}  // namespace warpgrind::check
