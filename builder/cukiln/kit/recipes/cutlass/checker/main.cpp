// cutlass_checker [--iterations=N] [--SIZE=VALUE]... [KERNEL]...
//
// Checks each of libcutlass's named kernels on one problem, or with --iterations times it. Prints a line for each, with
// tabs between its name, verdict, floating-point operations, milliseconds per launch and the verdict's reason.
// A failed kernel spoils the CUDA context, so it ends the run.

#include <cutlass/library/manifest.h>
#include <malloc.h>

#include <cstdio>
#include <deque>

#include "convolutions.h"
#include "triangles.h"

namespace checker {

template <class Description> Description const &as(OperationDescription const &description) {
  return static_cast<Description const &>(description);
}

char const *name_of(OperationDescription const &description) {
#ifdef HAS_GroupedGemmDescription
  // The older grouped GEMMs call themselves "unknown".
  if (description.kind == OperationKind::kGroupedGemm) return as<GroupedGemmDescription>(description).gemm.name;
#endif
  return description.name;
}

void set_up(Trial &trial) {
  OperationDescription const &description = trial.operation.description();
  int major, minor;
  require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  require(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
  if (10 * major + minor > description.tile_description.maximum_compute_capability)
    throw declined("it is made for older GPUs");
  switch (description.kind) {
  case OperationKind::kGemm:
  case OperationKind::kSparseGemm:
    return gemm_of_any_kind(trial, as<GemmDescription>(description));
#ifdef HAS_GroupedGemmDescription
  case OperationKind::kGroupedGemm:
    return grouped_of_any_kind(trial, as<GroupedGemmDescription>(description));
#endif
#ifdef HAS_BlockwiseGemmDescription
  case OperationKind::kBlockwiseGemm:
    return blockwise_gemm(trial, as<BlockwiseGemmDescription>(description));
#endif
  case OperationKind::kRankK:
  case OperationKind::kRank2K:
    return rank_k(trial, as<RankKDescription>(description));
  case OperationKind::kTrmm:
    return trmm(trial, as<TrmmDescription>(description));
  case OperationKind::kSymm:
    return symm(trial, as<SymmDescription>(description));
  case OperationKind::kConv2d:
  case OperationKind::kConv3d:
    return convolution(trial, as<ConvDescription>(description));
  default:
    throw unknown("this kind of operation");
  }
}

// Milliseconds per launch. Copies of the trial take turns, so that a launch does not find its operands in the L2 cache.
float time_launches(std::deque<Trial> &copies, int iterations) {
  constexpr int kWarmUp = 10;
  Trial &first = copies.front();
  int cache;
  require(cudaDeviceGetAttribute(&cache, cudaDevAttrL2CacheSize, 0));
  while (copies.size() * first.bytes < 3.0 * cache && int(copies.size()) < kWarmUp + iterations)
    set_up(copies.emplace_back(first.operation, first.name, first.problem, false));
  cudaEvent_t start, end;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&end));
  for (int launch = 0; launch < kWarmUp + iterations; ++launch) {
    if (launch == kWarmUp) require(cudaEventRecord(start));
    copies[launch % copies.size()].launch();
  }
  require(cudaEventRecord(end));
  first.finish(kWarmUp + iterations);
  float milliseconds;
  require(cudaEventElapsedTime(&milliseconds, start, end));
  return milliseconds / iterations;
}

void try_kernel(Operation *operation, std::string const &name, Problem const &problem) {
  int iterations = problem.get("iterations", 0);
  std::deque<Trial> trials;
  Verdict verdict{iterations ? "timed" : "passed"};
  float milliseconds = 0;
  try {
    if (!operation) throw Verdict{"failed", "the library does not register it"};
    Trial &trial = trials.emplace_back(*operation, name, problem, !iterations);
    cudaGetLastError();  // an operation would take an earlier query's error for its own
    set_up(trial);
    if (iterations) {
      milliseconds = time_launches(trials, iterations);
    } else {
      trial.launch();
      trial.finish(1);
      trial.verify();
    }
  } catch (Verdict const &other) {
    verdict = other;
  } catch (std::bad_alloc const &) {
    verdict = {"too large"};
  }
  double flops = trials.empty() ? 0 : trials[0].flops;
  std::printf("%s\t%s\t%.0f\t%g\t%s\n", name.c_str(), verdict.word.c_str(), flops, milliseconds,
              verdict.reason.c_str());
  std::fflush(stdout);
  if (verdict.word == "failed") _exit(1);  // to free memory would wait for a kernel that hangs
}

}  // namespace checker

int main(int argc, char **argv) {
  using namespace checker;
  Problem problem;
  std::vector<std::string> kernels;
  for (int i = 1; i < argc; ++i) {
    char name[32], rest;
    int value;
    if (argv[i][0] != '-') {
      kernels.push_back(argv[i]);
    } else if (std::sscanf(argv[i], "--%31[a-z_]=%9d%c", name, &value, &rest) == 2 &&
               value >= (std::strncmp(name, "pad_", 4) && std::strcmp(name, "beta"))) {
      problem.sizes[name] = value;
    } else {
      std::fputs("usage: cutlass_checker [--iterations=N] [--SIZE=VALUE]... [KERNEL]...\n", stderr);
      return 2;
    }
  }
  if (cudaError_t error = cudaFree(nullptr)) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 3;
  }
  // Freed memory is kept for the next kernel's matrices, because page faults would cost more than the arithmetic.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);

  Manifest manifest;
  initialize_all(manifest);
  std::map<std::string, Operation *> operations;
  for (auto const &operation : manifest) operations[name_of(operation->description())] = operation.get();
  for (std::string const &name : kernels) try_kernel(operations[name], name, problem);
}
