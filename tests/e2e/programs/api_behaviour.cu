// Prints what the runtime API returns for right and wrong calls. A real card's output is in ../recorded.
// With an argument, a kernel raises that kind of fault instead.
#include <cooperative_groups.h>

#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define SHOW(call) std::printf("%s: %s\n", #call, cudaGetErrorName(call))
#define VALUE(expression) std::printf("%s = %lld\n", #expression, static_cast<long long>(expression))
#define LAUNCH(...) \
  (cudaGetLastError(), __VA_ARGS__, std::printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())))

__device__ int counter = 5;
__device__ int* counter_pointer = &counter;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int shared_total = 7;

__global__ void add(int* value, int amount) { atomicAdd(value, amount); }
__global__ void times(int* value, int factor) { *value *= factor; }
__global__ void __launch_bounds__(64) bounded() {}
__global__ void with_shared(int* out) {
  __shared__ int fixed[256];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x] = threadIdx.x;
  __syncthreads();
  *out = fixed[1] + dynamic[2];
}
__global__ void use_variables(const int** constant) {
  shared_total += *counter_pointer + table[counter - 4];
  *constant = &table[2];
}
__global__ void read_through(const int* const* pointer, int* out) { *out = **pointer; }
__global__ void sum_after_grid_sync(int* values) {
  values[1 + blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) atomicAdd(values, values[gridDim.x - blockIdx.x] * blockIdx.x);
}
__global__ void print_formats(const char* null) {
  const int count = printf("%d %5u %-4x| %lld %c %s %.3s %8.2f %e %g %% %*d %hd %zu %p\n", -1, 2U, 255, -(1LL << 40),
                           'c', "text", "truncated", 3.14159F, 1e10, 0.5, 4, 7, short{-3}, sizeof(int), null);
  printf("%d %s\n", count, null);
}
__global__ void use_heap(int* out, size_t too_much) {
  int* block = static_cast<int*>(malloc(64 * sizeof(int)));
  for (int i = 0; i < 64; ++i) block[i] = i;
  atomicAdd(out, block[*const_cast<volatile int*>(out + 1) + threadIdx.x] + (malloc(too_much) == nullptr));
  free(block);
}
__global__ void count_to_multiple_of_5(int* count, cudaGraphConditionalHandle again) {
  cudaGraphSetConditional(again, ++*count % 5);
}
__global__ void fault(char kind, char* memory) {
  if (kind == 'w') *reinterpret_cast<int*>(16) = 1;
  if (kind == 'm') *reinterpret_cast<int*>(memory + 1) = 1;
  if (kind == 't') __trap();
  assert(kind != 'a' || threadIdx.x != 1);
}

int fetch(const int* pointer) {
  int value = -1;
  cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDefault);
  return value;
}

int type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type * 100 + (attributes.devicePointer == pointer) * 10 + (attributes.hostPointer == pointer);
}

void devices() {
  int value = 0;
  size_t size = 0;
  cudaDeviceProp p;
  SHOW(cudaSetDevice(1));
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetDeviceProperties(&p, 1));
  SHOW(cudaGetDeviceProperties(&p, 0));
  std::printf("%d.%d %d %zu %d %d %d %zu %zu %d %d\n", p.major, p.minor, p.multiProcessorCount, p.sharedMemPerBlock,
              p.maxGridSize[2], p.maxSurfaceCubemapLayered[1], p.l2CacheSize, p.sharedMemPerBlockOptin,
              p.reservedSharedMemPerBlock, p.memoryPoolsSupported, p.unifiedFunctionPointers);
  SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  for (const cudaLimit limit :
       {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitMaxL2FetchGranularity}) {
    VALUE((cudaDeviceGetLimit(&size, limit), size));
  }
  SHOW(cudaDeviceGetLimit(&size, cudaLimit(99)));
  VALUE((cudaDeviceGetStreamPriorityRange(nullptr, &value), value));
  for (const int code :
       {0,   1,   2,   3,   4,   9,   12,  13,  17,  20,  21,  26,  27,  35,  52,  98,  100, 101, 200,
        201, 209, 215, 217, 218, 301, 304, 400, 401, 500, 600, 700, 701, 702, 710, 712, 713, 714, 715,
        716, 717, 718, 719, 720, 800, 801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 999, 1234}) {
    std::printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
  }
}

