// Which machine code runs on a GPU, given the images that a program carries: fatbins, cubins and PTX.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpgrind::binary {

bool is_fatbin(std::string_view bytes);
// The fatbin at the start of `bytes`, which may go on beyond it. Throws Error.
std::string_view leading_fatbin(std::string_view bytes);
// Those of a host executable, shared object or object file. Throws Error.
std::vector<std::string_view> embedded_fatbins(std::string_view host_elf);

// A cubin that runs on sm_`arch`; else the PTX, compiled for it; else the nearest cubin, which the caller should
// mention. Cached. Throws Error.
std::string cubin_for(std::string_view image, int arch);
// The same for a fatbin that was linked from the relocatable `parts`, which alone hold its PTX.
std::string cubin_for(std::string_view linked, std::span<const std::string> parts, int arch);
// Whether a real sm_`arch` card would accept code for sm_`code_arch`.
bool is_compatible(int code_arch, int arch);

// Links relocatable images, and host objects or archives that hold some, into one cubin. Cached. Throws Error.
std::string link_images(std::span<const std::string> images, int arch);

}  // namespace warpgrind::binary
