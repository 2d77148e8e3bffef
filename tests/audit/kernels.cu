// Each kernel's name says what the audit must make of it: live_ everywhere, dead_ everywhere, or below80_ dead before sm_80.
#include <cassert>
#include <cstdio>

__device__ int counter;

__device__ inline void multiply(int *c, int a, int b) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%4}, {%5}, {%0,%1,%2,%3};"
               : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]) : "r"(a), "r"(b));
#endif
}

template <class Fallback> __device__ void product(int *p, int n, Fallback fallback) {
  int c[4] = {};
  for (int i = 0; i < n; ++i) {
    multiply(c, p[i], p[i + n]);
#if __CUDA_ARCH__ < 800
    fallback(c, p[i]);
#endif
  }
  p[threadIdx.x] = c[0] + c[1] + c[2] + c[3];
}

__device__ __noinline__ void give_up() { printf("no code for this GPU\n"); __trap(); }

extern "C" {
__global__ void live_empty() {}
__global__ void live_no_op(float *) {}
__global__ void live_tiny(int *p) { *p = 1; }
__global__ void live_global(int) { atomicAdd(&counter, 1); }
__global__ void live_hello() { printf("hello\n"); }
__global__ void live_print(int n) { printf("%d\n", n); }
__global__ void live_print_if(int n) { if (n) printf("set\n"); }
__global__ void live_asserting(int *p, int n) { assert(n > 0); p[threadIdx.x] = n; }
__global__ void live_only_assert(int *p) { assert(p[0] > 0); }
__global__ void live_assert_shape(int *) { assert(blockDim.x == 32); }
__global__ void live_guard(int *p, int n) { if (n < 0) __trap(); p[threadIdx.x] = n; }
__global__ void live_guard_in_loop(int *p, int n, int bad) { for (int i = 0; i < n; ++i) { if (bad) __brkpt(); p[i] += i; } }
__global__ void live_persistent(volatile int *p) { for (;;) { if (p[0] < 0) __trap(); p[1] = p[2]; } }
__global__ void live_pointer(void (*f)(int), int n) { assert(n); f(n); }
__global__ void live_fallback(int *p, int n) { product(p, n, [](int *c, int a) { assert(a); c[0] += a * a; }); }
__global__ void live_wide_store(long *p, long n) {
#if __CUDA_ARCH__ >= 1000
  asm volatile("st.global.v4.b64 [%0], {%1, %1, %1, %1};" :: "l"(p), "l"(n));
#else
  *p = n;
#endif
}
__global__ void live_resources(float *p, int n) {
  __shared__ float tile[100];
  tile[threadIdx.x] = p[1];
  __syncthreads();
  float local[50];
  for (int i = 0; i < 50; ++i) local[i] = p[i] * tile[i];
  switch (n) {
    case 0: p[0] = local[(int)p[3]]; break;
    case 1: p[1] = p[0] / p[2]; break;
    case 2: atomicAdd(p, 1); break;
    default: __trap();
  }
}

__global__ void dead_trap(int *) { __trap(); }
__global__ void dead_assert(int *) { assert(false); }
__global__ void dead_message(int *) { if (threadIdx.x == 0) printf("wrong target\n"); }
__global__ void dead_callee(int *p) { give_up(); *p = 1; }
__global__ void dead_after_bounds(int *p, int n) { if (threadIdx.x >= n) return; __brkpt(); p[threadIdx.x] = 1; }

__global__ void below80_empty(int *p) {
#if __CUDA_ARCH__ >= 800
  *p = 1;
#endif
}
__global__ void below80_loop(int *p, int n) { product(p, n, [](int *, int) { printf("not implemented\n"); __brkpt(); }); }
__global__ void below80_trap(int *p, int n) { product(p, n, [](int *, int) { __trap(); }); }
}

// CUTLASS's launcher and naming, around an operation that loses its instruction silently.
struct cutlass_tensorop_below80_silent;
struct cutlass_simt_live_plain;
struct cutlass_simt_dead_empty;
struct cutlass_tensorop_live_emulated;
namespace cutlass {
template <class> __global__ void Kernel2(int *p, int n) {}
template __global__ void Kernel2<cutlass_simt_dead_empty>(int *, int);
template <> __global__ void Kernel2<cutlass_simt_live_plain>(int *p, int n) { p[0] = p[1] * n; }
template <> __global__ void Kernel2<cutlass_tensorop_below80_silent>(int *p, int n) { product(p, n, [](int *, int) {}); }
#ifdef WITH_VOLTA_SHAPE  // from sm_80, ptxas computes this shape without tensor cores
template <> __global__ void Kernel2<cutlass_tensorop_live_emulated>(int *p, int n) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {%0,%1,%2,%3}, {%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
               : "+r"(p[0]), "+r"(p[1]), "+r"(p[2]), "+r"(p[3]) : "r"(n));
}
#endif
}