void allocation() {
  char *device, *other, *pinned, *managed, *mapped;
  alignas(4096) static char host[8192];
  size_t pitch;
  unsigned flags;
  SHOW(cudaMalloc(&device, 0));
  VALUE(device == nullptr);
  SHOW(cudaMalloc(&device, size_t{1} << 50));
  SHOW(cudaMalloc(static_cast<void**>(nullptr), 4));
  SHOW(cudaMalloc(&device, 100));
  SHOW(cudaMalloc(&other, 100));
  VALUE(other - device);
  SHOW(cudaFree(other + 1));
  SHOW(cudaFree(other));
  SHOW(cudaFree(other));
  SHOW(cudaFree(host));
  SHOW(cudaFree(nullptr));
  VALUE((cudaMallocPitch(&other, &pitch, 513, 3), pitch));
  SHOW(cudaMallocManaged(&managed, 0));
  SHOW(cudaMallocManaged(&managed, 64, 9));
  SHOW(cudaMallocManaged(&managed, 64));
  SHOW(cudaHostAlloc(&pinned, 64, 99));
  SHOW(cudaHostAlloc(&pinned, 64, cudaHostAllocPortable));
  VALUE((cudaHostGetFlags(&flags, pinned), flags));
  VALUE((cudaHostGetDevicePointer(&mapped, pinned, 0), mapped == pinned));
  SHOW(cudaHostGetDevicePointer(&mapped, host, 0));
  VALUE(type_of(host));
  VALUE(type_of(device + 5));
  VALUE(type_of(pinned));
  VALUE(type_of(managed));
  SHOW(cudaHostUnregister(host));
  SHOW(cudaHostRegister(host, sizeof host, 0));
  SHOW(cudaHostRegister(host + 4096, 64, 0));
  VALUE(type_of(host));
  add<<<1, 3>>>(reinterpret_cast<int*>(host), 2);
  VALUE((cudaDeviceSynchronize(), host[0]));
  SHOW(cudaHostUnregister(host));
  SHOW(cudaMemPrefetchAsync(managed, 64, {cudaMemLocationTypeDevice, 0}, 0));
  SHOW(cudaMemPrefetchAsync(device, 64, {cudaMemLocationTypeDevice, 0}, 0));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(managed));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(pinned));
}

