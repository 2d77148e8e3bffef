// One kernel on one problem: its inputs, its launch, and what it should write.
//
// The inputs are whole numbers from -2 to 2, and one operand is thin: it has so few nonzero elements along the summed
// dimension that every partial sum, in any order, is exact in each of the kernel's types. So there is no tolerance.
#pragma once

#include <chrono>
#include <type_traits>

#include "tensors.h"

// Set a member of one of CUTLASS's structures that only some releases have.
#define SET_IF_PRESENT(object, member, value)                                                                          \
  call_if_valid(object, [&](auto &self) -> decltype(void(self.member)) { self.member = value; })

namespace checker {

template <class Object, class Call> void call_if_valid(Object &object, Call call) {
  if constexpr (std::is_invocable_v<Call, Object &>) call(object);
}

struct Problem {
  int get(std::string const &name, int otherwise) const { return sizes.count(name) ? sizes.at(name) : otherwise; }

  std::map<std::string, int> sizes;
};

struct Types {
  NumericTypeID a, b, c, d, epilogue;
};

class Trial {
public:
  Trial(Operation &operation, std::string name, Problem const &problem, bool is_checked)
      : operation(operation), name(name), problem(problem), is_checked(is_checked), beta(problem.get("beta", 0) != 0) {}

  bool is_named(char const *word) const { return name.find(word) != std::string::npos; }

  // Choose the inputs' ranges. A term of a sum is at most `weight` times the product of two inputs.
  void choose_inputs(Types const &types, int weight = 1, bool has_c = true) {
    // Some kernels without a C describe one, and ignore it.
    if (beta && (!has_c || types.c == NumericTypeID::kVoid || is_named("_void_")))
      throw declined("it has no C operand");
    auto accumulator = operation.description().tile_description.math_instruction.element_accumulator;
    double limit = 2048;  // FP8 tensor cores keep fewer bits than their accumulator's type has
    for (auto type : {accumulator, types.d, types.epilogue}) limit = std::min(limit, Format::of(type).exact);
    peak_ = limit < 100 ? 1 : 2;
    alpha = is_checked ? peak_ : 1;
    int term = alpha * peak_ * peak_ * weight * Format::of(types.a).parts;
    terms_ = is_checked ? std::clamp(int(limit - peak_) / term, 1, 64) : INT32_MAX;
    scalars_[0][0] = Format::of(types.epilogue).code(alpha);
    scalars_[1][0] = Format::of(types.epilogue).code(beta);
  }

  Matrix dense(NumericTypeID type, int64_t rows, int64_t columns) {
    Format const &format = Format::of(type);
    int high = std::min<double>(peak_, format.exact), low = format.is_signed ? -high : 0;
    Matrix matrix = zeros(format.parts, rows, columns);
    update(matrix, [&, seed = seed_ += 2](float, int64_t row, int64_t column, size_t part) {
      return low + int(uint64_t(random_number(seed + part, row * columns + column)) * (high - low + 1) >> 32);
    });
    return matrix;
  }

  // Each row is cut into as many stretches as a sum may have terms, and each stretch has one nonzero element.
  Matrix thin(NumericTypeID type, int64_t rows, int64_t columns) {
    return is_checked ? scattered(type, rows, columns, std::min<int64_t>(terms_, columns)) : dense(type, rows, columns);
  }

  Matrix without_zeros(NumericTypeID type, int64_t rows, int64_t columns) {
    return scattered(type, rows, columns, columns);
  }

  // The following memory lasts as long as the trial.
  Tensor allocate(NumericTypeID type, Layout const &layout) {
    Tensor tensor(type, layout);
    keep(tensor.buffer);
    return tensor;
  }

  Tensor allocate(TensorDescription const &tensor, int64_t rows, int64_t columns) {
    return allocate(tensor.element, matrix_layout(tensor.layout, rows, columns));
  }

  Tensor upload(NumericTypeID type, Layout const &layout, Matrix const &matrix) {
    Tensor tensor = allocate(type, layout);
    tensor.store(matrix);
    return tensor;
  }

  Tensor upload(TensorDescription const &tensor, Matrix const &matrix) {
    return upload(tensor.element, matrix_layout(tensor.layout, matrix[0].rows, matrix[0].columns), matrix);
  }

  template <class Element> Element *upload(std::vector<Element> const &array) {
    Buffer buffer(array.size() * sizeof(Element));
    buffer.write(array.data());
    return static_cast<Element *>(keep(buffer));
  }

  void *scratch(size_t size) { return keep(Buffer(size, 0)); }

  template <class Value> Value &hold(Value value) {
    held_.push_back(std::make_shared<Value>(value));
    return *static_cast<Value *>(held_.back().get());
  }

  // C, and where it is on the GPU. With a beta of 0 there is none.
  struct Source {
    Matrix values;
    void *data = nullptr;
  };

