// Trials of the GEMMs: plain, mixed-input, sparse, blockwise-scaled, grouped and planar complex.
#pragma once

#include "trial.h"

namespace checker {

using cutlass::gemm::GemmCoord;

inline GemmCoord gemm_size(Problem const &problem) {
  return {problem.get("m", 1), problem.get("n", 1), problem.get("k", 1)};
}

inline void refuse_split(Trial const &trial) {
  if (trial.problem.get("split_k_slices", 1) > 1) throw declined("it does not split K");
}

template <class Description> Types gemm_types(Description const &gemm) {
  return {gemm.A.element, gemm.B.element, gemm.C.element, gemm.D.element, gemm.element_epilogue};
}

// The operands of one product, on the GPU, with A and B also on the host.
struct Operands {
  template <class Description>
  Operands(Trial &trial, Description const &gemm, Matrix left, Matrix right)
      : a(std::move(left)), b(std::move(right)), A(trial.upload(gemm.A, a)), B(trial.upload(gemm.B, b)),
        D(trial.allocate(gemm.D, a[0].rows, b[0].columns)),
        c(trial.source(gemm.C.element, D.layout)) {  // CuTe's operations give C and D the same strides
    trial.flops += 2.0 * a.size() * b.size() * a[0].rows * b[0].rows * b[0].columns;
  }

  template <class Description>
  Operands(Trial &trial, Description const &gemm, GemmCoord size)
      : Operands(trial, gemm, trial.thin(gemm.A.element, size.m(), size.k()),
                 trial.dense(gemm.B.element, size.k(), size.n())) {}

  // Some kernels want a C even if beta is 0, and D serves.
  void *C() const { return c.data ? c.data : D.buffer.data(); }

  template <class Arguments> Arguments pointers() const {
    Arguments arguments{};
    arguments.A = A.buffer.data();
    arguments.B = B.buffer.data();
    arguments.C = C();
    arguments.D = D.buffer.data();
    return arguments;
  }

  template <class Struct> Struct with_sizes(Struct result) const {
    result.problem_size = GemmCoord(a[0].rows, b[0].columns, b[0].rows);
    result.lda = A.layout.stride;
    result.ldb = B.layout.stride;
    result.ldc = result.ldd = D.layout.stride;
    return result;
  }

