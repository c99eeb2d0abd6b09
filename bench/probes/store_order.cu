// Which lane wins when several store to one address? Each line is the space, the width, the lanes that store, the
// number of addresses, and the winner at each.
#include <cstdio>
#include <cstring>

template <class T>
__global__ void race(T* out, bool in_shared, unsigned lanes, unsigned addresses) {
  __shared__ T tile[32];
  const unsigned lane = threadIdx.x;
  T mine;
  memset(&mine, 0, sizeof mine);
  memcpy(&mine, &lane, 1);
  memset(&tile[lane], 0xff, sizeof mine);
  memset(&out[lane], 0xff, sizeof mine);
  __syncwarp();
  if (in_shared) {
    if (lanes >> lane & 1) tile[lane % addresses] = mine;
    __syncwarp();
    out[lane] = tile[lane];
  } else if (lanes >> lane & 1) {
    out[lane % addresses] = mine;
  }
}

template <class T>
void probe() {
  T* out;
  cudaMallocManaged(&out, 32 * sizeof(T));
  for (const bool in_shared : {false, true}) {
    for (const unsigned lanes : {0xffffffffU, 0x0000fffeU, 0x00ffff00U, 0xaaaaaaaaU, 0x93c5a1e4U}) {
      for (const unsigned addresses : {1, 2, 3, 8}) {
        race<<<1, 32>>>(out, in_shared, lanes, addresses);
        cudaDeviceSynchronize();
        printf("%s %zu %08x %u:", in_shared ? "shared" : "global", sizeof(T), lanes, addresses);
        for (unsigned i = 0; i < addresses; ++i) printf(" %d", *reinterpret_cast<signed char*>(out + i));
        printf("\n");
      }
    }
  }
  cudaFree(out);
}

int main() {
  probe<unsigned char>();
  probe<unsigned short>();
  probe<unsigned>();
  probe<uint2>();
  probe<uint4>();
}