void copies() {
  char *device, host[1024] = "abcdefghijklmnopqrstuvwxyz", back[1024] = {};
  cudaMalloc(&device, 100);
  SHOW(cudaMemcpy(device, host, 100, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 101, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(back, device + 90, 20, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(back, device, 10, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 10, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 10, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(device + 50, device, 10, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(back, device, 10, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(device, host, 10, cudaMemcpyKind(9)));
  SHOW(cudaMemcpy(nullptr, host, 10, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, nullptr, 10, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 101));
  SHOW(cudaMemset(back, 0, 10));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemcpy2D(device, 4, host, 8, 5, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(device, 4, 0, 5, 2));
  SHOW(cudaMemset2D(device + 1, 4, '.', 2, 3));
  SHOW(cudaMemcpy2D(back, 3, device, 4, 3, 4, cudaMemcpyDeviceToHost));
  std::puts(back);

  cudaPitchedPtr volume;
  SHOW(cudaMalloc3D(&volume, {4, 3, 3}));
  SHOW(cudaMemset3D(volume, '-', {4, 3, 3}));
  cudaMemcpy3DParms in{.srcPos = {1, 0, 0},
                       .srcPtr = {host, 4, 4, 2},
                       .dstPos = {1, 1, 1},
                       .dstPtr = volume,
                       .extent = {2, 2, 2},
                       .kind = cudaMemcpyDefault};
  cudaMemcpy3DParms out{
      .srcPtr = volume, .dstPtr = {back, 4, 4, 3}, .extent = {4, 3, 3}, .kind = cudaMemcpyDeviceToHost};
  SHOW(cudaMemcpy3D(&in));
  SHOW(cudaMemcpy3D(&out));
  std::puts(back);
}

void variables(int* out) {
  int value = 6, *address;
  const int** pointer;
  size_t size;
  SHOW(cudaMemcpyToSymbol(counter, &value, sizeof value));
  SHOW(cudaMemcpyToSymbol(table, &value, sizeof value, 8));
  SHOW(cudaMemcpyToSymbol(table, &value, sizeof value, 16));
  SHOW(cudaMemcpyToSymbol(value, &value, sizeof value));
  SHOW(cudaMemcpyToSymbol(counter, &value, sizeof value, 0, cudaMemcpyDeviceToHost));
  VALUE((cudaGetSymbolSize(&size, table), size));
  VALUE((cudaGetSymbolAddress(reinterpret_cast<void**>(&address), counter), fetch(address)));
  SHOW(cudaFree(address));
  shared_total += 100;
  cudaMalloc(&pointer, sizeof *pointer);
  use_variables<<<1, 1>>>(pointer);
  read_through<<<1, 1>>>(pointer, out);
  VALUE(fetch(out));
  VALUE(shared_total);
  VALUE((cudaMemcpyFromSymbol(&value, shared_total, sizeof value), value));
}

void launches(int* out) {
  LAUNCH(add<<<0, 1>>>(out, 1));
  LAUNCH(add<<<1, 1025>>>(out, 1));
  LAUNCH(add<<<1, dim3(1, 1, 65)>>>(out, 1));
  LAUNCH(add<<<dim3(1, 65536), 1>>>(out, 1));
  LAUNCH(bounded<<<1, 65>>>());
  LAUNCH(with_shared<<<1, 4, 48128>>>(out));
  LAUNCH(with_shared<<<1, 4, 48129>>>(out));
  int blocks = -1;
  size_t bytes = 0;
  VALUE((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, with_shared, 128, 60000), blocks));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 231425));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  LAUNCH(with_shared<<<1, 4, 100000>>>(out));
  VALUE(fetch(out));
  VALUE((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, with_shared, 128, 60000), blocks));
  VALUE((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0), blocks));
  VALUE((cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, with_shared, 4, 128), bytes));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
  VALUE((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, with_shared, 128, 10000), blocks));
  for (const void* kernel : {reinterpret_cast<const void*>(with_shared), reinterpret_cast<const void*>(bounded)}) {
    cudaFuncAttributes a;
    cudaFuncGetAttributes(&a, kernel);
    std::printf("%zu %zu %zu %d %d %d %d %d\n", a.sharedSizeBytes, a.constSizeBytes, a.localSizeBytes,
                a.maxThreadsPerBlock, a.ptxVersion, a.binaryVersion, a.maxDynamicSharedSizeBytes,
                a.preferredShmemCarveout);
  }
  SHOW(cudaLaunchKernel(reinterpret_cast<const void*>(type_of), 1, 1, nullptr, 0, nullptr));
  SHOW(cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr));

  void* arguments[] = {&out};
  cudaMemset(out, 0, sizeof(int));
  SHOW(cudaLaunchCooperativeKernel(sum_after_grid_sync, 100000, 64, arguments));
  SHOW(cudaLaunchCooperativeKernel(sum_after_grid_sync, 200, 64, arguments));
  VALUE(fetch(out));

  print_formats<<<1, 1>>>(nullptr);
  std::puts("the host prints first");
  cudaMemset(out, 0, 2 * sizeof(int));
  use_heap<<<4, 32>>>(out, 1 << 30);
  VALUE(fetch(out));
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 26));
}

void streams(int* out) {
  cudaStream_t stream;
  cudaEvent_t start, end, untimed;
  float milliseconds = -1;
  int priority;
  SHOW(cudaStreamCreateWithFlags(&stream, 9));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  VALUE((cudaStreamGetPriority(stream, &priority), priority));
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  cudaEventRecord(start, stream);
  cudaMemsetAsync(out, 0, sizeof(int), stream);
  int calls = 0;
  cudaLaunchHostFunc(stream, [](void* count) { *static_cast<int*>(count) += 1; }, &calls);
  cudaStreamAddCallback(
      stream, [](cudaStream_t, cudaError_t, void* count) { *static_cast<int*>(count) *= 10; }, &calls, 0);
  cudaEventRecord(untimed, stream);
  cudaEventRecord(end, stream);
  SHOW(cudaEventSynchronize(end));
  VALUE(calls);
  SHOW(cudaEventElapsedTime(&milliseconds, start, untimed));
  VALUE((cudaEventElapsedTime(&milliseconds, start, end), milliseconds > 0));
  SHOW(cudaStreamDestroy(nullptr));

  std::vector<std::thread> threads;
  for (int i = 1; i <= 4; ++i) {
    threads.emplace_back([=] {
      for (int repeat = 0; repeat < 10; ++repeat) add<<<2, 32, 0, cudaStreamPerThread>>>(out, i);
      cudaStreamSynchronize(cudaStreamPerThread);
    });
  }
  for (std::thread& thread : threads) thread.join();
  VALUE(fetch(out));

  cudaMemPool_t pool;
  char* pooled;
  unsigned long long used;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  SHOW(cudaMallocAsync(&pooled, 1024, stream));
  VALUE((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), used));
  SHOW(cudaFreeAsync(pooled, stream));
  cudaStreamSynchronize(stream);
  VALUE((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), used));
  VALUE((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &used), used));
  SHOW(cudaMemPoolDestroy(pool));
}

