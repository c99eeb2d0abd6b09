// Prints a hash of what each kind of texture and surface gives. A real card's output is in ../recorded.
// With an argument it also prints each coordinate and value.
#include <cuda_fp16.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

enum Shape {
  kLinear,
  k1D,
  k2D,
  kPitch2D,
  k3D,
  kLayered1D,
  kLayered2D,
  kCubemap,
  kLayeredCubemap,
  kGather,
  kMipmapped,
  kOneChannel,
  kGradient,
  kResident
};
constexpr const char* kShapeNames[] = {"linear",    "1d",         "2d",       "pitch2d",        "3d",
                                       "layered1d", "layered2d",  "cubemap",  "layeredcubemap", "gather",
                                       "mipmapped", "onechannel", "gradient", "resident"};
constexpr int kSamples = 64, kWidth = 8, kHeight = 5, kDepth = 3, kLevels = 3;

struct Format {
  const char* name;
  cudaChannelFormatDesc channels;
  cudaTextureReadMode read;
  bool srgb;
  cudaResourceViewFormat view;
};
constexpr Format kFormats[] = {
    {"float", {32, 0, 0, 0, cudaChannelFormatKindFloat}, cudaReadModeElementType},
    {"float4", {32, 32, 32, 32, cudaChannelFormatKindFloat}, cudaReadModeElementType},
    {"half2", {16, 16, 0, 0, cudaChannelFormatKindFloat}, cudaReadModeElementType},
    {"unorm8x4", {8, 8, 8, 8, cudaChannelFormatKindUnsigned}, cudaReadModeNormalizedFloat},
    {"snorm8", {8, 0, 0, 0, cudaChannelFormatKindSigned}, cudaReadModeNormalizedFloat},
    {"unorm16", {16, 0, 0, 0, cudaChannelFormatKindUnsigned}, cudaReadModeNormalizedFloat},
    {"snorm16x2", {16, 16, 0, 0, cudaChannelFormatKindSigned}, cudaReadModeNormalizedFloat},
    {"char2", {8, 8, 0, 0, cudaChannelFormatKindSigned}, cudaReadModeElementType},
    {"uint", {32, 0, 0, 0, cudaChannelFormatKindUnsigned}, cudaReadModeElementType},
};
constexpr Format kSrgb = {"srgb", kFormats[3].channels, cudaReadModeNormalizedFloat, true};
constexpr Format kNormalized = {
    "normalized", {16, 16, 0, 0, cudaChannelFormatKindSignedNormalized16X2}, cudaReadModeNormalizedFloat};
// They leave out the first layer or level.
constexpr Format kViews[] = {
    {"float view", kFormats[0].channels, cudaReadModeElementType, false, cudaResViewFormatFloat1},
    {"uint as char4", kFormats[8].channels, cudaReadModeElementType, false, cudaResViewFormatSignedChar4}};

__global__ void sample(Shape shape, cudaTextureObject_t texture, const float4* points, float4* out) {
  const float4 p = points[threadIdx.x];
  const int layer = threadIdx.x % 4;
  float4& result = out[threadIdx.x];
  switch (shape) {
    case kLinear: result = tex1Dfetch<float4>(texture, static_cast<int>(threadIdx.x) - 8); break;
    case k1D: result = tex1D<float4>(texture, p.x); break;
    case k2D:
    case kPitch2D: result = tex2D<float4>(texture, p.x, p.y); break;
    case k3D: result = tex3D<float4>(texture, p.x, p.y, p.z); break;
    case kLayered1D: result = tex1DLayered<float4>(texture, p.x, layer); break;
    case kLayered2D: result = tex2DLayered<float4>(texture, p.x, p.y, layer); break;
    case kCubemap: result = texCubemap<float4>(texture, p.x - 0.5F, p.y - 0.5F, p.z - 0.5F); break;
    case kLayeredCubemap:
      result = texCubemapLayered<float4>(texture, p.x - 0.5F, p.y - 0.5F, p.z - 0.5F, layer % 2);
      break;
    case kGather: result = tex2Dgather<float4>(texture, p.x, p.y, layer); break;
    case kMipmapped: result = tex2DLod<float4>(texture, p.x, p.y, p.w); break;
    case kGradient:
      result = tex2DGrad<float4>(texture, p.x, p.y, {exp2f(floorf(p.w)) / kWidth, 0}, {0, p.y / 32});
      break;
    case kResident: {
      bool resident;
      result = tex2D<float4>(texture, p.x, p.y, &resident);
      result.w = resident;
      break;
    }
      // The compiler cannot tell that every lane has the same handle.
    case kOneChannel:
      result = make_float4(tex2D<float>(texture + (p.w > 9), p.x, p.y), tex2D<float4>(texture, p.y, p.x).z, 0, 0);
      break;
  }
}

