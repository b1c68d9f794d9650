// Bare loops that stand in for the simplest stock operators on a tape. ATen takes about a
// microsecond to set one up, which is far longer than a batch of 256 numbers takes to add.
//
// Only operations of one correctly rounded step are here, so the bits are ATen's on every CPU.
#include <ATen/core/ivalue.h>

#include "tape.h"

namespace forage {
namespace {

using at::Tensor;
using c10::IValue;

// An operand seen as the output's rows and columns: the last axis, and all the others together.
struct Operand {
  const float* data = nullptr;  // null for a number
  float number = 0;
  int64_t row_step = 0, column_step = 0;
};

std::optional<Operand> operand(const IValue& value, const Tensor& output) {
  if (value.isDouble() || value.isInt()) return Operand{nullptr, value.toScalar().toFloat()};
  if (!value.isTensor()) return {};
  const Tensor& t = value.toTensor();
  if (t.unsafeGetTensorImpl()->is_wrapped_number()) return t.is_complex() ? std::nullopt : std::optional(Operand{nullptr, t.item<float>()});
  if (t.scalar_type() != at::kFloat || !t.is_cpu() || t.dim() > output.dim()) return {};

  const Tensor wide = t.expand(output.sizes());
  Operand o{wide.const_data_ptr<float>(), 0, 0, wide.dim() > 0 && wide.size(-1) > 1 ? wide.stride(-1) : 0};
  int64_t rows = 1;
  for (int64_t d = wide.dim() - 2; d >= 0; rows *= wide.size(d--)) {
    if (rows == 1) o.row_step = wide.stride(d);
    if (wide.size(d) > 1 && wide.stride(d) != rows * o.row_step) return {};
  }
  return o;
}

template <class F>
std::function<void()> loop(const IValue& left, const IValue& right, const Tensor& output, F f) {
  std::optional<Operand> a = operand(left, output), b = operand(right, output);
  if (!a || !b) return nullptr;
  int64_t columns = output.dim() > 0 ? output.size(-1) : 1, rows = output.numel() / columns;
  if (columns == 1) {
    a->column_step = a->row_step;
    b->column_step = b->row_step;
  }
  if (a->row_step == columns * a->column_step && b->row_step == columns * b->column_step) columns *= std::exchange(rows, 1);

  return [a = *a, b = *b, rows, columns, first = output.data_ptr<float>(), f] {
    const float *x = a.data ? a.data : &a.number, *y = b.data ? b.data : &b.number;
    float* out = first;
    for (int64_t r = 0; r < rows; r++, x += a.row_step, y += b.row_step, out += columns) {
      if (a.column_step == 1 && b.column_step == 1) {
#pragma omp simd
        for (int64_t c = 0; c < columns; c++) out[c] = f(x[c], y[c]);
      } else if (a.column_step == 1 && b.column_step == 0) {
        const float fixed = *y;
#pragma omp simd
        for (int64_t c = 0; c < columns; c++) out[c] = f(x[c], fixed);
      } else if (a.column_step == 0 && b.column_step == 1) {
        const float fixed = *x;
#pragma omp simd
        for (int64_t c = 0; c < columns; c++) out[c] = f(fixed, y[c]);
      } else {
        for (int64_t c = 0; c < columns; c++) out[c] = f(x[c * a.column_step], y[c * b.column_step]);
      }
    }
  };
}

}  // namespace

std::function<void()> plain_loop(const c10::OperatorName& op, c10::ArrayRef<IValue> in, const Tensor& output) {
  // Beyond this size, ATen's wider vectors and its threads win.
  constexpr int64_t kSmall = 4096;
  if (output.scalar_type() != at::kFloat || !output.is_cpu() || !output.is_contiguous() || output.numel() == 0 || output.numel() > kSmall) return nullptr;
  const std::string& name = op.name;
  const IValue unused(0.0);
  if (name == "aten::neg" && op.overload_name.empty()) return loop(in[0], unused, output, [](float x, float) { return -x; });
  if (name == "aten::clone" && op.overload_name.empty()) return loop(in[0], unused, output, [](float x, float) { return x; });
  if (name == "aten::copy_") return loop(in[1], unused, output, [](float x, float) { return x; });
  if (op.overload_name != "Tensor" && op.overload_name != "Scalar") return nullptr;

  if (name == "aten::mul") return loop(in[0], in[1], output, std::multiplies<float>());
  if (name == "aten::div") return loop(in[0], in[1], output, std::divides<float>());
  // With any other alpha, ATen may or may not fuse the product into the sum.
  if (name == "aten::add" && in[2].toScalar().equal(1)) return loop(in[0], in[1], output, std::plus<float>());
  if (name == "aten::sub" && in[2].toScalar().equal(1)) return loop(in[0], in[1], output, std::minus<float>());
  return nullptr;
}

}  // namespace forage
