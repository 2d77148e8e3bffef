// Element types and layouts as CUTLASS describes them, and tensors in the GPU's memory.
#pragma once

#include <cuda_runtime_api.h>
#include <cutlass/library/library.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <string>

#include "matrices.h"

namespace checker {

using namespace cutlass::library;

// Thrown to end a trial with any verdict but `passed`.
struct Verdict {
  std::string word, reason;
};

inline Verdict declined(std::string const &reason) { return {"unsupported", reason}; }
inline Verdict unknown(std::string const &what) { return {"unknown", "cutlass_checker does not know " + what}; }

inline void require(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw std::bad_alloc();
  }
  if (error) throw Verdict{"failed", cudaGetErrorString(error)};
}

// How a type's real numbers are stored.
class Format {
public:
  static Format const &of(NumericTypeID type) {
    using Id = NumericTypeID;
    static std::map<Id, Format> const formats = {
        {Id::kB1, integer(1, false)}, {Id::kU2, integer(2, false)},  {Id::kU4, integer(4, false)},
        {Id::kU8, integer(8, false)}, {Id::kS2, integer(2, true)},   {Id::kS4, integer(4, true)},
        {Id::kS8, integer(8, true)},  {Id::kS32, integer(32, true)}, {Id::kFE4M3, real(8, 3)},
        {Id::kFE5M2, real(8, 2)},     {Id::kF16, real(16, 10)},      {Id::kBF16, real(16, 7)},
        {Id::kTF32, real(32, 10)},    {Id::kF32, real(32, 23)},      {Id::kF64, real(64, 52)},
        {Id::kCF16, real(16, 10, 2)}, {Id::kCF32, real(32, 23, 2)},  {Id::kCF64, real(64, 52, 2)}};
    if (!formats.count(type)) throw unknown("one of its element types");
    return formats.at(type);
  }

  // The number at an index of an array that has 8 bytes to spare at its end.
  double read(uint8_t const *array, int64_t index) const {
    uint64_t code;
    std::memcpy(&code, array + index * bits / 8, sizeof code);
    code = code >> (index * bits % 8) << (64 - bits) >> (64 - bits);
    if (bits <= 16) return values_[code];
    if (!mantissa_) return int32_t(code);
    // The bits below tf32's mantissa have no meaning, and CUTLASS's rounding leaves some of them set.
    return bits == 32 ? cast<float>(uint32_t(code) >> (23 - mantissa_) << (23 - mantissa_)) : cast<double>(code);
  }

  // The bits of a whole number that the type holds.
  uint64_t code(int value) const {
    if (!mantissa_) return uint64_t(value) << (64 - bits) >> (64 - bits);
    if (bits <= 16) return std::find(values_.begin(), values_.end(), value) - values_.begin();
    return bits == 32 ? cast<uint32_t>(float(value)) : cast<uint64_t>(double(value));
  }

  int bits;
  size_t parts;  // 2 if it is complex
  bool is_signed;
  double exact;  // it holds every whole number up to this one

private:
  Format(int bits, size_t parts, bool is_signed, double exact, int mantissa)
      : bits(bits), parts(parts), is_signed(is_signed), exact(exact), mantissa_(mantissa) {}

  static Format integer(int bits, bool is_signed) {
    Format format(bits, 1, is_signed, std::ldexp(1, bits - is_signed) - 1, 0);
    for (int code = 0; bits <= 16 && code < 1 << bits; ++code)
      format.values_.push_back(code > format.exact ? code - (1 << bits) : code);
    return format;
  }

  static Format real(int bits, int mantissa, size_t parts = 1) {
    Format format(bits, parts, true, std::ldexp(2, mantissa), mantissa);
    for (int code = 0; bits <= 16 && code < 1 << bits; ++code) {
      int exponent = code % (1 << (bits - 1)) >> mantissa, bias = (1 << (bits - mantissa - 2)) - 1;
      int digits = code % (1 << mantissa) + (exponent ? 1 << mantissa : 0);
      format.values_.push_back(
          std::ldexp(code >> (bits - 1) ? -digits : digits, std::max(exponent, 1) - bias - mantissa));
    }
    return format;
  }

  template <class To, class From> static To cast(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
  }

  int mantissa_;                // its bits; 0 for an integer
  std::vector<double> values_;  // by code, for types of up to 16 bits
};

// Where the elements of a matrix are in memory.
struct Layout {
  int64_t rows, columns, stride;
  std::function<int64_t(int64_t row, int64_t column)> index;
};

// How many channels, columns or rows a layout keeps together.
inline int interleaving(LayoutTypeID layout) {
  using Id = LayoutTypeID;
  static std::map<Id, int> const widths = {{Id::kColumnMajor, 1},
                                           {Id::kRowMajor, 1},
                                           {Id::kTensorNHWC, 1},
                                           {Id::kTensorNDHWC, 1},
                                           {Id::kColumnMajorInterleavedK2, 2},
                                           {Id::kColumnMajorInterleavedK32, 32},
                                           {Id::kColumnMajorInterleavedK64, 64},
                                           {Id::kRowMajorInterleavedK32, 32},
                                           {Id::kRowMajorInterleavedK64, 64},
                                           {Id::kTensorNC32HW32, 32},
                                           {Id::kTensorNC64HW64, 64},
                                           {Id::kTensorC32RSK32, 32},
                                           {Id::kTensorC64RSK64, 64}};
  if (!widths.count(layout)) throw unknown("one of its layouts");
  return widths.at(layout);
}