__global__ void use_surfaces(cudaSurfaceObject_t line, cudaSurfaceObject_t image, cudaSurfaceObject_t volume,
                             cudaSurfaceObject_t layers, float4* out) {
  const int i = threadIdx.x, x = i % 10 - 1, y = i / 10 - 1, z = i % 4;
  const int value =
      surf1Dread<short>(line, 2 * x, cudaBoundaryModeClamp) + surf1Dread<unsigned char>(line, x, cudaBoundaryModeZero);
  const float4 pixel = surf2Dread<float4>(image, 16 * x, y, cudaBoundaryModeZero);
  const float cell = surf3Dread<float>(volume, 4 * x, y, z, cudaBoundaryModeClamp);
  const int2 layered = surf2DLayeredread<int2>(layers, 8 * x, y, z, cudaBoundaryModeZero);
  __syncthreads();
  surf2Dwrite(float4{cell, 1, 2, pixel.x}, image, 16 * x, y, cudaBoundaryModeZero);
  surf3Dwrite(pixel.y, volume, 4 * x, y, z, cudaBoundaryModeZero);
  surf2DLayeredwrite(int2{i, value}, layers, 8 * x, y, z, cudaBoundaryModeZero);
  if (i < kWidth) surf1Dwrite(static_cast<short>(i), line, 2 * i);
  out[i] = {static_cast<float>(value), pixel.z + pixel.w, cell, static_cast<float>(layered.x ^ layered.y)};
}

bool verbose;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("%s\n", cudaGetErrorName(status));
  std::exit(1);
}

std::uint32_t next_random() {
  static std::uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return state >> 32;
}

float uniform(float low, float high) { return low + (high - low) * static_cast<float>(next_random() >> 8) / (1 << 24); }

void print_hash(const std::string& label, const void* data, size_t bytes) {
  std::uint32_t hash = 2166136261;
  for (size_t i = 0; i < bytes; ++i) hash = (hash ^ static_cast<const unsigned char*>(data)[i]) * 16777619;
  std::printf("%s %08x\n", label.c_str(), hash);
}

void print_words(const char* label, const void* data, size_t bytes) {
  if (!verbose) return;
  std::printf("  %s ", label);
  for (size_t i = 0; i < bytes; ++i) std::printf("%02x", static_cast<const unsigned char*>(data)[i]);
  std::puts("");
}

size_t element_bytes(const cudaChannelFormatDesc& c) { return (c.x + c.y + c.z + c.w) / 8; }

std::vector<char> random_texels(const cudaChannelFormatDesc& channels, size_t count) {
  std::vector<char> bytes(count * element_bytes(channels));
  for (size_t at = 0; at < bytes.size(); at += channels.x / 8) {
    const float number = uniform(-100, 100);
    const __half half = number;
    const std::uint32_t bits = next_random();
    const void* value = channels.f != cudaChannelFormatKindFloat ? static_cast<const void*>(&bits)
                        : channels.x == 16                       ? static_cast<const void*>(&half)
                                                                 : &number;
    std::memcpy(&bytes[at], value, channels.x / 8);
  }
  print_words("texels", bytes.data(), bytes.size());
  return bytes;
}

