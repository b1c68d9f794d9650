// An ensemble of multi-layer perceptrons as one autograd operator over one flat parameter buffer.
//
// The buffer is [P], or [E,P] for E members. Layer by layer it holds the weights [out,in], the
// bias [out] and, for a hidden layer with LayerNorm, its gain and offset. Each input is [B,k], or
// [E,B,k] with its own rows per member; they are joined along k. The output is [B,out] or
// [E,B,out], and loses its last axis if `scalar` is set.
//
// A hidden layer is linear, activation, LayerNorm, dropout, skip. Dropout multiplies by that layer's
// mask, if any are given. With `residual`, a hidden layer as wide as the hidden one before adds its input.
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/silu.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include "fused.h"
#include "gpu.h"

namespace forage {
namespace {

using at::Tensor;
using simd::Activation;
using simd::kPanel;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Tensor activate(const Tensor& x, std::string_view name) {
  if (name == "relu") return x.relu();
  if (name == "tanh") return x.tanh();
  if (name == "silu") return at::silu(x);
  if (name == "elu") return at::elu(x);
  if (name == "gelu") return at::gelu(x);
  TORCH_CHECK(name == "leaky_relu", "unknown activation ", name);
  return at::leaky_relu(x);
}

// The activations that have kernels, in the order of their enum.
constexpr std::string_view kFused[] = {"", "relu", "tanh", "silu", "elu"};

// The lengths of a member's parameters, in the buffer's order.
c10::SmallVector<int64_t, 16> pieces(at::IntArrayRef sizes, bool layer_norm) {
  c10::SmallVector<int64_t, 16> lengths;
  for (size_t l = 1; l < sizes.size(); l++) {
    lengths.append({sizes[l] * sizes[l - 1], sizes[l]});
    if (layer_norm && l + 1 < sizes.size()) lengths.append({sizes[l], sizes[l]});
  }
  return lengths;
}

// What follows each activation.
struct Extras {
  bool layer_norm = false, residual = false;
  at::TensorList masks;

  bool any() const { return layer_norm || residual || !masks.empty(); }
};

Tensor twin(at::TensorList inputs, const Tensor& params, at::IntArrayRef sizes, std::string_view activation, const Extras& extras, bool scalar) {
  const int64_t members = params.dim() == 2 ? params.size(0) : 1;
  std::vector<Tensor> parts;
  for (const Tensor& input : inputs) parts.push_back(input.expand({members, input.size(-2), input.size(-1)}));
  Tensor x = parts.size() == 1 ? parts[0] : at::cat(parts, -1);

  // One split, so that backward joins the gradients with one copy.
  const auto split = params.view({members, 1, -1}).split_with_sizes(pieces(sizes, extras.layer_norm), -1);
  auto piece = split.begin();
  for (size_t l = 1; l < sizes.size(); l++) {
    const Tensor input = x;
    x = at::baddbmm(piece[1], x, piece[0].view({members, sizes[l], sizes[l - 1]}).transpose(1, 2));
    piece += 2;
    if (l + 1 == sizes.size()) break;
    x = activate(x, activation);
    if (extras.layer_norm) {
      x = piece[1].addcmul(at::layer_norm(x, {sizes[l]}), piece[0]);
      piece += 2;
    }
    if (!extras.masks.empty()) x = x.mul(extras.masks[l - 1]);
    if (extras.residual && l > 1 && sizes[l] == sizes[l - 1]) x = input.add(x);
  }
  if (scalar) x = x.squeeze(-1);
  return params.dim() == 2 ? x : x.squeeze(0);
}

// Where things lie for one call. A block is one member's panels, of all layers, for 64 rows.
struct Layout {
  c10::SmallVector<int64_t, 8> sizes;
  Activation activation;
  int64_t layers, members, rows, panels;
  c10::SmallVector<int64_t, 8> weights;  // offset of layer l in a member's parameters; the last is their count
  c10::SmallVector<int64_t, 8> panel;    // offset of layer l's input in a block; the last is its size

  Layout(at::IntArrayRef sizes, Activation activation, const Tensor& params, const Tensor& input)
      : sizes(sizes), activation(activation), layers(sizes.size() - 1), members(params.dim() == 2 ? params.size(0) : 1), rows(input.size(-2)),
        panels((rows + kPanel - 1) / kPanel), weights{0}, panel{0} {
    for (int64_t l = 0; l < layers; l++) weights.push_back(weights[l] + (sizes[l] + 1) * sizes[l + 1]);
    for (int64_t l = 0; l <= layers; l++) panel.push_back(panel[l] + sizes[l] * kPanel);
  }

