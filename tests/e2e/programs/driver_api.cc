// Compiles kernels with NVRTC and runs them through the driver API alone. A real card's output is in ../recorded.
#include <cuda.h>
#include <nvrtc.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

const char* name_of(CUresult result) {
  const char* name = "?";
  cuGetErrorName(result, &name);
  return name;
}

#define SHOW(call) std::printf("%s: %s\n", #call, name_of(call))
#define VALUE(expression) std::printf("%s = %lld\n", #expression, static_cast<long long>(expression))

constexpr const char* kKernel = R"(
  __constant__ int offset;
  extern __device__ int twice(int);
  extern "C" __global__ void fill(char step, int* out) { out[threadIdx.x] = twice(threadIdx.x * step) + offset; })";
constexpr const char* kFunction = "__device__ int twice(int x) { return 2 * x; }";

std::string ptx_of(const std::string& source, const char* relocatable) {
  nvrtcProgram program;
  size_t size = 0;
  nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, &relocatable);
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  nvrtcGetPTX(program, ptx.data());
  return ptx;
}

int element(CUdeviceptr array, int index) {
  int value = -1;
  cuMemcpyDtoH(&value, array + sizeof value * index, sizeof value);
  return value;
}

void modules(CUdeviceptr out) {
  CUmodule module;
  CUfunction fill, missing;
  CUdeviceptr offset;
  size_t bytes;
  int value;
  SHOW(cuModuleLoad(&module, "no such file"));
  SHOW(cuModuleLoadData(&module, ".version 8.0\n.target sm_75\n.address_size 64\nnonsense"));
  SHOW(cuModuleLoadData(&module, ptx_of(std::string(kFunction) + kKernel, "-rdc=false").c_str()));
  SHOW(cuModuleGetFunction(&missing, module, "other"));
  SHOW(cuModuleGetFunction(&fill, module, "fill"));
  VALUE((cuModuleGetGlobal(&offset, &bytes, module, "offset"), bytes));
  VALUE((cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_PTX_VERSION, fill), value));
  SHOW(cuMemsetD32(offset, 1000, 1));
  struct {
    char step;
    CUdeviceptr out;
  } packed{3, out};
  bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 2000, 1, 1, 0, nullptr, nullptr, extra));
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));
  VALUE(element(out, 31));
  int grid;
  VALUE((cuOccupancyMaxPotentialBlockSize(&grid, &value, fill, nullptr, 0, 0), grid * 10000 + value));
  SHOW(cuModuleUnload(module));
}

void linked_library(CUdeviceptr out) {
  CUlinkState linker;
  CUlibrary library;
  CUkernel kernel;
  void* cubin;
  size_t bytes;
  SHOW(cuLinkCreate(0, nullptr, nullptr, &linker));
  for (const char* source : {kKernel, kFunction}) {
    std::string ptx = ptx_of(source, "-rdc=true");
    SHOW(cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data(), ptx.size(), "part", 0, nullptr, nullptr));
  }
  SHOW(cuLinkComplete(linker, &cubin, &bytes));
  SHOW(cuLibraryLoadData(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "fill"));
  char step = 5;
  void* arguments[] = {&step, &out};
  const CUlaunchConfig config{1, 1, 1, 32, 1, 1};
  SHOW(cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr));
  VALUE(element(out, 31));
  SHOW(cuLinkDestroy(linker));

  int corner[2] = {};
  CUDA_MEMCPY2D copy{.srcXInBytes = 4,
                     .srcY = 1,
                     .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = out,
                     .srcPitch = 32,
                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = corner,
                     .dstPitch = 4,
                     .WidthInBytes = 4,
                     .Height = 2};
  VALUE((cuMemcpy2D(&copy), corner[0] * 1000 + corner[1]));
}

void virtual_memory() {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory;
  CUdeviceptr start;
  size_t page;
  int file;
  VALUE((cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM), page));
  SHOW(cuMemAddressReserve(&start, 4 * page, 0, 0, 0));
  SHOW(cuMemCreate(&memory, 100, &properties, 0));
  SHOW(cuMemCreate(&memory, page, &properties, 0));
  SHOW(cuMemMap(start + page, page, 0, memory, 0));
  SHOW(cuMemMap(start + page, page, 0, memory, 0));
  SHOW(cuMemMap(start + 2 * page, page, 0, memory, 0));
  SHOW(cuMemExportToShareableHandle(&file, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  SHOW(cuMemRelease(memory));
  SHOW(cuMemSetAccess(start + page, 2 * page, &access, 1));
  VALUE((cuMemsetD32(start + page, 77, 8), element(start + 2 * page, 7)));
  SHOW(cuMemUnmap(start + page, page));
  SHOW(cuMemsetD32(start + page, 78, 8));
  SHOW(
      cuMemImportFromShareableHandle(&memory, reinterpret_cast<void*>(file), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  cuMemMap(start, page, 0, memory, 0);
  VALUE((cuMemSetAccess(start, page, &access, 1), element(start, 7)));
  for (const CUdeviceptr mapped : {start, start + 2 * page}) cuMemUnmap(mapped, page);
  SHOW(cuMemAddressFree(start, 4 * page));
}

// This program runs again as the child, and reads the handle from its standard input.
void share_with_child(const std::string& program) {
  CUdeviceptr shared, again;
  CUipcMemHandle handle;
  cuMemAlloc(&shared, 64);
  cuMemsetD32(shared, 5, 16);
  cuCtxSynchronize();
  SHOW(cuIpcGetMemHandle(&handle, shared));
  SHOW(cuIpcOpenMemHandle(&again, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  std::fflush(stdout);
  std::FILE* child = popen((program + " child").c_str(), "w");
  std::fwrite(&handle, sizeof handle, 1, child);
  VALUE(pclose(child));
  VALUE(element(shared, 0));
  SHOW(cuIpcCloseMemHandle(shared));
}

int run_as_child() {
  CUcontext context;
  CUdeviceptr shared;
  CUipcMemHandle handle;
  cuInit(0);
  cuCtxCreate(&context, nullptr, 0, 0);
  if (std::fread(&handle, sizeof handle, 1, stdin) != 1) return 1;
  SHOW(cuIpcOpenMemHandle(&shared, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  cuMemsetD32(shared, element(shared, 15) + 1, 1);
  cuCtxSynchronize();
  SHOW(cuIpcCloseMemHandle(shared));
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) return run_as_child();
  CUcontext context, current;
  CUdeviceptr out, start;
  size_t bytes;
  void* function;
  CUdevice device;
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 1));
  SHOW(cuCtxGetDevice(&device));
  SHOW(cuCtxCreate(&context, nullptr, 0, 0));
  VALUE((cuCtxPopCurrent(&current), current == context));
  VALUE((cuCtxGetCurrent(&current), current == nullptr));
  SHOW(cuCtxPushCurrent(context));
  SHOW(cuMemAlloc(&out, 0));
  SHOW(cuMemAlloc(&out, 128));
  VALUE((cuMemGetAddressRange(&start, &bytes, out + 9), (start == out) * bytes));
  SHOW(cuGetProcAddress("cuMemFree", &function, 12000, 0, nullptr));
  modules(out);
  linked_library(out);
  virtual_memory();
  share_with_child(arguments[0]);
  SHOW(reinterpret_cast<decltype(&cuMemFree)>(function)(out));
  SHOW(cuMemFree(out));
  SHOW(cuMemAddressReserve(&start, size_t{64} << 30, 0, 0, 0));
  SHOW(cuCtxDestroy(context));
  SHOW(cuMemAddressFree(start, size_t{64} << 30));
}
