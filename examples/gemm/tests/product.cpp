// What needs a GPU: a product whose sides are no multiple of the tile equals the one computed here.
// It allocates through the driver, so that it builds with g++ alone.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "gemm/gemm.h"

template <typename... Arguments>
static void driver(const char *name, Arguments... arguments) {
  static void *library = dlopen("libcuda.so.1", RTLD_NOW);
  auto function = reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
  if (int error = function ? function(arguments...) : -1) {
    std::printf("%s failed with error %d\n", name, error);
    std::exit(1);
  }
}

static float *on_gpu(const std::vector<float> &values) {
  float *copy;
  driver("cuMemAlloc_v2", &copy, values.size() * sizeof(float));
  driver("cuMemcpyHtoD_v2", copy, values.data(), values.size() * sizeof(float));
  return copy;
}

int main() {
  const int m = 37, n = 29, k = 53;
  std::vector<float> a(m * k), b(k * n), c(m * n);
  for (int i = 0; i < m * k; ++i) a[i] = i % 7 - 3;  // small integers, so that every sum is exact
  for (int i = 0; i < k * n; ++i) b[i] = i % 5 - 2;

  void *context;
  driver("cuInit", 0);
  driver("cuDevicePrimaryCtxRetain", &context, 0);
  driver("cuCtxSetCurrent", context);
  float *product = on_gpu(c);
  if (int error = gemm_sgemm(m, n, k, 1, on_gpu(a), on_gpu(b), 0, product)) {
    std::printf("gemm_sgemm failed with error %d\n", error);
    return 1;
  }
  driver("cuMemcpyDtoH_v2", c.data(), product, c.size() * sizeof(float));

  for (int i = 0; i < m * n; ++i) {
    float expected = 0;
    for (int j = 0; j < k; ++j) expected += a[i / n * k + j] * b[j * n + i % n];
    if (c[i] != expected) {
      std::printf("element %d is %g, and should be %g\n", i, c[i], expected);
      return 1;
    }
  }
}