  int64_t blocks() const { return members * panels; }
  // SiLU's slopes follow the panels, laid out like them.
  int64_t slopes() const { return activation == Activation::kSilu ? panel.back() : 0; }
  int64_t block_size() const { return panel.back() + slopes(); }
  int64_t flops() const { return 2 * members * rows * weights.back(); }
  int64_t member(int64_t block) const { return block / panels; }
  int64_t rows_in(int64_t block) const { return std::min(kPanel, rows - block % panels * kPanel); }
  // The block's first row, in a tensor with or without a member axis.
  int64_t first_row(int64_t block, bool per_member) const { return (per_member ? member(block) * rows : 0) + block % panels * kPanel; }
};

void from_panel(const float* panel, int64_t count, int64_t width, bool add, float* rows) {
  if (width == 1 && !add) return void(std::copy_n(panel, count, rows));
  for (int64_t f = 0; f < width; f++) {
    for (int64_t r = 0; r < count; r++) rows[r * width + f] = panel[f * kPanel + r] + (add ? rows[r * width + f] : 0.0f);
  }
}

// With `kept`, the activations stay there for backward. Without, each thread reuses one block.
Tensor forward(at::TensorList operands, const Layout& net, bool scalar, Tensor* kept) {
  struct Input {
    const float* rows;
    int64_t width;
    bool per_member;
  };
  const Tensor& params = operands[0];
  const int64_t axes[] = {net.members, net.rows, net.sizes.back()};
  const at::IntArrayRef shape = at::IntArrayRef(axes).slice(params.dim() == 1, params.dim() + 1 - scalar);
  if (params.is_cuda()) return gpu::forward(operands, net.sizes, net.activation, shape, kept);

  c10::SmallVector<Input, 3> inputs;
  for (const Tensor& t : operands.slice(1)) inputs.push_back({t.const_data_ptr<float>(), t.size(-1), t.dim() == 3});
  Tensor output = blank(shape);
  if (kept) *kept = workspace(net.blocks() * net.block_size());
  float* const saved = kept ? kept->data_ptr<float>() : nullptr;
  const Tensor scratch = saved ? Tensor() : workspace(omp_get_max_threads() * net.block_size());
  float *const blocks = saved ? saved : scratch.data_ptr<float>(), *const out = output.data_ptr<float>();

  launch(operands, output, [=, k = kernels, all_weights = params.const_data_ptr<float>()] {
    parallel(net.blocks(), net.flops(), [&](int64_t b) {
      float* block = blocks + (saved ? b : omp_get_thread_num()) * net.block_size();
      float* joined = block;
      for (const Input& input : inputs) {
        k->to_panel(input.rows + net.first_row(b, input.per_member) * input.width, net.rows_in(b), input.width, joined);
        joined += input.width * kPanel;
      }
      for (int64_t l = 0; l < net.layers; l++) {
        const float* w = all_weights + net.member(b) * net.weights.back() + net.weights[l];
        const int64_t in = net.sizes[l], width = net.sizes[l + 1];
        const Activation f = l + 1 < net.layers ? net.activation : Activation::kNone;
        float* y = block + net.panel[l + 1];
        k->forward(w, w + in * width, width, in, block + net.panel[l], f, y);
        if (f == Activation::kSilu) k->silu(width * kPanel, y, saved ? y + net.slopes() : nullptr);
      }
      from_panel(block + net.panel[net.layers], net.rows_in(b), net.sizes.back(), false, out + net.first_row(b, true) * net.sizes.back());
    });
  });
  return output;
}

// Carries the output's gradient back through the layers, into blocks laid out like the activations.
void propagate(const Tensor& gradient, const Tensor& params, const Layout& net, const float* saved, bool to_inputs, float* deltas) {
  launch({gradient, params}, {}, [=, k = kernels, all_weights = params.const_data_ptr<float>(), top = gradient.const_data_ptr<float>()] {
    parallel(net.blocks(), net.flops(), [&](int64_t b) {
      float* delta = deltas + b * net.block_size();
      k->to_panel(top + net.first_row(b, true) * net.sizes.back(), net.rows_in(b), net.sizes.back(), delta + net.panel[net.layers]);
      for (int64_t l = net.layers - 1; l >= (to_inputs ? 0 : 1); l--) {
        const float* w = all_weights + net.member(b) * net.weights.back() + net.weights[l];
        k->backward(w, net.sizes[l + 1], net.sizes[l], delta + net.panel[l + 1], saved + b * net.block_size() + net.slopes() + net.panel[l],
                    l > 0 ? net.activation : Activation::kNone, delta + net.panel[l]);
      }
    });
  });
}

// Threads share out blocks of a layer's inputs rather than the batch, so that nothing is summed across them.
Tensor parameter_gradient(const Tensor& params, const Layout& net, const float* saved, const float* deltas) {
  struct Task {
    int64_t member, layer, input;  // with no input, it is the biases
  };
  std::vector<Task> tasks;
  for (int64_t member = 0; member < net.members; member++) {
    for (int64_t l = 0; l < net.layers; l++) {
      for (int64_t input = 0; input < net.sizes[l]; input += kPanel) tasks.push_back({member, l, input});
      tasks.push_back({member, l, -1});
    }
  }
  Tensor gradient = blank(params.sizes());
  launch({}, gradient, [=, k = kernels, all = gradient.data_ptr<float>()] {
    parallel(tasks.size(), net.flops(), [&](int64_t task) {
      const auto [member, l, input] = tasks[task];
      const int64_t start = member * net.panels * net.block_size(), in = net.sizes[l], width = net.sizes[l + 1];
      const simd::Panels dy{deltas + start + net.panel[l + 1], net.block_size()};
      float* dw = all + member * net.weights.back() + net.weights[l];
      if (input < 0) return k->bias_gradient(dy, net.panels, width, dw + width * in);
      k->weight_gradient(dy, {saved + start + net.panel[l] + input * kPanel, net.block_size()}, net.panels, width, std::min(kPanel, in - input), in, dw + input);
    });
  });
  return gradient;
}

// An input that the members share gets the sum of their gradients.
Tensor input_gradient(const Tensor& input, const Layout& net, const float* deltas) {
  Tensor gradient = blank(input.sizes());
  launch({}, gradient, [=, width = input.size(-1), per_member = input.dim() == 3, rows = gradient.data_ptr<float>()] {
    for (int64_t b = 0; b < net.blocks(); b++) {
      from_panel(deltas + b * net.block_size(), net.rows_in(b), width, !per_member && net.member(b) > 0, rows + net.first_row(b, per_member) * width);
    }
  });
  return gradient;
}

// Gradients that can be differentiated again come from running the twin afresh. It gets aliases,
// so that an input which is given twice, or derives from another, is not counted twice.
variable_list twin_gradients(AutogradContext* ctx, at::TensorList operands, const Layout& net, const Tensor& gradient) {
  const bool differentiable = c10::GradMode::is_enabled();
  const c10::AutoGradMode record(true);
  variable_list aliases, wanted, result(operands.size());
  for (size_t i = 0; i < operands.size(); i++) {
    aliases.push_back(operands[i].alias());
    if (ctx->needs_input_grad(i)) wanted.push_back(aliases[i]);
  }
  const Tensor output = twin(at::TensorList(aliases).slice(1), aliases[0], net.sizes, kFused[static_cast<int>(net.activation)], {},
                             /*scalar=*/gradient.dim() == aliases[0].dim());
  const auto found = torch::autograd::grad({output}, wanted, {gradient}, differentiable, differentiable);
  for (size_t i = 0, next = 0; i < operands.size(); i++) {
    if (ctx->needs_input_grad(i)) result[i] = found[next++];
  }
  return result;
}

// The operands are the parameters and then the inputs.
struct FusedMLP : torch::autograd::Function<FusedMLP> {
  static Tensor forward(AutogradContext* ctx, at::TensorList operands, const Layout& net, bool scalar) {
    variable_list keep = operands.vec();
    Tensor output = forage::forward(operands, net, scalar, &keep.emplace_back());
    ctx->save_for_backward(std::move(keep));
    ctx->saved_data["sizes"] = at::IntArrayRef(net.sizes);
    ctx->saved_data["activation"] = static_cast<int64_t>(net.activation);
    return output;
  }