  Matrix a, b;
  Tensor A, B, D;
  Trial::Source c;
};

template <class Description> void apply_transforms(Description const &gemm, Matrix &a, Matrix &b) {
  if (gemm.transform_A == ComplexTransform::kConjugate) conjugate(a);
  if (gemm.transform_B == ComplexTransform::kConjugate) conjugate(b);
}

inline void expect_product(Trial &trial, Operands const &x) {
  if (trial.is_checked) trial.expect(x.D, trial.combined(product(x.a, x.b), x.c));
}

// The bits that differ between a row of A and a column of B: those set in either, less twice those set in both.
inline Matrix xor_count(Matrix const &a, Matrix const &b) {
  Matrix sum = product(a, b);
  std::vector<float> in_a(a[0].rows), in_b(b[0].columns);
  for (int64_t k = 0; k < b[0].rows; ++k) {
    for (size_t row = 0; row < in_a.size(); ++row) in_a[row] += a[0][row][k];
    for (size_t column = 0; column < in_b.size(); ++column) in_b[column] += b[0][k][column];
  }
  update(sum, [&](float both, int64_t row, int64_t column, size_t) { return in_a[row] + in_b[column] - 2 * both; });
  return sum;
}

inline void universal_gemm(Trial &trial, GemmDescription const &gemm) {
  trial.choose_inputs(gemm_types(gemm));
  Operands x(trial, gemm, gemm_size(trial.problem));
  auto configuration = x.with_sizes(GemmUniversalConfiguration{});
  auto arguments = x.with_sizes(x.pointers<GemmUniversalArguments>());
  int slices = trial.problem.get("split_k_slices", 1);
  if (!trial.is_named("cutlass3x")) configuration.batch_count = slices;
  else if (trial.is_named("stream_k")) SET_IF_PRESENT(arguments, split_k_slices, slices);
  else refuse_split(trial);
  trial.prepare(&configuration, arguments);
  apply_transforms(gemm, x.a, x.b);
  if (gemm.tile_description.math_instruction.math_operation != MathOperationID::kXorPopc) expect_product(trial, x);
  else if (trial.is_checked) trial.expect(x.D, trial.combined(xor_count(x.a, x.b), x.c));
}

#ifdef HAS_generate_dequantized_AB
// Hopper's kernels that widen the narrower operand. Each of its rows may have a scale, and then an offset.
inline void mixed_input_gemm(Trial &trial, GemmDescription const &gemm) {
  refuse_split(trial);
  if (Format::of(gemm.A.element).bits > Format::of(gemm.B.element).bits) throw unknown("kernels that widen B");
  bool uses_table = Format::of(gemm.B.element).bits == 8, has_scale = uses_table || trial.is_named("_scl");
  bool has_offset = trial.is_named("_sclzr");
  trial.choose_inputs(gemm_types(gemm), 1 + has_scale + has_offset);
  auto [m, n, k] = std::tuple(trial.problem.get("m", 1), trial.problem.get("n", 1), trial.problem.get("k", 1));
  // An offset leaves no zeros in A, so B is the thin one.
  Operands x(trial, gemm, trial.dense(gemm.A.element, m, k), transposed(trial.thin(gemm.B.element, n, k)));
  Matrix scale = zeros(1, m, 1), offset = has_offset ? trial.dense(gemm.B.element, m, 1) : scale;
  update(scale, [&](float, int64_t row, int64_t, size_t) { return 1 + has_scale * (random_number(0, row) % 2); });

  auto configuration = x.with_sizes(GemmUniversalConfiguration{});
  auto arguments = x.with_sizes(x.pointers<GemmUniversalArguments>());
  Layout column = matrix_layout(LayoutTypeID::kColumnMajor, m, 1);
  arguments.Scale = trial.upload(gemm.B.element, column, scale).buffer.data();
  arguments.Zero = trial.upload(gemm.B.element, column, offset).buffer.data();
  arguments.packed_Scale = trial.scratch(8 * size_t(m));
  // The operation can recode A for its kernel. It would do so at each launch, so a timing goes without.
  if (trial.is_checked && (uses_table || trial.is_named("_shfl"))) {
    require_multiple(m, 16);
    require_multiple(k, 64);
    arguments.generate_dequantized_AB = true;
    arguments.dequantized_AB = trial.scratch(2 * size_t(m) * k);
    arguments.encoded_AB = trial.scratch(x.A.buffer.size);
    SET_IF_PRESENT(arguments, dequantized_AB_ready, &trial.hold(false));
  }
  trial.prepare(&configuration, arguments);
  if (!trial.is_checked) return;
  update(x.a, [&](float value, int64_t row, int64_t, size_t) { return value * scale[0][row][0] + offset[0][row][0]; });
  trial.expect(x.D, trial.combined(transposed(product(transposed(x.b), transposed(x.a))), x.c));
}
#endif

// The older sparse kernels take half of A, and metadata that says where in A those elements are.
inline void sparse_gemm(Trial &trial, GemmDescription const &gemm) {
  refuse_split(trial);
  trial.choose_inputs(gemm_types(gemm));
  GemmCoord size = gemm_size(trial.problem);
  int bits = Format::of(gemm.A.element).bits;
  int chunk = bits == 32 ? 2 : bits == 4 ? 8 : 4;  // the elements that 4 bits of metadata cover
  int per_word = 256 / bits / chunk, word_bytes = per_word / 2, band = 64 / word_bytes;
  require_multiple(size.m(), band);
  require_multiple(size.k(), 2 * per_word * chunk);
  Operands x(trial, gemm, trial.thin(gemm.A.element, size.m(), size.k() / 2),
             trial.dense(gemm.B.element, size.k(), size.n()));

  Matrix whole = zeros(1, size.m(), size.k());
  Layout words = matrix_layout(gemm.E.layout, size.m(), size.k() / chunk / per_word);
  std::vector<uint8_t> metadata(words.rows * words.columns * word_bytes);
  in_parallel(size.m(), [&](int64_t row) {
    for (int64_t index = 0; index < size.k() / chunk; ++index) {
      // Two of a chunk's four quarters are kept. A 32-bit element fills two of them.
      constexpr int kChoices[] = {0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
      int choice = kChoices[random_number(0, row * size.k() + index) % (bits == 32 ? 2 : 6)];
      for (int i = 0; i < chunk / 2; ++i) {
        int quarter = 4 * i < chunk ? choice % 4 : choice / 4;
        whole[0][row][index * chunk + quarter * chunk / 4 + i % ((chunk + 3) / 4)] = x.a[0][row][index * chunk / 2 + i];
      }
      // The words are placed as by CUTLASS's reorder_meta.
      int64_t place = row / band * band + row % 8 * (band / 8) + row % band / 8, word = index / per_word;
      int64_t start = words.index(place / 2 * 2 + word % 2, word / 2 * 2 + place % 2) * word_bytes;
      metadata[start + index % per_word / 2] |= choice << index % 2 * 4;
    }
  });
  auto configuration = x.with_sizes(SparseGemmConfiguration{});
  configuration.lde = words.stride;
  auto arguments = x.pointers<SparseGemmArguments>();
  arguments.E = trial.upload(metadata);
  trial.prepare(&configuration, arguments);
  x.a = std::move(whole);
  expect_product(trial, x);
}

#ifdef HAS_initialize_with_profiler_workspace
// CuTe's sparse operations zero half of the A that they are given, and compress it themselves.
inline void self_compressing_gemm(Trial &trial, GemmDescription const &gemm) {
  refuse_split(trial);
  trial.choose_inputs(gemm_types(gemm));
  Operands x(trial, gemm, gemm_size(trial.problem));
  auto configuration = x.with_sizes(GemmUniversalConfiguration{});
  auto *a = static_cast<uint8_t *>(x.A.buffer.data());
  trial.prepare(&configuration, x.with_sizes(x.pointers<GemmUniversalArguments>()), [&](void *host, void *device) {
    return trial.operation.initialize_with_profiler_workspace(&configuration, host, device, &a, 1);
  });
  if (trial.is_checked) x.a = x.A.load();
  expect_product(trial, x);
}
#endif

// Give each block of A and of B a scale. Return where those of A and of B are on the GPU.
template <class Scales> std::pair<void *, void *> scale_blocks(Trial &trial, Scales const &scales, Operands &x) {
  auto scale = [&](Matrix &matrix, TensorDescription const &tensor, int height, int width) {
    Matrix factors =
        trial.without_zeros(tensor.element, (matrix[0].rows - 1) / height + 1, (matrix[0].columns - 1) / width + 1);
    update(matrix, [&](float value, int64_t row, int64_t column, size_t) {
      return value * factors[0][row / height][column / width];
    });
    return trial.upload(tensor, factors).buffer.data();
  };
  return {scale(x.a, scales.SFA, scales.SFMVecSize, scales.SFKVecSize),
          scale(x.b, scales.SFB, scales.SFKVecSize, scales.SFNVecSize)};
}

// Scales are no larger than inputs: just 1 and -1 if the result has 8 bits.
inline int weight_of_scales(NumericTypeID result) { return Format::of(result).bits > 8 ? 4 : 1; }

#ifdef HAS_BlockwiseGemmDescription
inline void blockwise_gemm(Trial &trial, BlockwiseGemmDescription const &gemm) {
  refuse_split(trial);
  trial.choose_inputs(gemm_types(gemm), weight_of_scales(gemm.D.element));
  Operands x(trial, gemm, gemm_size(trial.problem));
  auto configuration = x.with_sizes(GemmUniversalConfiguration{});
  auto arguments = x.with_sizes(x.pointers<BlockwiseGemmArguments>());
  std::tie(arguments.SFA, arguments.SFB) = scale_blocks(trial, gemm, x);
  trial.prepare(&configuration, arguments);
  expect_product(trial, x);
}
#endif

// The problem's rows are shared out among up to three groups. `scale` may give a group its scales.
template <class Arguments = GemmGroupedArguments>
void grouped_gemm(Trial &trial, GemmDescription const &gemm,
                  std::function<std::pair<void *, void *>(Operands &)> scale = {}) {
  refuse_split(trial);
  trial.choose_inputs(gemm_types(gemm), scale ? weight_of_scales(gemm.D.element) : 1);
  GemmCoord size = gemm_size(trial.problem);
  int half = size.m() / 64 * 32, sixth = size.m() / 192 * 32;
  std::vector<GemmCoord> sizes;
  std::vector<void *> a, b, c, d, a_scales, b_scales;
  std::vector<int64_t> lda, ldb, ldd;
  for (int rows : {half, sixth, size.m() - half - sixth}) {
    if (!rows) continue;
    Operands x(trial, gemm, sizes.emplace_back(rows, size.n(), size.k()));
    if (!trial.is_named("cutlass3x")) {  // the older kernels' can_implement does not look at the groups
      require_multiple(x.A.layout.stride, gemm.A.alignment);
      require_multiple(x.B.layout.stride, gemm.B.alignment);
      require_multiple(x.D.layout.stride, gemm.D.alignment);
    }
    a.push_back(x.A.buffer.data()), b.push_back(x.B.buffer.data()), c.push_back(x.C()), d.push_back(x.D.buffer.data());
    lda.push_back(x.A.layout.stride), ldb.push_back(x.B.layout.stride), ldd.push_back(x.D.layout.stride);
    if (scale) std::tie(a_scales.emplace_back(), b_scales.emplace_back()) = scale(x);
    apply_transforms(gemm, x.a, x.b);
    expect_product(trial, x);
  }
  GemmGroupedConfiguration configuration{};
  Arguments arguments{};
  configuration.problem_count = sizes.size();
  SET_IF_PRESENT(arguments, problem_count, sizes.size());
  arguments.problem_sizes = trial.upload(sizes);
  arguments.ptr_A = trial.upload(a), arguments.ptr_B = trial.upload(b);
  arguments.ptr_C = trial.upload(c), arguments.ptr_D = trial.upload(d);
  arguments.lda = trial.upload(lda), arguments.ldb = trial.upload(ldb),
  arguments.ldc = arguments.ldd = trial.upload(ldd);
  SET_IF_PRESENT(arguments, SFA, trial.upload(a_scales));
  SET_IF_PRESENT(arguments, SFB, trial.upload(b_scales));
#ifdef HAS_GroupedGemmDescription
  auto &shapes = trial.hold(std::vector<cute::Shape<int, int, int>>());
  for (GemmCoord one : sizes) shapes.emplace_back(one.m(), one.n(), one.k());
  configuration.lda = lda.data(), configuration.ldb = ldb.data(), configuration.ldc = ldd.data();
  configuration.problem_sizes_3x_host = arguments.problem_sizes_3x_host = shapes.data();
  arguments.problem_sizes_3x = trial.upload(shapes);
#else
  require(cudaDeviceGetAttribute(&configuration.threadblock_count, cudaDevAttrMultiProcessorCount, 0));
#endif
  trial.prepare(&configuration, arguments);
}

// The real and imaginary parts are separate tensors. `address` turns each one's pointer into what the operation takes.
template <class Configuration, class Arguments, class Address>
void planar_gemm(Trial &trial, GemmDescription const &gemm, Address address) {
  refuse_split(trial);
  trial.choose_inputs(gemm_types(gemm), 2);
  GemmCoord size = gemm_size(trial.problem);
  Operands real(trial, gemm, size), imaginary(trial, gemm, size);
  trial.flops *= 2;
  Configuration configuration{};
  configuration.problem_size = size;
  configuration.lda_real = configuration.lda_imag = real.A.layout.stride;
  configuration.ldb_real = configuration.ldb_imag = real.B.layout.stride;
  configuration.ldc_real = configuration.ldc_imag = configuration.ldd_real = configuration.ldd_imag =
      real.D.layout.stride;
  Arguments arguments{};
  arguments.A_real = address(real.A.buffer.data()), arguments.A_imag = address(imaginary.A.buffer.data());
  arguments.B_real = address(real.B.buffer.data()), arguments.B_imag = address(imaginary.B.buffer.data());
  arguments.C_real = address(real.C()), arguments.C_imag = address(imaginary.C());
  arguments.D_real = address(real.D.buffer.data()), arguments.D_imag = address(imaginary.D.buffer.data());
  SET_IF_PRESENT(arguments, M, trial.upload(std::vector{size.m()}));
  SET_IF_PRESENT(arguments, N, trial.upload(std::vector{size.n()}));
  SET_IF_PRESENT(arguments, K, trial.upload(std::vector{size.k()}));
  trial.prepare(&configuration, arguments);
  if (!trial.is_checked) return;
  real.a.push_back(std::move(imaginary.a[0])), real.b.push_back(std::move(imaginary.b[0]));
  apply_transforms(gemm, real.a, real.b);
  Matrix sum = product(real.a, real.b);
  trial.expect(real.D, trial.combined({sum[0]}, real.c));
  trial.expect(imaginary.D, trial.combined({sum[1]}, imaginary.c));
}

inline void gemm_of_any_kind(Trial &trial, GemmDescription const &gemm) {
  switch (gemm.gemm_kind) {
  case GemmKind::kUniversal:
#ifdef HAS_initialize_with_profiler_workspace
    if (trial.is_named("spgemm")) return self_compressing_gemm(trial, gemm);
#endif
#ifdef HAS_generate_dequantized_AB
    if (trial.is_named("cutlass3x_sm90") && Format::of(gemm.A.element).bits != Format::of(gemm.B.element).bits)
      return mixed_input_gemm(trial, gemm);
#endif
    return universal_gemm(trial, gemm);
  case GemmKind::kSparse:
    return sparse_gemm(trial, gemm);
  case GemmKind::kGrouped:
    return grouped_gemm(trial, gemm);
  case GemmKind::kPlanarComplex:
    return planar_gemm<GemmPlanarComplexConfiguration, GemmPlanarComplexArguments>(trial, gemm,
                                                                                   [](void *data) { return data; });
  case GemmKind::kPlanarComplexArray:
    return planar_gemm<GemmPlanarComplexArrayConfiguration, GemmPlanarComplexArrayArguments>(
        trial, gemm, [&](void *data) { return trial.upload(std::vector{data}); });
  default:
    throw unknown("this kind of GEMM");
  }
}

#ifdef HAS_GroupedGemmDescription
inline void grouped_of_any_kind(Trial &trial, GroupedGemmDescription const &grouped) {
  if (!grouped.block_scales) return grouped_gemm(trial, grouped.gemm);
#ifdef HAS_GroupedGemmBlockwiseArguments
  if (grouped.block_scales->kind == OperationKind::kBlockwiseGemm)
    return grouped_gemm<GroupedGemmBlockwiseArguments>(
        trial, grouped.gemm, [&](Operands &x) { return scale_blocks(trial, *grouped.block_scales, x); });
#endif
  throw unknown("block-scaled GEMMs");
}
#endif

}  // namespace checker