void captures(int* out) {
  cudaStream_t main, side;
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCaptureStatus status;
  size_t count;
  int* scratch;
  cudaStreamCreate(&main);
  cudaStreamCreate(&side);
  cudaEventCreate(&fork);
  cudaEventCreate(&join);
  cudaMemset(out, 0, sizeof(int));
  const auto begin = [&] { return cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal); };
  const auto branch = [&] { return cudaEventRecord(fork, main), cudaStreamWaitEvent(side, fork); };
  SHOW(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW(begin());
  cudaMallocAsync(&scratch, sizeof(int), main);
  cudaMemcpyAsync(scratch, out, sizeof(int), cudaMemcpyDeviceToDevice, main);
  branch();
  add<<<1, 1, 0, main>>>(scratch, 1);
  add<<<1, 1, 0, side>>>(scratch, 2);
  VALUE((cudaStreamIsCapturing(side, &status), status));
  cudaEventRecord(join, side);
  cudaStreamWaitEvent(main, join);
  times<<<1, 1, 0, main>>>(scratch, 10);
  cudaMemcpyAsync(out, scratch, sizeof(int), cudaMemcpyDeviceToDevice, main);
  cudaFreeAsync(scratch, main);
  SHOW(cudaStreamEndCapture(main, &graph));
  VALUE(fetch(out));
  VALUE((cudaGraphGetNodes(graph, nullptr, &count), count));
  VALUE((cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count), count));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, main);
  VALUE(fetch(out));
  SHOW(cudaEventQuery(join));

  SHOW((begin(), begin()));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW((begin(), cudaStreamSynchronize(main)));
  VALUE((cudaStreamIsCapturing(main, &status), status));
  SHOW(cudaMemsetAsync(out, 0, 4, main));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW((begin(), cudaMalloc(&scratch, 4)));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW((begin(), cudaMemcpy(&count, out, 4, cudaMemcpyDeviceToHost)));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW((begin(), cudaDeviceSynchronize()));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW((begin(), branch(), cudaMemsetAsync(out, 0, 4, side)));
  SHOW(cudaStreamEndCapture(main, &graph));
}

void graphs(int* out) {
  cudaGraph_t graph, parent, clone;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, product, sum, copy, call, child, found;
  cudaGraphNodeType type;
  cudaGraphExecUpdateResultInfo update;
  static int result, seen;
  int amount = 3;
  void* arguments[] = {&out, &amount};
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(times), 1, 1, 0, arguments}, stored;
  const cudaMemsetParams ones{out, 0, 1, 4, 1, 1};
  const cudaHostNodeParams note{[](void*) { seen = result; }, nullptr};
  const auto run = [&] { return cudaGraphLaunch(executable, nullptr), cudaDeviceSynchronize(), seen; };
  cudaGraphCreate(&graph, 0);
  SHOW(cudaGraphAddKernelNode(&product, graph, nullptr, 0, &kernel));
  SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones));
  kernel.func = reinterpret_cast<void*>(add);
  SHOW(cudaGraphAddKernelNode(&sum, graph, &fill, 1, &kernel));
  SHOW(cudaGraphAddDependencies(graph, &sum, &product, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &sum, &product, nullptr, 1));
  SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, &product, 1, &result, out, sizeof result, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphAddHostNode(&call, graph, &copy, 1, &note));
  amount = 100;
  VALUE((cudaGraphKernelNodeGetParams(sum, &stored), *static_cast<int*>(stored.kernelParams[1])));
  SHOW(cudaGraphKernelNodeGetParams(fill, &stored));
  VALUE((cudaGraphNodeGetType(call, &type), type));
  SHOW(cudaGraphInstantiate(&executable, graph));
  VALUE(run());
  SHOW(cudaGraphExecKernelNodeSetParams(executable, sum, &kernel));
  VALUE(run());
  SHOW(cudaGraphNodeSetEnabled(executable, product, 0));
  VALUE(run());
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphNodeFindInClone(&found, sum, clone));
  amount = 20;
  SHOW(cudaGraphKernelNodeSetParams(found, &kernel));
  SHOW(cudaGraphExecUpdate(executable, clone, &update));
  VALUE(run());
  SHOW(cudaGraphDestroyNode(found));
  SHOW(cudaGraphExecUpdate(executable, clone, &update));
  VALUE(update.result);
  cudaGraphCreate(&parent, 0);
  SHOW(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  SHOW(cudaGraphInstantiate(&executable, parent));
  VALUE(run());
  SHOW(cudaGraphAddDependencies(graph, &call, &fill, nullptr, 1));
  SHOW(cudaGraphInstantiate(&executable, graph));
}