  Source source(NumericTypeID type, Layout const &layout) {
    if (!beta) return {};
    Matrix values = dense(type, layout.rows, layout.columns);
    return {values, upload(type, layout, values).buffer.data()};
  }

  // Hand the operation its arguments. `initialize` stands in for the operation's own, if it is given.
  template <class Arguments>
  void prepare(void const *configuration, Arguments arguments,
               std::function<cutlass::Status(void *, void *)> initialize = {}) {
    arguments.alpha = scalars_[0];
    arguments.beta = scalars_[1];
    arguments.pointer_mode = ScalarPointerMode::kHost;
    int count;
    require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    SET_IF_PRESENT(arguments, sm_count, count);
    // Blackwell's kernels may leave their cluster's shape to the caller.
    cutlass::gemm::GemmCoord cluster(is_named("_2sm") ? 2 : 1, 1, 1);
    SET_IF_PRESENT(arguments, cluster_shape, cluster);
    SET_IF_PRESENT(arguments, cluster_shape_fallback, cluster);
    arguments_ = &hold(arguments);
#ifdef HAS_initialize_with_arguments
    succeed(operation.initialize_with_arguments(arguments_));
#endif
    if (auto status = operation.can_implement(configuration, arguments_); status != cutlass::Status::kSuccess)
      throw declined(std::string("it declines this problem: ") + cutlass::cutlassGetStatusString(status));
    host_workspace_.resize(operation.get_host_workspace_size(configuration) / sizeof(Block) + 1);
    workspace_ = scratch(operation.get_device_workspace_size(configuration, arguments_));
    void *host = host_workspace_.data();
    succeed(initialize ? initialize(host, workspace_) : operation.initialize(configuration, host, workspace_));
  }

  // The result for a sum of products: alpha times that, plus beta times C.
  Matrix combined(Matrix sum, Source const &c) const {
    update(sum, [&](float value, int64_t row, int64_t column, size_t part) {
      return alpha * value + (beta ? c.values[part][row][column] : 0);
    });
    return sum;
  }

  void expect(Tensor const &tensor, Matrix values) { outputs_.emplace_back(tensor, std::move(values)); }

  void launch() { succeed(operation.run(arguments_, host_workspace_.data(), workspace_)); }

  // Wait for the launches. Each gets as long as it would take at 10 GFLOP/s.
  void finish(int launches) const {
    using Clock = std::chrono::steady_clock;
    int seconds = 10 + launches * flops / 1e10;
    auto deadline = Clock::now() + std::chrono::seconds(seconds);
    cudaError_t error;
    while ((error = cudaStreamQuery(nullptr)) == cudaErrorNotReady)
      if (Clock::now() > deadline) throw Verdict{"failed", "it did not finish in " + std::to_string(seconds) + " s"};
    require(error);
  }

  void verify() const {
    for (auto &[tensor, expected] : outputs_) tensor.verify(expected);
  }

  Operation &operation;
  std::string name;
  Problem const &problem;
  bool is_checked;  // else it is timed, on dense inputs
  int alpha = 1, beta;
  double flops = 0;
  size_t bytes = 0;  // on the GPU

private:
  struct alignas(256) Block {
    uint8_t bytes[256];
  };

  static void succeed(cutlass::Status status) {
    if (status == cutlass::Status::kSuccess) return;
    std::string reason = std::string("it returns ") + cutlass::cutlassGetStatusString(status);
    if (cudaError_t error = cudaDeviceSynchronize()) reason += std::string(": ") + cudaGetErrorString(error);
    throw Verdict{"failed", reason};
  }

  void *keep(Buffer const &buffer) {
    bytes += buffer.size;
    return hold(buffer).data();
  }

  Matrix scattered(NumericTypeID type, int64_t rows, int64_t columns, int64_t count) {
    Format const &format = Format::of(type);
    int high = std::min<double>(peak_, format.exact);
    Matrix matrix = zeros(format.parts, rows, columns);
    for (Plane &plane : matrix)
      in_parallel(rows, [&, seed = seed_ += 2](int64_t row) {
        for (int64_t i = 0; i < count; ++i) {
          int64_t start = columns * i / count, length = columns * (i + 1) / count - start;
          uint32_t place = random_number(seed, row * count + i), value = random_number(seed + 1, row * count + i);
          plane[row][start + place % length] = int(value / 2 % high + 1) * (format.is_signed && value % 2 ? -1 : 1);
        }
      });
    return matrix;
  }

  int peak_ = 1, terms_ = 1;  // the largest input, and the most terms of a sum
  uint64_t seed_ = 0;
  alignas(16) uint64_t scalars_[2][2] = {};  // alpha and beta, with room for an imaginary part
  std::vector<std::shared_ptr<void>> held_;
  void *arguments_ = nullptr, *workspace_ = nullptr;
  std::vector<Block> host_workspace_;
  std::vector<std::pair<Tensor, Matrix>> outputs_;
};

}  // namespace checker