// Fills the array, or with `label` prints its hash.
cudaArray_t copy_array(cudaArray_t array, const char* label = nullptr) {
  cudaChannelFormatDesc channels;
  cudaMemcpy3DParms copy{.kind = cudaMemcpyDefault};
  check(cudaArrayGetInfo(&channels, &copy.extent, nullptr, array));
  copy.extent.height += !copy.extent.height;
  copy.extent.depth += !copy.extent.depth;
  std::vector<char> texels = random_texels(channels, copy.extent.width * copy.extent.height * copy.extent.depth);
  (label ? copy.dstPtr : copy.srcPtr) = make_cudaPitchedPtr(texels.data(), copy.extent.width * element_bytes(channels),
                                                            copy.extent.width, copy.extent.height);
  (label ? copy.srcArray : copy.dstArray) = array;
  check(cudaMemcpy3D(&copy));
  if (label) print_hash(label, texels.data(), texels.size());
  return array;
}

cudaResourceDesc array_resource(const cudaChannelFormatDesc& channels, cudaExtent extent, unsigned flags) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  check(cudaMalloc3DArray(&resource.res.array.array, &channels, extent, flags));
  copy_array(resource.res.array.array);
  return resource;
}

cudaResourceDesc make_resource(Shape shape, const cudaChannelFormatDesc& channels) {
  cudaResourceDesc resource{};
  if (shape == kLinear || shape == kPitch2D) {
    const size_t row = kWidth * element_bytes(channels);
    void* memory;
    size_t pitch;
    check(cudaMallocPitch(&memory, &pitch, row * kHeight, kHeight));
    check(cudaMemcpy2D(memory, shape == kLinear ? row : pitch, random_texels(channels, kWidth * kHeight).data(), row,
                       row, kHeight, cudaMemcpyDefault));
    resource.resType = shape == kLinear ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
    resource.res.pitch2D.devPtr = memory;
    resource.res.pitch2D.desc = channels;
    resource.res.pitch2D.width = kWidth;
    resource.res.pitch2D.height = kHeight;
    resource.res.pitch2D.pitchInBytes = pitch;
    if (shape == kLinear) resource.res.linear.sizeInBytes = row * kHeight;
    return resource;
  }
  if (shape == kMipmapped || shape == kGradient) {
    resource.resType = cudaResourceTypeMipmappedArray;
    check(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {kWidth, 4, 0}, kLevels));
    for (int level = 0; level < kLevels; ++level) {
      cudaArray_t array;
      check(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
      copy_array(array);
    }
    return resource;
  }
  switch (shape) {
    case k1D: return array_resource(channels, {kWidth, 0, 0}, 0);
    case k3D: return array_resource(channels, {kWidth, kHeight, kDepth}, 0);
    case kLayered1D: return array_resource(channels, {kWidth, 0, kDepth}, cudaArrayLayered);
    case kLayered2D: return array_resource(channels, {kWidth, kHeight, kDepth}, cudaArrayLayered);
    case kCubemap: return array_resource(channels, {4, 4, 6}, cudaArrayCubemap);
    case kLayeredCubemap: return array_resource(channels, {4, 4, 12}, cudaArrayCubemap | cudaArrayLayered);
    default: return array_resource(channels, {kWidth, kHeight, 0}, shape == kGather ? cudaArrayTextureGather : 0);
  }
}

