// What can be checked without a GPU: a negative size is refused, and an empty product succeeds.
#include "gemm/gemm.h"

int main() {
  const bool refused = gemm_sgemm(-1, 1, 1, 1, nullptr, nullptr, 0, nullptr) != 0;
  const bool empty = gemm_sgemm(0, 1, 1, 1, nullptr, nullptr, 0, nullptr) == 0;
  return refused && empty ? 0 : 1;
}
