// Trials of the 2-D and 3-D convolutions. Input and output are matrices with a row for each pixel and a column for each
// channel. The filter has a row for each output channel, and a column for each tap and each channel of its group.
#pragma once

#include "trial.h"

namespace checker {

// One spatial dimension. A 2-D convolution has a depth of 1.
struct Axis {
  Axis() = default;
  Axis(Problem const &problem, std::string const &name, char const *filter)
      : input(problem.get(name, 16)), taps(problem.get(filter, 3)), pad(problem.get("pad_" + name, 1)),
        stride(problem.get("stride_" + name, 1)), dilation(problem.get("dilation_" + name, 1)) {
    int64_t room = input + 2 * int64_t(pad) - int64_t(taps - 1) * dilation;
    if (room < 1 || room > INT32_MAX) throw declined("the filter does not fit the input");
    output = (room - 1) / stride + 1;
  }

  // The input's coordinate under a tap, or -1 in the padding.
  int under(int position, int tap) const {
    int coordinate = position * stride - pad + tap * dilation;
    return coordinate >= 0 && coordinate < input ? coordinate : -1;
  }

  int input = 1, taps = 1, pad = 0, stride = 1, dilation = 1, output = 1;
};

struct Convolution {
  Convolution(Problem const &problem, bool is_3d)
      : n(problem.get("n", 1)), c(problem.get("c", 64)), k(problem.get("k", 64)), groups(problem.get("g", 1)),
        d(is_3d ? Axis(problem, "d", "t") : Axis()), h(problem, "h", "r"), w(problem, "w", "s") {
    if (c % groups || k % groups) throw declined("the channels do not divide into the groups");
    double most = std::max({1.0 * c * d.input * h.input * w.input, 1.0 * k * d.output * h.output * w.output});
    if (std::max(n * most, 1.0 * k * c / groups * d.taps * h.taps * w.taps) > INT32_MAX)
      throw declined("CUTLASS's convolutions take tensors of under 2^31 elements");
    inputs = n * d.input * h.input * w.input, outputs = n * d.output * h.output * w.output;
    taps = d.taps * h.taps * w.taps, width = c / groups;
  }

  // The input pixel under each tap for an output pixel, or -1 in the padding.
  std::vector<int64_t> window(int64_t pixel) const {
    int q = pixel % w.output, p = pixel / w.output % h.output, z = pixel / w.output / h.output % d.output;
    int64_t image = pixel / w.output / h.output / d.output;
    std::vector<int64_t> pixels;
    for (int tap = 0; tap < taps; ++tap) {
      int i = d.under(z, tap / w.taps / h.taps), j = h.under(p, tap / w.taps % h.taps), l = w.under(q, tap % w.taps);
      pixels.push_back(i < 0 || j < 0 || l < 0 ? -1 : ((image * d.input + i) * h.input + j) * w.input + l);
    }
    return pixels;
  }

  // Call `visit(output pixel, output channel, input pixel, input channel, weight)` for each nonzero weight. Images do
  // not overlap, so they run side by side.
  template <class Visit> void each_term(Plane const &filter, Visit visit) const {
    struct Weight {
      int row, tap, channel;
      float value;
    };
    std::vector<Weight> weights;
    for (int row = 0; row < k; ++row)
      for (int column = 0; column < filter.columns; ++column)
        if (float value = filter[row][column])
          weights.push_back({row, column / width, row / (k / groups) * width + column % width, value});
    in_parallel(n, [&](int64_t image) {
      for (int64_t pixel = outputs / n * image; pixel < outputs / n * (image + 1); ++pixel) {
        std::vector<int64_t> under = window(pixel);
        for (Weight const &weight : weights)
          if (under[weight.tap] >= 0) visit(pixel, weight.row, under[weight.tap], weight.channel, weight.value);
      }
    });
  }