void try_texture(Shape shape, const Format& format, bool linear, bool normalized, int addressing, float4* points,
                 float4* out) {
  const cudaResourceDesc resource = make_resource(shape, format.channels);
  cudaTextureDesc sampler{.filterMode = cudaTextureFilterMode(linear),
                          .readMode = format.read,
                          .sRGB = format.srgb,
                          .borderColor = {0.5F, 0.25F, 1, 0},
                          .normalizedCoords = normalized,
                          .mipmapFilterMode = cudaTextureFilterMode(linear),
                          .maxMipmapLevelClamp = kLevels - 1,
                          .disableTrilinearOptimization = 1};
  for (cudaTextureAddressMode& mode : sampler.addressMode) mode = cudaTextureAddressMode(addressing);
  for (int i = 0; i < kSamples; ++i) {
    // The first few fall on texels' edges and centres.
    const auto along = [&](int size) {
      const float texels = i < 8 ? static_cast<float>(next_random() % (2 * size + 1)) / 2 : uniform(-0.3F, 1.3F) * size;
      return normalized ? texels / size : texels;
    };
    points[i] = float4{along(kWidth), along(kHeight), along(kDepth), uniform(-0.5F, 2.5F)};
  }
  const std::string label = std::string(kShapeNames[shape]) + ' ' + format.name + (linear ? " linear" : " point") +
                            (normalized ? " normalized " : " texels ") + std::to_string(addressing);
  const unsigned layered = shape == kLayered2D, mipmapped = shape == kMipmapped;
  const cudaResourceViewDesc view{format.view,
                                  kWidth,
                                  mipmapped ? 4U : kHeight,
                                  layered * kDepth,
                                  mipmapped,
                                  mipmapped * (kLevels - 1),
                                  layered,
                                  layered * (kDepth - 1)};
  cudaTextureObject_t texture;
  if (const cudaError_t status =
          cudaCreateTextureObject(&texture, &resource, &sampler, format.view ? &view : nullptr)) {
    std::printf("%s %s\n", label.c_str(), cudaGetErrorName(status));
    return;
  }
  sample<<<1, kSamples>>>(shape, texture, points, out);
  check(cudaDeviceSynchronize());
  check(cudaDestroyTextureObject(texture));
  print_words("points", points, kSamples * sizeof *points);
  print_words("values", out, kSamples * sizeof *out);
  print_hash(label, out, kSamples * sizeof *out);
}

void try_surfaces(float4* out) {
  const cudaResourceDesc resources[] = {
      array_resource(cudaCreateChannelDesc<short>(), {kWidth, 0, 0}, cudaArraySurfaceLoadStore),
      array_resource(cudaCreateChannelDesc<float4>(), {kWidth, kHeight, 0}, cudaArraySurfaceLoadStore),
      array_resource(cudaCreateChannelDesc<float>(), {kWidth, kHeight, kDepth}, cudaArraySurfaceLoadStore),
      array_resource(cudaCreateChannelDesc<int2>(), {kWidth, kHeight, kDepth},
                     cudaArraySurfaceLoadStore | cudaArrayLayered)};
  cudaSurfaceObject_t surfaces[4];
  for (int i = 0; i < 4; ++i) check(cudaCreateSurfaceObject(&surfaces[i], &resources[i]));
  use_surfaces<<<1, kSamples>>>(surfaces[0], surfaces[1], surfaces[2], surfaces[3], out);
  check(cudaDeviceSynchronize());
  print_words("values", out, kSamples * sizeof *out);
  print_hash("surface reads", out, kSamples * sizeof *out);
  for (const cudaResourceDesc& resource : resources) copy_array(resource.res.array.array, "surface writes");
}

int main(int count, char**) {
  verbose = count > 1;
  float4 *points, *out;
  check(cudaMallocHost(&points, kSamples * sizeof *points));
  check(cudaMallocHost(&out, kSamples * sizeof *out));
  try_surfaces(out);
  for (const bool linear : {false, true}) {
    for (const Format& format : kFormats) {
      for (const Shape shape : {kLinear, k1D, k2D, k3D})
        try_texture(shape, format, linear, false, cudaAddressModeClamp, points, out);
      try_texture(k2D, format, linear, false, cudaAddressModeBorder, points, out);
    }
    for (int shape = k1D; shape <= kOneChannel; ++shape) {
      for (int mode = 0; mode < 8; ++mode) {
        const bool needs_normalized = shape == kCubemap || shape == kLayeredCubemap || shape == kMipmapped;
        if (mode < 4 || !needs_normalized)
          try_texture(Shape(shape), kFormats[shape == kOneChannel || shape == kGather], linear, mode < 4, mode % 4,
                      points, out);
      }
    }
  }
  for (const bool linear : {false, true}) {
    try_texture(k2D, kSrgb, linear, false, cudaAddressModeClamp, points, out);
    try_texture(kGradient, kFormats[0], linear, true, cudaAddressModeWrap, points, out);
    for (const Shape shape : {kLayered2D, kMipmapped})
      try_texture(shape, kViews[0], linear, true, cudaAddressModeWrap, points, out);
  }
  try_texture(k2D, kViews[1], false, false, cudaAddressModeClamp, points, out);
  try_texture(kResident, kNormalized, true, false, cudaAddressModeClamp, points, out);
}
