// The networks of mlp.cc on a GPU.
#include "gpu.h"

namespace forage::gpu {
namespace {

using at::Tensor;

int64_t members_of(const Tensor& params) { return params.dim() == 2 ? params.size(0) : 1; }

Net describe(at::TensorList operands, at::IntArrayRef sizes) {
  Net net{};
  net.layers = sizes.size() - 1;
  net.rows = operands[1].size(-2);
  net.params = operands[0].const_data_ptr<float>();
  for (int l = 0; l <= net.layers; l++) {
    net.sizes[l] = sizes[l];
    net.starts[l + 1] = net.starts[l] + sizes[l];
    if (l > 0) net.weights[l] = net.weights[l - 1] + (sizes[l - 1] + 1) * sizes[l];
  }
  return net;
}

}  // namespace

// Each block reads all of a member's weights, so large products are left to cuBLAS.
bool suits(at::TensorList operands, at::IntArrayRef sizes) {
  constexpr int64_t kMaxProducts = 128 << 20, kMaxRows = 8192, kMaxMembers = 65535;
  const int64_t rows = operands[1].size(-2);
  return operands.size() <= kMaxInputs + 1 && sizes.size() <= kMaxLayers + 1 && *std::max_element(sizes.begin(), sizes.end()) <= kMaxWidth &&
         members_of(operands[0]) <= kMaxMembers && rows <= kMaxRows && rows * operands[0].numel() <= kMaxProducts &&
         std::all_of(operands.begin(), operands.end(), fusable);
}

Tensor forward(at::TensorList operands, at::IntArrayRef sizes, simd::Activation activation, at::IntArrayRef shape, Tensor* saved) {
  const Tensor& params = operands[0];
  const int64_t members = members_of(params);
  Forward a{describe(operands, sizes), static_cast<int>(activation)};
  for (const Tensor& input : operands.slice(1)) a.inputs[a.count++] = {input.const_data_ptr<float>(), static_cast<int>(input.size(-1)), input.dim() == 3};
  const Tensor output = params.new_empty(shape);
  a.output = output.data_ptr<float>();
  if (saved) {
    *saved = params.new_empty({2, members, a.net.rows, a.net.starts[sizes.size()]});
    a.values = saved->data_ptr<float>();
    a.slopes = a.values + saved->stride(0);
  }
  launch("mlp_forward", blocks_for(a.net.rows, kRows), members, &a, operands, {output, saved ? *saved : Tensor()});
  return output;
}

std::vector<Tensor> backward(at::TensorList operands, at::IntArrayRef sizes, const Tensor& saved, const Tensor& gradient, c10::ArrayRef<bool> wanted) {
  const Tensor& params = operands[0];
  const Net net = describe(operands, sizes);
  const int64_t members = members_of(params);
  const Tensor deltas = params.new_empty(saved.sizes().slice(1));
  const bool to_inputs = std::count(wanted.begin() + 1, wanted.end(), true) > 0;
  const float* values = saved.const_data_ptr<float>();
  const Propagate down{net, to_inputs ? 0 : 1, gradient.const_data_ptr<float>(), values + saved.stride(0), deltas.data_ptr<float>()};
  launch("mlp_propagate", blocks_for(net.rows, kRows), members, &down, {params, gradient, saved}, deltas);

  std::vector<Tensor> result(operands.size());
  if (wanted[0]) {
    result[0] = params.new_empty(params.sizes());
    WeightGradient a{net, {}, values, down.deltas, result[0].data_ptr<float>()};
    for (int l = 0; l < net.layers; l++) a.tiles[l + 1] = a.tiles[l] + blocks_for(sizes[l] + 1, kTile) * blocks_for(sizes[l + 1], kTile);
    launch("mlp_weight_gradient", a.tiles[net.layers], members, &a, {saved, deltas}, result[0]);
  }
  // An input that the members share gets the sum of their gradients.
  for (size_t i = 1, start = 0; i < operands.size(); start += operands[i++].size(-1)) {
    if (!wanted[i]) continue;
    const Tensor each = deltas.narrow(2, start, operands[i].size(-1));
    result[i] = operands[i].dim() == 3 ? each : members == 1 ? each.squeeze(0) : each.sum(0);
  }
  return result;
}

}  // namespace forage::gpu