  Matrix fprop(Matrix const &input, Matrix const &filter) const {
    return bilinear(input, filter, outputs, k, [&](Plane const &x, Plane const &f, float sign, Plane &y) {
      each_term(f, [&](int64_t to, int row, int64_t from, int channel, float weight) {
        y[to][row] += sign * weight * x[from][channel];
      });
    });
  }

  Matrix dgrad(Matrix const &output, Matrix const &filter) const {
    return bilinear(output, filter, inputs, c, [&](Plane const &y, Plane const &f, float sign, Plane &x) {
      each_term(f, [&](int64_t from, int row, int64_t to, int channel, float weight) {
        x[to][channel] += sign * weight * y[from][row];
      });
    });
  }

  // The output comes with a row for each channel.
  Matrix wgrad(Matrix const &output, Matrix const &input) const {
    return bilinear(output, input, k, int64_t(taps) * c, [&](Plane const &y, Plane const &x, float sign, Plane &f) {
      in_parallel(k, [&](int64_t row) {
        for (int64_t pixel = 0; pixel < outputs; ++pixel)
          if (float factor = sign * y[row][pixel]) {
            std::vector<int64_t> under = window(pixel);
            for (int tap = 0; tap < taps; ++tap)
              for (int channel = 0; channel < c && under[tap] >= 0; ++channel)
                f[row][tap * c + channel] += factor * x[under[tap]][channel];
          }
      });
    });
  }

  Layout activation_layout(LayoutTypeID id, int64_t pixels, int channels) const {
    int64_t run = interleaving(id), area = pixels / n;
    if (run == 1) return matrix_layout(LayoutTypeID::kRowMajor, pixels, channels);
    require_multiple(channels, run);
    return {pixels, channels, 0, [=](int64_t pixel, int64_t channel) {
              return pixel / area * area * channels + (channel / run * area + pixel % area) * run + channel % run;
            }};
  }

  Layout filter_layout(LayoutTypeID id) const {
    int64_t run = interleaving(id);
    if (run == 1) return matrix_layout(LayoutTypeID::kRowMajor, k, taps * width);
    require_multiple(k, run);
    return {k, taps * width, 0, [*this, run](int64_t row, int64_t column) {
              return ((column % width / run * taps + column / width) * k + reordered(row, run)) * run + column % run;
            }};
  }

