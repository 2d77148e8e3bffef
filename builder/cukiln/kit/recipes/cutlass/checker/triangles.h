// Trials of the operations on triangular and symmetric matrices. The triangle that a kernel must not read holds other
// numbers, and the one that it must not write is watched.
#pragma once

#include "gemm.h"

namespace checker {

inline bool is_inside(cutlass::FillMode fill, int64_t row, int64_t column) {
  return fill == cutlass::FillMode::kLower ? row >= column : row <= column;
}

inline void make_diagonal_real(Matrix &matrix) {
  update(matrix,
         [](float value, int64_t row, int64_t column, size_t part) { return part && row == column ? 0 : value; });
}

// One triangle of A A^T, or of A B^T + B A^T. In the Hermitian kernels each transpose is conjugated.
inline void rank_k(Trial &trial, RankKDescription const &rank) {
  refuse_split(trial);
  trial.choose_inputs({rank.A.element, rank.B.element, rank.C.element, rank.C.element, rank.element_epilogue},
                      rank.num_ranks);
  int n = trial.problem.get("n", 1), k = trial.problem.get("k", 1);
  bool is_hermitian = rank.blas_mode == cutlass::BlasMode::kHermitian;
  Matrix a = trial.thin(rank.A.element, n, k), b = rank.num_ranks == 2 ? trial.dense(rank.B.element, n, k) : a;
  Tensor A = trial.upload(rank.A, a), B = rank.num_ranks == 2 ? trial.upload(rank.B, b) : A,
         D = trial.allocate(rank.C, n, n);
  Trial::Source c = trial.source(rank.C.element, D.layout);
  trial.flops = double(rank.num_ranks) * a.size() * a.size() * n * (n + 1) * k;
  RankKConfiguration configuration{{n, n, k}, A.layout.stride, B.layout.stride, D.layout.stride, D.layout.stride, 1};
  trial.prepare(&configuration,
                RankKArguments{A.buffer.data(), B.buffer.data(), c.data ? c.data : D.buffer.data(), D.buffer.data()});
  if (!trial.is_checked) return;

  if (rank.transform_A == ComplexTransform::kConjugate) conjugate(a), conjugate(b);
  if (is_hermitian) conjugate(b);
  Matrix sum = product(a, transposed(b));
  if (rank.num_ranks == 2) {
    Matrix mirror = transposed(sum);
    if (is_hermitian) conjugate(mirror);
    update(sum,
           [&](float value, int64_t row, int64_t column, size_t part) { return value + mirror[part][row][column]; });
  }
  Matrix result = trial.combined(std::move(sum), c), before = D.load();
  if (is_hermitian) make_diagonal_real(result);
  update(result, [&](float value, int64_t row, int64_t column, size_t part) {
    return is_inside(rank.fill_mode, row, column) ? value : before[part][row][column];
  });
  trial.expect(D, std::move(result));
}

// A square A times a thin B, from the left or from the right.
struct SidedProduct {
  SidedProduct(Trial &trial, cutlass::SideMode side, TensorDescription const &square, TensorDescription const &general)
      : is_left(side == cutlass::SideMode::kLeft), m(trial.problem.get("m", 1)), n(trial.problem.get("n", 1)),
        k(is_left ? m : n), a(trial.dense(square.element, k, k)),
        b(is_left ? transposed(trial.thin(general.element, n, m)) : trial.thin(general.element, m, n)) {
    trial.flops = 2.0 * a.size() * b.size() * m * n * k;
  }

  Matrix sum() const { return is_left ? transposed(product(transposed(b), transposed(a))) : product(b, a); }

  bool is_left;
  int m, n, k;
  Matrix a, b;
};

inline void trmm(Trial &trial, TrmmDescription const &trmm) {
  refuse_split(trial);
  trial.choose_inputs({trmm.A.element, trmm.B.element, NumericTypeID::kVoid, trmm.D.element, trmm.element_epilogue});
  SidedProduct x(trial, trmm.side_mode, trmm.A, trmm.B);
  trial.flops /= 2;
  Tensor A = trial.upload(trmm.A, x.a), B = trial.upload(trmm.B, x.b), D = trial.allocate(trmm.D, x.m, x.n);
  TrmmConfiguration configuration{{x.m, x.n, x.k}, A.layout.stride, B.layout.stride, D.layout.stride, 1};
  trial.prepare(&configuration, TrmmArguments{A.buffer.data(), B.buffer.data(), D.buffer.data()});
  if (!trial.is_checked) return;

  update(x.a, [&](float value, int64_t row, int64_t column, size_t part) -> float {
    if (row == column && trmm.diag_type == cutlass::DiagType::kUnit) return !part;
    return is_inside(trmm.fill_mode, row, column) ? value : 0;
  });
  if (trmm.transform_A == ComplexTransform::kConjugate) conjugate(x.a);
  trial.expect(D, trial.combined(x.sum(), {}));
}

inline void symm(Trial &trial, SymmDescription const &symm) {
  refuse_split(trial);
  trial.choose_inputs({symm.A.element, symm.B.element, symm.C.element, symm.C.element, symm.element_epilogue});
  SidedProduct x(trial, symm.side_mode, symm.A, symm.B);
  bool is_hermitian = symm.blas_mode == cutlass::BlasMode::kHermitian;
  if (is_hermitian) make_diagonal_real(x.a);
  Tensor A = trial.upload(symm.A, x.a), B = trial.upload(symm.B, x.b), D = trial.allocate(symm.C, x.m, x.n);
  Trial::Source c = trial.source(symm.C.element, D.layout);
  SymmConfiguration configuration{{x.m, x.n, x.k}, A.layout.stride, B.layout.stride,
                                  D.layout.stride, D.layout.stride, 1};
  trial.prepare(&configuration,
                SymmArguments{A.buffer.data(), B.buffer.data(), c.data ? c.data : D.buffer.data(), D.buffer.data()});
  if (!trial.is_checked) return;

  Matrix mirror = transposed(x.a);
  if (is_hermitian) conjugate(mirror);
  update(x.a, [&](float value, int64_t row, int64_t column, size_t part) {
    return is_inside(symm.fill_mode, row, column) ? value : mirror[part][row][column];
  });
  trial.expect(D, trial.combined(x.sum(), c));
}

}  // namespace checker
