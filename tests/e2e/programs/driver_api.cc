// Compiles kernels with NVRTC and runs them through the driver API. A real card's output is in ../recorded.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include <cstdio>
#include <string>
#include <thread>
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
  cudaGetLastError();
  SHOW(cuModuleLoad(&module, "no such file"));
  char log[400];
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  SHOW(cuModuleLoadDataEx(&module, ".version 8.0\n.target sm_75\n.address_size 64\nnonsense", 2, options, values));
  VALUE(log[0] && values[1] && reinterpret_cast<size_t>(values[1]) < sizeof log);
  SHOW(cuModuleLoadData(&module, ptx_of(std::string(kFunction) + kKernel, "-rdc=false").c_str()));
  SHOW(cuModuleGetFunction(&missing, module, "other"));
  VALUE(cudaGetLastError());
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
  unsigned long long rights;
  VALUE((cuMemGetAccess(&rights, &properties.location, start + page), rights));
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

void arrays() {
  const CUDA_ARRAY_DESCRIPTOR shape{4, 3, CU_AD_FORMAT_SIGNED_INT16, 1}, line{8, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  CUDA_ARRAY3D_DESCRIPTOR stored;
  CUarray image, first, second;
  char text[] = "abcdefghijklmnopqrstuvwx";
  size_t texels;
  cuArrayCreate(&image, &shape);
  VALUE((cuArray3DGetDescriptor(&stored, image), stored.Height * 100 + stored.Format * 10 + stored.NumChannels));
  VALUE((cuDeviceGetTexture1DLinearMaxWidth(&texels, CU_AD_FORMAT_FLOAT, 2, 0), texels));
  CUDA_MEMCPY3D_BATCH_OP copy{.extent = {4, 3, 1}, .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
  copy.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {reinterpret_cast<CUdeviceptr>(text)}}};
  copy.dst = {CU_MEMCPY_OPERAND_TYPE_ARRAY, {.array = {image}}};
  SHOW(cuMemcpy3DBatchAsync(1, &copy, 0, nullptr));
  CUstream stream;
  cuStreamCreate(&stream, 0);
  SHOW(cuMemcpy3DBatchAsync(1, &copy, 0, stream));
  copy = {copy.dst, copy.src, {2, 2, 1}, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  copy.src.op.array.offset = {1, 1, 0};
  copy.dst.op.ptr.rowLength = 3;
  SHOW(cuMemcpy3DBatchAsync(1, &copy, 0, stream));
  cuCtxSynchronize();
  for (CUarray* array : {&first, &second}) cuArrayCreate(array, &line);
  SHOW(cuMemcpyHtoAAsync(first, 0, "01234567", 8, nullptr));
  SHOW(cuMemcpyAtoA(second, 1, first, 4, 3));
  SHOW(cuMemcpyAtoHAsync(text + 20, second, 2, 2, nullptr));
  cuCtxSynchronize();
  std::puts(text);

  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY, {.array = {image}}};
  CUDA_TEXTURE_DESC sampling{.flags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES};
  CUtexObject texture;
  SHOW(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  VALUE((resource = {}, cuTexObjectGetResourceDesc(&resource, texture), resource.res.array.hArray == image));
  VALUE((sampling = {}, cuTexObjectGetTextureDesc(&sampling, texture), sampling.flags));
}

void pools() {
  CUmemLocation card{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemPoolProps limited{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = card, .maxSize = 64 << 20};
  CUmemoryPool pool, found;
  CUdeviceptr memory;
  int value;
  cuMemPoolCreate(&pool, &limited);
  SHOW(cuMemSetMemPool(&card, CU_MEM_ALLOCATION_TYPE_PINNED, pool));
  SHOW(cuMemAllocAsync(&memory, 100 << 20, nullptr));
  SHOW(cuMemAllocAsync(&memory, 100, nullptr));
  VALUE((cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, memory), found == pool));
  SHOW(cuMemGetDefaultMemPool(&pool, &card, CU_MEM_ALLOCATION_TYPE_MANAGED));
  SHOW(cuMemAllocFromPoolAsync(&memory, 100, pool, nullptr));
  VALUE((cuCtxSynchronize(), cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory), value));
  SHOW(cuMemFreeAsync(memory, nullptr));

  cuMemAllocManaged(&memory, 1 << 20, CU_MEM_ATTACH_GLOBAL);
  CUdeviceptr starts[] = {memory, memory + (1 << 16)};
  CUmemLocation places[] = {card, {CU_MEM_LOCATION_TYPE_HOST, 0}};
  size_t sizes[] = {4096, 4096}, firsts[] = {0, 1};
  SHOW(cuMemDiscardBatchAsync(starts, sizes, 2, 0, nullptr));
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 2, places, firsts, 2, 0, nullptr));
  for (const CUdeviceptr start : starts)
    VALUE((cuMemRangeGetAttribute(&value, 4, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, start, 4096), value));
}

void graphs(CUcontext context, CUdeviceptr out) {
  CUgraph graph;
  CUgraphExec executable;
  CUgraphNode write, copy;
  CUstreamBatchMemOpParams operation{.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, out, {44}}};
  const CUDA_BATCH_MEM_OP_NODE_PARAMS batch{context, 1, &operation};
  CUgraphNodeParams given{CU_GRAPH_NODE_TYPE_MEMCPY};
  given.memcpy = {.copyCtx = context,
                  .copyParams = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .srcDevice = out,
                                 .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .dstDevice = out + 4,
                                 .WidthInBytes = 4,
                                 .Height = 1,
                                 .Depth = 1}};
  cuGraphCreate(&graph, 0);
  SHOW(cuGraphAddBatchMemOpNode(&write, graph, nullptr, 0, &batch));
  SHOW(cuGraphAddNode(&copy, graph, &write, nullptr, 1, &given));
  cuGraphInstantiate(&executable, graph, 0);
  VALUE((cuGraphLaunch(executable, nullptr), element(out, 1)));
  operation.writeValue.value = 45;
  given.memcpy.copyParams.dstDevice = out + 8;
  SHOW(cuGraphExecBatchMemOpNodeSetParams(executable, write, &batch));
  SHOW(cuGraphExecNodeSetParams(executable, copy, &given));
  VALUE((cuGraphLaunch(executable, nullptr), element(out, 2)));

  // Another thread's default stream is its own, so its work does not spoil the capture.
  cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  cuMemsetD32Async(out, 1, 1, nullptr);
  std::thread([&] { VALUE((cuCtxSetCurrent(context), element(out, 0))); }).join();
  SHOW(cuStreamEndCapture(nullptr, &graph));

  CUstream idle;
  cuStreamCreate(&idle, CU_STREAM_NON_BLOCKING);
  for (const CUstreamCaptureMode mode : {CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_GLOBAL}) {
    cuStreamBeginCapture(nullptr, mode);
    SHOW(cuStreamQuery(idle));
    SHOW(cuStreamSynchronize(idle));
    SHOW(cuStreamEndCapture(nullptr, &graph));
  }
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
  arrays();
  pools();
  graphs(context, out);
  share_with_child(arguments[0]);
  SHOW(reinterpret_cast<decltype(&cuMemFree)>(function)(out));
  SHOW(cuMemFree(out));
  SHOW(cuMemAddressReserve(&start, size_t{64} << 30, 0, 0, 0));
  SHOW(cuCtxDestroy(context));
  SHOW(cuMemAddressFree(start, size_t{64} << 30));
}