inline void require_multiple(int64_t size, int64_t unit) {
  if (size % unit)
    throw declined("its layout needs a multiple of " + std::to_string(unit) + ", not " + std::to_string(size));
}

// Where a kernel with interleaved operands expects a column of B. It is CUTLASS's reorder_column.
inline int64_t reordered(int64_t column, int width) {
  int run = width / 4;
  return column / width * width + column % run / 2 * 8 + column % width / run * 2 + column % 2;
}

inline Layout matrix_layout(LayoutTypeID id, int64_t rows, int64_t columns) {
  if (id == LayoutTypeID::kRowMajor)
    return {rows, columns, columns, [=](int64_t row, int64_t column) { return row * columns + column; }};
  if (id == LayoutTypeID::kColumnMajor)
    return {rows, columns, rows, [=](int64_t row, int64_t column) { return column * rows + row; }};
  int width = interleaving(id);
  require_multiple(columns, width);
  if (id != LayoutTypeID::kRowMajorInterleavedK32 && id != LayoutTypeID::kRowMajorInterleavedK64)
    return {rows, columns, rows * width,
            [=](int64_t row, int64_t column) { return (column / width * rows + row) * width + column % width; }};
  require_multiple(rows, width);  // only B has these layouts
  return {rows, columns, columns * width, [=](int64_t row, int64_t column) {
            return (row / width * columns + reordered(column, width)) * width + row % width;
          }};
}

// Memory on the GPU. It starts full of a pattern, so that a kernel cannot pass on what another left there.
class Buffer {
public:
  static constexpr uint8_t kPattern = 0x77;
  static constexpr size_t kGuard = 4096;  // bytes after the end, which no kernel may write

  explicit Buffer(size_t size, uint8_t fill = kPattern) : size(size) {
    void *pointer;
    require(cudaMalloc(&pointer, size + kGuard));
    memory_.reset(pointer, cudaFree);
    require(cudaMemset(pointer, fill, size + kGuard));
  }

  void *data() const { return memory_.get(); }
  void write(void const *source) const { require(cudaMemcpy(data(), source, size, cudaMemcpyHostToDevice)); }

  std::vector<uint8_t> read_with_guard() const {
    std::vector<uint8_t> bytes(size + kGuard);
    require(cudaMemcpy(bytes.data(), data(), bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

  size_t size;

private:
  std::shared_ptr<void> memory_;
};

// A matrix on the GPU.
struct Tensor {
  Tensor(NumericTypeID type, Layout layout)
      : format(Format::of(type)), layout(layout), buffer((count() * format.bits + 63) / 64 * 8) {}

  int64_t count() const { return layout.rows * layout.columns * format.parts; }

  void store(Matrix const &matrix) const {
    constexpr int kLargest = 2, kChunk = 1 << 16;
    std::vector<int8_t> ordered(buffer.size * 8 / format.bits);
    for (size_t part = 0; part < format.parts; ++part)
      matrix[part].each([&](int64_t row, int64_t column) {
        ordered[layout.index(row, column) * format.parts + part] = matrix[part][row][column];
      });
    uint64_t codes[2 * kLargest + 1];
    for (int value = -kLargest; value <= kLargest; ++value) codes[value + kLargest] = format.code(value);
    std::vector<uint64_t> words(buffer.size / 8);
    int per_word = 64 / format.bits;
    in_parallel(words.size() / kChunk + 1, [&](size_t chunk) {
      for (size_t word = chunk * kChunk; word < std::min(words.size(), (chunk + 1) * kChunk); ++word)
        for (int i = 0; i < per_word; ++i)
          words[word] |= codes[ordered[word * per_word + i] + kLargest] << i * format.bits;
    });
    buffer.write(words.data());
  }

  Matrix load() const {
    std::vector<uint8_t> bytes = buffer.read_with_guard();
    if (std::count(bytes.end() - Buffer::kGuard, bytes.end(), Buffer::kPattern) != Buffer::kGuard)
      throw Verdict{"incorrect", "it writes past the end of a tensor"};
    Matrix matrix = zeros(format.parts, layout.rows, layout.columns);
    update(matrix, [&](float, int64_t row, int64_t column, size_t part) {
      double value = format.read(bytes.data(), layout.index(row, column) * format.parts + part);
      return float(value) == value || value > 1e9 ? float(value) : NAN;  // no error is rounded away
    });
    return matrix;
  }

  // Throw unless every element is the expected one.
  void verify(Matrix const &expected) const {
    Matrix found = load();
    for (size_t part = 0; part < format.parts; ++part) {
      auto const &wanted = expected[part].values, &got = found[part].values;
      int64_t first = std::mismatch(wanted.begin(), wanted.end(), got.begin()).first - wanted.begin(), wrong = 0;
      for (size_t index = first; index < wanted.size(); ++index) wrong += wanted[index] != got[index];
      if (!wrong) continue;
      std::ostringstream text;
      text << wrong << " of " << wanted.size() << (part ? " imaginary parts" : " elements")
           << " are wrong; the first, in row " << first / layout.columns << " and column " << first % layout.columns
           << ", is " << got[first] << " and should be " << wanted[first];
      throw Verdict{"incorrect", text.str()};
    }
  }

  Format const &format;
  Layout layout;
  Buffer buffer;
};

}  // namespace checker