void conditional_loop(int* out) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t node;
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphCreate(&graph, 0);
  SHOW(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  void* arguments[] = {&out, &loop.conditional.handle};
  const cudaKernelNodeParams body{reinterpret_cast<void*>(count_to_multiple_of_5), 1, 1, 0, arguments};
  SHOW(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body));
  SHOW(cudaGraphInstantiate(&executable, graph));
  cudaMemset(out, 0, sizeof(int));
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(executable, nullptr);
  VALUE(fetch(out));
}

int range_attribute(cudaMemRangeAttribute attribute, const char* start, size_t bytes) {
  int value = 99;
  cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, bytes);
  return value;
}

void advice(int* out) {
  constexpr size_t kPart = 1 << 16;
  const cudaMemLocation card{cudaMemLocationTypeDevice, 0}, host{cudaMemLocationTypeHost, 0};
  char* parts;
  int users[3];
  cudaMallocManaged(&parts, 3 * kPart);
  SHOW(cudaMemAdvise(parts + 1, kPart, cudaMemAdviseSetReadMostly, card));
  SHOW(cudaMemAdvise(parts, 2 * kPart, cudaMemAdviseSetPreferredLocation, card));
  SHOW(cudaMemAdvise(parts + kPart, kPart, cudaMemAdviseSetPreferredLocation, host));
  SHOW(cudaMemAdvise(parts, kPart, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 1}));
  for (const cudaMemLocation user : {card, host}) cudaMemAdvise(parts, kPart, cudaMemAdviseSetAccessedBy, user);
  cudaMemPrefetchAsync(parts, kPart, card, 0);
  cudaMemPrefetchAsync(parts + kPart, kPart, host, 0);
  for (const int attribute : {1, 2, 4, 5, 7}) {
    const auto of = [&](size_t first, size_t count) {
      return range_attribute(cudaMemRangeAttribute(attribute), parts + first * kPart, count * kPart);
    };
    std::printf("range attribute %d: %d %d %d %d\n", attribute, of(0, 1), of(1, 1), of(2, 1), of(0, 2));
  }
  SHOW(cudaMemRangeGetAttribute(users, sizeof users, cudaMemRangeAttributeAccessedBy, parts, kPart));
  std::printf("accessed by %d %d %d\n", users[0], users[1], users[2]);
  SHOW(cudaMemRangeGetAttribute(users, sizeof users, cudaMemRangeAttributeReadMostly, parts, kPart));
  SHOW(cudaMemRangeGetAttribute(users, sizeof(int), cudaMemRangeAttributeReadMostly, out, 4));
}

void pool_reserves() {
  cudaMemPool_t pool;
  cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, 0}};
  const auto mebibytes = [&](cudaMemPoolAttr attribute) {
    size_t bytes = 0;
    cudaStreamSynchronize(nullptr);
    cudaMemPoolGetAttribute(pool, attribute, &bytes);
    return bytes >> 20;
  };
  int* memory;
  cudaMemPoolCreate(&pool, &properties);
  for (size_t threshold : {size_t{0}, size_t{1} << 20, ~size_t{0}}) {
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    cudaMallocFromPoolAsync(&memory, 40 << 20, pool, nullptr);
    VALUE(mebibytes(cudaMemPoolAttrReservedMemCurrent));
    cudaFreeAsync(memory, nullptr);
    VALUE(mebibytes(cudaMemPoolAttrReservedMemCurrent));
  }
  VALUE((cudaMemPoolTrimTo(pool, 1 << 20), mebibytes(cudaMemPoolAttrReservedMemCurrent)));
  VALUE((cudaMemPoolTrimTo(pool, 0), mebibytes(cudaMemPoolAttrReservedMemCurrent)));
  VALUE(mebibytes(cudaMemPoolAttrReservedMemHigh));

  properties.location.type = cudaMemLocationTypeHostNuma;
  SHOW(cudaMemPoolCreate(&pool, &properties));
  SHOW(cudaMallocFromPoolAsync(&memory, sizeof(int), pool, nullptr));
  VALUE((cudaStreamSynchronize(nullptr), *memory = 6, fetch(memory)));
  SHOW(cudaFreeAsync(memory, nullptr));
}