  static variable_list backward(AutogradContext* ctx, variable_list gradients) {
    const variable_list kept = ctx->get_saved_variables();
    const at::TensorList operands(kept.data(), kept.size() - 1);
    const Tensor& params = operands[0];
    const Layout net(ctx->saved_data["sizes"].toDimVector(), static_cast<Activation>(ctx->saved_data["activation"].toInt()), params, operands[1]);
    variable_list result(operands.size());
    if (c10::GradMode::is_enabled() || !kernels) {
      result = twin_gradients(ctx, operands, net, gradients[0]);
    } else if (params.is_cuda()) {
      c10::SmallVector<bool, 4> wanted;
      for (size_t i = 0; i < operands.size(); i++) wanted.push_back(ctx->needs_input_grad(i));
      result = gpu::backward(operands, net.sizes, kept.back(), gradients[0].contiguous(), wanted);
    } else {
      const float* saved = kept.back().const_data_ptr<float>();
      const Tensor storage = workspace(net.blocks() * net.block_size());
      float* deltas = storage.data_ptr<float>();
      bool to_inputs = false;
      for (size_t i = 1; i < operands.size(); i++) to_inputs |= ctx->needs_input_grad(i);

      propagate(gradients[0].contiguous(), params, net, saved, to_inputs, deltas);
      if (ctx->needs_input_grad(0)) result[0] = parameter_gradient(params, net, saved, deltas);
      for (size_t i = 1; i < operands.size(); deltas += operands[i++].size(-1) * kPanel) {
        if (ctx->needs_input_grad(i)) result[i] = input_gradient(operands[i], net, deltas);
      }
    }
    result.resize(operands.size() + 2);  // none for `net` and `scalar`
    return result;
  }
};

void check_shapes(at::TensorList inputs, const Tensor& params, at::IntArrayRef sizes, bool layer_norm, bool scalar) {
  TORCH_CHECK(!inputs.empty() && sizes.size() >= 2, "a network needs an input and a layer");
  TORCH_CHECK(*std::min_element(sizes.begin(), sizes.end()) > 0 && (!scalar || sizes.back() == 1), "bad layer sizes ", sizes);
  const auto lengths = pieces(sizes, layer_norm);
  TORCH_CHECK((params.dim() == 1 || params.dim() == 2) && params.size(-1) == std::accumulate(lengths.begin(), lengths.end(), int64_t{0}),
              "the parameters do not fit the layer sizes ", sizes);
  int64_t width = 0;
  for (const Tensor& input : inputs) {
    TORCH_CHECK(input.dim() == 2 || (input.dim() == 3 && params.dim() == 2 && input.size(0) == params.size(0)),
                "an input must be [rows, features], or [members, rows, features] for an ensemble");
    TORCH_CHECK(input.size(-2) == inputs[0].size(-2), "the inputs differ in their number of rows");
    width += input.size(-1);
  }
  TORCH_CHECK(width == sizes[0], "the network takes ", sizes[0], " features, but got ", width);
}

Tensor mlp(at::TensorList inputs, const Tensor& params, at::IntArrayRef sizes, std::string_view activation, bool layer_norm, bool residual,
           at::TensorList masks, bool scalar) {
  check_shapes(inputs, params, sizes, layer_norm, scalar);
  TORCH_CHECK(masks.empty() || masks.size() + 2 == sizes.size(), "dropout needs a mask for each hidden layer");
  const Extras extras{layer_norm, residual, masks};
  const auto* fused = std::find(kFused + 1, std::end(kFused), activation);
  const bool has_kernels = fused != std::end(kFused) && !extras.any() && inputs[0].size(-2) > 0;
  c10::SmallVector<Tensor, 4> operands{params};
  operands.append(inputs.begin(), inputs.end());
  if (!has_kernels || !(std::all_of(operands.begin(), operands.end(), fusable) || gpu::suits(operands, sizes))) {
    return twin(inputs, params, sizes, activation, extras, scalar);
  }
  for (Tensor& operand : operands) operand = operand.contiguous();
  const Layout net(sizes, static_cast<Activation>(fused - kFused), params, inputs[0]);
  const auto needs_gradient = [](const Tensor& t) { return t.requires_grad(); };
  if (c10::GradMode::is_enabled() && std::any_of(operands.begin(), operands.end(), needs_gradient)) {
    return FusedMLP::apply(at::TensorList(operands), net, scalar);
  }
  return forward(operands, net, scalar, nullptr);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) { m.def("mlp", mlp); }

}  // namespace forage
