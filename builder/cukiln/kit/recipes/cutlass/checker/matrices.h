// Matrices of small whole numbers on the host, and exact arithmetic on them.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <new>
#include <thread>
#include <vector>

namespace checker {

// Call `work` for each number below `count`, on several threads.
inline void in_parallel(int64_t count, std::function<void(int64_t)> const &work) {
  int64_t parts = std::clamp<int64_t>(std::thread::hardware_concurrency(), 1, 16);
  std::vector<std::thread> threads;
  for (int64_t part = 0; part < std::min(parts, count); ++part)
    threads.emplace_back([&, part, parts = std::min(parts, count)] {
      for (int64_t index = count * part / parts; index < count * (part + 1) / parts; ++index) work(index);
    });
  for (auto &thread : threads) thread.join();
}

// A real matrix. A float holds whole numbers exactly up to 2^24.
struct Plane {
  Plane(int64_t rows, int64_t columns) : rows(rows), columns(columns) {
    // A check holds up to 16 planes at once.
    if (16.0 * sizeof(float) * rows * columns > double(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE))
      throw std::bad_alloc();
    values.resize(rows * columns);
  }

  float *operator[](int64_t row) { return values.data() + row * columns; }
  float const *operator[](int64_t row) const { return values.data() + row * columns; }

  // Call `visit(row, column)` for each element, in blocks, so that a transposed access stays in the cache.
  template <class Visit> void each(Visit visit) const {
    constexpr int64_t kBlock = 32;
    in_parallel((rows + kBlock - 1) / kBlock, [&](int64_t band) {
      for (int64_t left = 0; left < columns; left += kBlock)
        for (int64_t row = band * kBlock; row < std::min(rows, (band + 1) * kBlock); ++row)
          for (int64_t column = left; column < std::min(columns, left + kBlock); ++column) visit(row, column);
    });
  }

  int64_t rows, columns;
  std::vector<float> values;
};

// The real part, and then the imaginary part if there is one.
using Matrix = std::vector<Plane>;

inline Matrix zeros(size_t parts, int64_t rows, int64_t columns) {
  Matrix matrix;
  while (matrix.size() < parts) matrix.emplace_back(rows, columns);
  return matrix;
}

// Set each element to `change(value, row, column, part)`.
template <class Change> void update(Matrix &matrix, Change change) {
  for (size_t part = 0; part < matrix.size(); ++part)
    matrix[part].each([&, &plane = matrix[part]](int64_t row, int64_t column) {
      plane[row][column] = change(plane[row][column], row, column, part);
    });
}

inline Matrix transposed(Matrix const &matrix) {
  Matrix result = zeros(matrix.size(), matrix[0].columns, matrix[0].rows);
  update(result, [&](float, int64_t row, int64_t column, size_t part) { return matrix[part][column][row]; });
  return result;
}

inline void conjugate(Matrix &matrix) {
  if (matrix.size() == 2)
    for (float &value : matrix[1].values) value = -value;
}

// Extend an operation that is linear in both operands to complex ones. `add(a, b, sign, sum)` does the real case.
template <class Add> Matrix bilinear(Matrix const &a, Matrix const &b, int64_t rows, int64_t columns, Add add) {
  Matrix result = zeros(a.size(), rows, columns);
  for (size_t i = 0; i < a.size(); ++i)
    for (size_t j = 0; j < b.size(); ++j) add(a[i], b[j], i && j ? -1.f : 1.f, result[i ^ j]);
  return result;
}

// The cost is proportional to the number of nonzero elements of `thin`.
inline Matrix product(Matrix const &thin, Matrix const &dense) {
  auto add = [](Plane const &a, Plane const &b, float sign, Plane &sum) {
    in_parallel(a.rows, [&](int64_t row) {
      for (int64_t k = 0; k < a.columns; ++k)
        if (float factor = sign * a[row][k])
          for (int64_t column = 0; column < b.columns; ++column) sum[row][column] += factor * b[k][column];
    });
  };
  return bilinear(thin, dense, thin[0].rows, dense[0].columns, add);
}

// A random number that depends only on its arguments, so every run sees the same inputs. It is SplitMix64.
inline uint32_t random_number(uint64_t seed, uint64_t index) {
  uint64_t mixed = ((seed << 40) + index + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return (mixed ^ (mixed >> 31)) >> 32;
}

}  // namespace checker