void graph_resources() {
  // The card calls a destructor from another thread, a little later.
  static std::atomic<int> destroyed;
  const auto destroyed_soon = [] {
    return std::this_thread::sleep_for(std::chrono::milliseconds(50)), destroyed.load();
  };
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t allocation, release;
  cudaUserObject_t object;
  cudaMemAllocNodeParams wanted{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}}, nullptr, 0, 1 << 20};
  size_t bytes = 0;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted);
  cudaGraphAddMemFreeNode(&release, graph, &allocation, 1, wanted.dptr);
  SHOW(cudaUserObjectCreate(&object, nullptr, [](void*) { ++destroyed; }, 2, cudaUserObjectNoDestructorSync));
  SHOW(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  SHOW(cudaUserObjectRelease(object));
  SHOW(cudaGraphDebugDotPrint(graph, "graph.dot", 0));
  SHOW(cudaGraphDebugDotPrint(graph, "no such folder/graph.dot", 0));
  cudaGraphInstantiate(&executable, graph);
  VALUE((cudaGraphDestroy(graph), destroyed_soon()));
  cudaGraphLaunch(executable, nullptr);
  cudaDeviceSynchronize();
  VALUE((cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes), bytes > 0));
  VALUE((cudaGraphExecDestroy(executable), destroyed_soon()));
  cudaDeviceGraphMemTrim(0);
  VALUE((cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &bytes), bytes > 0));
}

void graph_misuse(int* out) {
  cudaStream_t stream;
  cudaGraph_t graph, other;
  cudaGraphExec_t executable, second;
  int* memory;
  size_t count;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&memory, 64, stream);
  cudaMemsetAsync(out, 0, 0, stream);
  SHOW(cudaFreeAsync(out, stream));
  SHOW(cudaStreamEndCapture(stream, &graph));
  VALUE((cudaGraphGetNodes(graph, nullptr, &count), count));
  SHOW(cudaGraphClone(&other, graph));
  for (cudaGraphExec_t* instance : {&executable, &second}) SHOW(cudaGraphInstantiate(instance, graph));
  for (int i = 0; i < 2; ++i) SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaFreeAsync(memory, stream));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaStreamEndCapture(stream, &other));
}

void odd_settings() {
  cudaEvent_t event;
  size_t bytes;
  SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  cudaEventCreate(&event);
  SHOW(cudaEventRecordWithFlags(event, nullptr, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(nullptr, event, 7));
  SHOW(cudaSetDeviceFlags(0xff00));
  for (const cudaLimit limit : {cudaLimitStackSize, cudaLimitMallocHeapSize})
    VALUE((cudaDeviceSetLimit(limit, 1001), cudaDeviceGetLimit(&bytes, limit), bytes));
}

void after_a_fault(char kind, int* out) {
  int count;
  fault<<<1, 2>>>(kind, reinterpret_cast<char*>(out));
  SHOW(cudaGetLastError());
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&out, 4));
  SHOW(cudaGetDeviceCount(&count));
  LAUNCH(add<<<1, 1>>>(out, 1));
  SHOW(cudaDeviceReset());
}

int main(int count, char** arguments) {
  int* out;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaMalloc(&out, 1024 * sizeof(int));
  if (count > 1) return after_a_fault(arguments[1][0], out), 0;
  devices();
  allocation();
  copies();
  variables(out);
  launches(out);
  streams(out);
  captures(out);
  graphs(out);
  conditional_loop(out);
  advice(out);
  pool_reserves();
  graph_resources();
  graph_misuse(out);
  SHOW(cudaDeviceReset());
  VALUE((cudaMemcpyFromSymbol(&count, counter, sizeof count), count));
  odd_settings();
}
