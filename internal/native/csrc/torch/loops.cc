#include "loops.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Reduction.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include "fused.h"

namespace forage {
namespace {

using at::Tensor;
using c10::IValue;
using Arguments = c10::ArrayRef<IValue>;
using Work = std::function<void()>;

// Beyond this size, ATen's wider vectors and its threads win.
constexpr int64_t kSmall = 4096;
// ATen's tanh is MKL's, which takes a slow path on AMD processors. Ours needs no scratch.
constexpr int64_t kSmallForTanh = 64 * kSmall;

// An argument, broadcast to a shape and seen as rows and columns: the last axis, and all the others together.
struct Operand {
  const void* data = nullptr;  // null for a number
  at::ScalarType type = at::kFloat;
  float number = 0;
  int64_t rows = 1, columns = 1, row_step = 0, column_step = 0;

  static std::optional<Operand> of(const IValue& value, at::IntArrayRef shape) {
    Operand o;
    o.columns = c10::multiply_integers(shape);
    if (value.isDouble() || value.isInt()) return o.number = value.toScalar().toDouble(), o;
    if (!value.isTensor()) return {};
    const Tensor& t = value.toTensor();
    if (t.unsafeGetTensorImpl()->is_wrapped_number() && !t.is_complex()) return o.number = t.item<double>(), o;
    o.type = t.scalar_type();
    if (!t.is_cpu() || t.layout() != at::kStrided || !t.has_storage() || t.is_neg() || t.dim() > int64_t(shape.size())) return {};
    if (o.type != at::kFloat && o.type != at::kBool && o.type != at::kLong) return {};
    o.data = t.const_data_ptr();

    // Axes are merged from the last, for as long as they continue one stride.
    o.columns = 1;
    for (int64_t back = 1; back <= int64_t(shape.size()); back++) {
      const int64_t size = shape[shape.size() - back], step = back <= t.dim() && t.size(-back) > 1 ? t.stride(-back) : 0;
      if (size == 1) continue;
      if (o.columns == 1) o.column_step = step;
      if (o.rows == 1 && step == o.columns * o.column_step) {
        o.columns *= size;
        continue;
      }
      if (o.rows == 1) o.row_step = step;
      if (step != o.rows * o.row_step) return {};
      o.rows *= size;
    }
    return o;
  }

  // Returns the numbers as dense floats: where they are if they can be, and otherwise in scratch.
  const float* read(float* scratch) const {
    if (data && type == at::kFloat && rows == 1 && (column_step == 1 || columns == 1)) return static_cast<const float*>(data);
    if (type == at::kFloat) spread(data ? static_cast<const float*>(data) : &number, scratch);
    if (type == at::kBool) spread(static_cast<const bool*>(data), scratch);
    if (type == at::kLong) spread(static_cast<const int64_t*>(data), scratch);
    return scratch;
  }

  template <class T>
  __attribute__((noinline)) void spread(const T* from, float* to) const {
    const int64_t n = rows * columns, distinct = row_step == 0 ? 1 : rows;
    int64_t done = 0;
    if (rows == 1 && column_step == 0) {
      const float value = *from;
#pragma omp simd
      for (int64_t i = 0; i < n; i++) to[i] = value;
      return;
    }
    for (int64_t r = 0; r < distinct; r++) {
      for (int64_t c = 0; c < columns; c++) to[done++] = from[r * row_step + c * column_step];
    }
    for (; done < n; done *= 2) std::copy_n(to, std::min(done, n - done), to + done);
  }
};

// Where a result goes. Bools and counts are worked out as floats, and then converted.
struct Result {
  void* data;
  at::ScalarType type;
  int64_t n;