  int n, c, k, groups;
  Axis d, h, w;
  int inputs, outputs, taps, width;  // pixels of input and output, and a filter's taps and channels
};

inline Conv2dConfiguration configure_2d(Convolution const &x, ConvKind kind) {
  Conv2dConfiguration configuration{cutlass::conv::SplitKMode::kSerial};
  configuration.problem_size = cutlass::conv::Conv2dProblemSize(
      x.n, x.h.input, x.w.input, x.c, x.k, x.h.taps, x.w.taps, x.h.output, x.w.output, x.h.pad, x.w.pad, x.h.stride,
      x.w.stride, x.h.dilation, x.w.dilation, cutlass::conv::Mode::kCrossCorrelation, 1, x.groups);
  auto strides = [](int64_t channels, int w, int h) { return std::vector{channels, channels * w, channels * w * h}; };
  auto input = strides(x.c, x.w.input, x.h.input), filter = strides(x.width, x.w.taps, x.h.taps);
  auto output = strides(x.k, x.w.output, x.h.output);
  configuration.stride_a = kind == ConvKind::kFprop ? input : output;
  configuration.stride_b = kind == ConvKind::kWgrad ? input : filter;
  configuration.stride_c = kind == ConvKind::kFprop ? output : kind == ConvKind::kDgrad ? input : filter;
  return configuration;
}

inline Conv3dConfiguration configure_3d(Convolution const &x) {
  using cutlass::layout::TensorNDHWC;
  Conv3dConfiguration configuration{cutlass::conv::SplitKMode::kSerial};
  auto &size = configuration.problem_size = cutlass::conv::Conv3dProblemSize(
      x.n, x.d.input, x.h.input, x.w.input, x.c, x.k, x.d.taps, x.h.taps, x.w.taps, x.d.output, x.h.output, x.w.output,
      x.d.pad, x.h.pad, x.w.pad, x.d.stride, x.h.stride, x.w.stride, x.d.dilation, x.h.dilation, x.w.dilation,
      cutlass::conv::Mode::kCrossCorrelation);
  configuration.layout_activations = TensorNDHWC::packed(size.activation_extent());
  configuration.layout_filters = TensorNDHWC::packed(size.filter_extent());
  configuration.layout_source = configuration.layout_output = TensorNDHWC::packed(size.output_extent());
  return configuration;
}

inline void convolution(Trial &trial, ConvDescription const &conv) {
  bool is_depthwise = trial.is_named("depthwise");
  ConvKind kind = conv.conv_kind;
  trial.choose_inputs({conv.A.element, conv.B.element, conv.C.element, conv.C.element, conv.element_epilogue}, 1,
                      !is_depthwise);
  Convolution x(trial.problem, conv.kind == OperationKind::kConv3d);
  if (x.groups > 1 && kind != ConvKind::kFprop) throw declined("it takes no groups");
  // These kernels are not made for such problems, but upstream's can_implement lets them through.
  if (kind == ConvKind::kDgrad && trial.is_named("cutlass3x_sm90") &&
      std::max({x.d.stride, x.h.stride, x.w.stride}) > 1)
    throw declined("it takes only strides of 1");
  if (is_depthwise && (x.groups != x.c || x.groups != x.k || x.h.taps != x.w.taps))
    throw declined("it takes one channel in each group, and a square filter");

  Layout input = x.activation_layout(conv.activation().layout, x.inputs, x.c),
         filter = x.filter_layout(conv.filter().layout);
  Layout output = x.activation_layout(conv.output().layout, x.outputs, x.k);
  Matrix a, b;
  if (kind == ConvKind::kFprop) {
    a = trial.dense(conv.A.element, x.inputs, x.c), b = trial.thin(conv.B.element, x.k, filter.columns);
  } else if (kind == ConvKind::kDgrad) {
    a = trial.dense(conv.A.element, x.outputs, x.k), b = transposed(trial.thin(conv.B.element, x.c, x.k * x.taps));
    for (Plane &plane : b) plane.rows = x.k, plane.columns = filter.columns;
  } else {
    a = transposed(trial.thin(conv.A.element, x.k, x.outputs)), b = trial.dense(conv.B.element, x.inputs, x.c);
  }
  Tensor A = trial.upload(conv.A.element, kind == ConvKind::kFprop ? input : output, a);
  Tensor B = trial.upload(conv.B.element, kind == ConvKind::kWgrad ? input : filter, b);
  Tensor D = trial.allocate(conv.C.element, kind == ConvKind::kFprop   ? output
                                            : kind == ConvKind::kDgrad ? input
                                                                       : filter);
  Trial::Source c = trial.source(conv.C.element, D.layout);
  trial.flops = 2.0 * a.size() * b.size() * x.outputs * x.k * filter.columns;
  ConvArguments arguments{A.buffer.data(), B.buffer.data(), trial.scratch(B.buffer.size),
                          c.data ? c.data : D.buffer.data(), D.buffer.data()};
  if (conv.kind == OperationKind::kConv3d) trial.prepare(&trial.hold(configure_3d(x)), arguments);
  else trial.prepare(&trial.hold(configure_2d(x, kind)), arguments);
  if (!trial.is_checked) return;

  Matrix sum = kind == ConvKind::kFprop   ? x.fprop(a, b)
               : kind == ConvKind::kDgrad ? x.dgrad(a, b)
                                          : x.wgrad(transposed(a), b);
  trial.expect(D, trial.combined(std::move(sum), c));
}

}  // namespace checker