  Result(const Tensor& t) : data(t.data_ptr()), type(t.scalar_type()), n(t.numel()) {}
  float* begin(float* scratch) const { return type == at::kFloat ? static_cast<float*>(data) : scratch; }
  void end(const float* scratch) const {
    if (type == at::kBool) std::copy_n(scratch, n, static_cast<bool*>(data));
    if (type == at::kLong) std::copy_n(scratch, n, static_cast<int64_t*>(data));
  }
};

// out[i] = f(a[i], b[i], ...)
template <class F, class... Values>
Work each(const Tensor& output, F f, const Values&... values) {
  return [&](auto... found) -> Work {
    // Large integers would compare wrongly as floats.
    if (((!found || (found->type == at::kLong && output.scalar_type() != at::kFloat)) || ...)) return nullptr;
    return [f, result = Result(output), operands = std::tuple(*found...)] {
      float scratch[sizeof...(Values) + 1][kSmall], (*next)[kSmall] = scratch;
      float* const out = result.begin(*next++);
      const auto run = [f, out, n = result.n](auto... in) {
#pragma omp simd
        for (int64_t i = 0; i < n; i++) out[i] = f(in[i]...);
      };
      std::apply(run, std::apply([&](const auto&... o) { return std::tuple{o.read(*next++)...}; }, operands));
      result.end(out);
    };
  }(Operand::of(values, output.sizes())...);
}

// As in ATen, these pass a NaN on.
constexpr auto kLesser = [](auto a, auto b) { return (b < a) | (b != b) ? b : a; };
constexpr auto kGreater = [](auto a, auto b) { return (b > a) | (b != b) ? b : a; };

// Folds n numbers that lie `step` apart.
template <class F>
double fold(const float* x, int64_t n, int64_t step, F f) {
  double even = x[0];
  if (n == 1) return even;
  double odd = x[step];
  for (int64_t k = 2; k + 1 < n; k += 2) even = f(even, double{x[k * step]}), odd = f(odd, double{x[(k + 1) * step]});
  return f(n % 2 ? f(even, double{x[(n - 1) * step]}) : even, odd);
}

// Reduces neighbouring axes, or all if there are none. The input is seen as [outer, n, inner].
template <class F>
Work reduce(const Tensor& output, F f, const Tensor& input, std::vector<int64_t> axes, bool mean = false) {
  if (input.dim() == 0 || input.numel() == 0 || input.numel() > kSmall) return nullptr;
  if (input.scalar_type() != (output.scalar_type() == at::kLong ? at::kBool : output.scalar_type())) return nullptr;
  for (int64_t& axis : axes) axis = c10::maybe_wrap_dim(axis, input.dim());
  std::sort(axes.begin(), axes.end());
  const std::optional<Operand> operand = Operand::of(input, input.sizes());
  if (!operand || (!axes.empty() && axes.back() - axes.front() + 1 != int64_t(axes.size()))) return nullptr;
  const int64_t n = input.numel() / output.numel(), inner = axes.empty() ? 1 : c10::multiply_integers(input.sizes().slice(axes.back() + 1));

  return [f, n, inner, operand = *operand, result = Result(output), divisor = mean ? n : 1] {
    float scratch[2][kSmall];
    const float* x = operand.read(scratch[0]);
    float* const first = result.begin(scratch[1]);
    for (float* out = first; out < first + result.n; out += inner, x += n * inner) {
      if (inner < 8) {
        for (int64_t i = 0; i < inner; i++) out[i] = fold(x + i, n, inner, f);
        continue;
      }
      std::copy_n(x, inner, out);
      for (int64_t k = 1; k < n; k++) {
#pragma omp simd
        for (int64_t i = 0; i < inner; i++) out[i] = f(out[i], x[k * inner + i]);
      }
    }
    for (int64_t i = 0; divisor > 1 && i < result.n; i++) first[i] /= divisor;
    result.end(first);
  };
}

Work mean_squared_error(const Tensor& output, const Tensor& x, const Tensor& y) {
  if (x.sizes() != y.sizes() || x.numel() == 0 || x.numel() > kSmall) return nullptr;
  const std::optional<Operand> a = Operand::of(x, x.sizes()), b = Operand::of(y, x.sizes());
  if (!a || !b) return nullptr;
  return [a = *a, b = *b, n = x.numel(), out = output.data_ptr<float>()] {
    float scratch[2][kSmall];
    const float *left = a.read(scratch[0]), *right = b.read(scratch[1]);
#pragma omp simd
    for (int64_t i = 0; i < n; i++) scratch[0][i] = (left[i] - right[i]) * (left[i] - right[i]);
    *out = fold(scratch[0], n, 1, std::plus()) / n;
  };
}

Work tanh_of(const Tensor& output, const IValue& input) {
  const std::optional<Operand> x = Operand::of(input, output.sizes());
  if (!x) return nullptr;
  return [x = *x, k = kernels, n = output.numel(), out = output.data_ptr<float>()] { k->tanh(x.read(out), n, out); };
}

// The gradient of a slice of the last axis: zeros around it.
Work padded(const Tensor& output, const IValue& slice, int64_t start, int64_t end) {
  at::DimVector shape(output.sizes());
  shape.back() = std::min(end, shape.back()) - start;
  const std::optional<Operand> x = start >= 0 && shape.back() > 0 ? Operand::of(slice, shape) : std::nullopt;
  if (!x) return nullptr;
  return [x = *x, start, some = shape.back(), width = output.size(-1), n = output.numel(), out = output.data_ptr<float>()] {
    float scratch[kSmall];
    const float* from = x.read(scratch);
    std::fill_n(out, n, 0.0f);
    for (int64_t row = 0; row < n; row += width) {
      for (int64_t i = 0; i < some; i++) out[row + start + i] = *from++;
    }
  };
}

// The numbers that draw a batch. They are ATen's own, since its call is not undone.
Work random_bits(const Tensor& output, Arguments in) {
  constexpr int64_t kRange = int64_t{1} << 62;
  if (in[0].toInt() != kRange || !in[2].isGenerator()) return nullptr;
  return [generator = in[2].toGenerator(), n = output.numel(), out = output.data_ptr<int64_t>()] {
    auto* const source = generator.get<at::CPUGeneratorImpl>();
    for (int64_t i = 0; i < n; i++) out[i] = source->random64() % kRange;
  };
}

Work bools(std::string_view op, Arguments in, const Tensor& out) {
  if (op == "logical_and" || op == "logical_and_") return each(out, [](float x, float y) { return (x != 0) & (y != 0); }, in[0], in[1]);
  const auto compare = [&](auto f) { return each(out, f, in[0], in[1]); };
  const std::string_view name = op.substr(0, op.find('.'));
  if (name == op || op.find("out") != op.npos) return nullptr;
  if (name == "eq") return compare(std::equal_to<float>());
  if (name == "lt") return compare(std::less<float>());
  if (name == "le") return compare(std::less_equal<float>());
  if (name == "gt") return compare(std::greater<float>());
  if (name == "ge") return compare(std::greater_equal<float>());
  return nullptr;
}

Work floats(std::string_view op, Arguments in, const Tensor& out) {
  const auto number = [&](int i) { return static_cast<float>(in[i].toScalar().toDouble()); };
  const auto axes = [&] { return in[1].isNone() ? std::vector<int64_t>() : in[1].toIntVector(); };
  const auto either = [&](std::string_view name) {
    return op.substr(0, name.size()) == name && (op.substr(name.size()) == ".Tensor" || op.substr(name.size()) == ".Scalar");
  };
  if (op == "clone") return each(out, [](float x) { return x; }, in[0]);
  if (op == "copy_") return each(out, [](float x) { return x; }, in[1]);
  if (op == "neg") return each(out, [](float x) { return -x; }, in[0]);
  if (op == "abs") return each(out, [](float x) { return std::abs(x); }, in[0]);
  // One at a time, exponentials are slow.
  if (op == "exp" && out.numel() <= 512) return each(out, [](float x) { return std::exp(x); }, in[0]);
  if (op == "tanh") return tanh_of(out, in[0]);
  if (op == "tanh_backward") return each(out, [](float g, float y) { return g * ((1 - y) * (1 + y)); }, in[0], in[1]);
  if (op == "leaky_relu") return each(out, [slope = number(1)](float x) { return x * (x > 0 ? 1 : slope); }, in[0]);
  if (op == "leaky_relu_backward") return each(out, [slope = number(2)](float g, float x) { return g * (x > 0 ? 1 : slope); }, in[0], in[1]);

  if (either("add")) return each(out, [c = number(2)](float x, float y) { return x + c * y; }, in[0], in[1]);
  if (either("sub")) return each(out, [c = number(2)](float x, float y) { return x - c * y; }, in[0], in[1]);
  if (either("mul")) return each(out, std::multiplies<float>(), in[0], in[1]);
  if (either("div")) return each(out, std::divides<float>(), in[0], in[1]);
  if (op == "addcmul") return each(out, [c = number(3)](float x, float y, float z) { return x + c * y * z; }, in[0], in[1], in[2]);
  if (op == "minimum" || op == "clamp_max") return each(out, kLesser, in[0], in[1]);
  if (op == "maximum" || op == "clamp_min") return each(out, kGreater, in[0], in[1]);
  if (op == "clamp") return each(out, [](float x, float low, float high) { return kLesser(kGreater(x, low), high); }, in[0], in[1], in[2]);
  if (op == "where.self") return each(out, [](float condition, float x, float y) { return condition != 0 ? x : y; }, in[0], in[1], in[2]);

  if (op == "sum" || op == "mean") return reduce(out, std::plus(), in[0].toTensor(), {}, op == "mean");
  if (op == "sum.dim_IntList" || op == "mean.dim") return reduce(out, std::plus(), in[0].toTensor(), axes(), op == "mean.dim");
  if (op == "amin") return reduce(out, kLesser, in[0].toTensor(), axes());
  if (op == "amax") return reduce(out, kGreater, in[0].toTensor(), axes());
  if (op == "mse_loss" && in[2].toInt() == at::Reduction::Mean) return mean_squared_error(out, in[0].toTensor(), in[1].toTensor());
  if (op == "mse_loss_backward" && in[3].toInt() == at::Reduction::Mean && in[1].toTensor().sizes() == out.sizes()) {
    return each(out, [c = float(2.0 / out.numel())](float g, float x, float y) { return c * (x - y) * g; }, in[0], in[1], in[2]);
  }
  if (op == "slice_backward" && c10::maybe_wrap_dim(in[2].toInt(), out.dim()) == out.dim() - 1 && in[5].toInt() == 1) {
    return padded(out, in[0], in[3].toInt(), in[4].toInt());
  }
  return nullptr;
}

Work find_loop(const c10::OperatorName& name, Arguments in, const Tensor& out) {
  if (!out.is_cpu() || out.layout() != at::kStrided || !out.is_contiguous() || out.numel() == 0) return nullptr;
  if (name.getNamespace() != "aten" || out.numel() > (name.name == "aten::tanh" ? kSmallForTanh : kSmall)) return nullptr;
  const std::string op = name.name.substr(std::size("aten::") - 1) + (name.overload_name.empty() ? "" : "." + name.overload_name);
  if (out.scalar_type() == at::kFloat) return floats(op, in, out);
  if (out.scalar_type() == at::kBool) return bools(op, in, out);
  if (out.scalar_type() != at::kLong) return nullptr;
  if (op == "sum.dim_IntList" && !in[1].isNone()) return reduce(out, std::plus(), in[0].toTensor(), in[1].toIntVector());
  return op == "randint.generator" ? random_bits(out, in) : nullptr;
}

thread_local int64_t open_steps = 0;

void count_steps(int64_t change) {
  open_steps += change;
  observe_plainly();
}

}  // namespace

std::function<void()> take_over(const Call& call, c10::ArrayRef<Tensor> results) {
  if (!kernels || results.size() != 1 || !results[0].defined()) return nullptr;
  Work work = find_loop(call.op.operator_name(), call.arguments, results[0]);
  if (work && call.pure()) work();
  return work;
}

void observe_plainly() {
  const Observer use_loops = [](Call& call, c10::function_ref<std::vector<Tensor>()> run) { take_over(call, run()); };
  observe(open_steps > 0 ? use_loops : nullptr);
}

TORCH_LIBRARY_FRAGMENT(forage, m) { m.def("count_steps", count_steps); }

}  // namespace forage
