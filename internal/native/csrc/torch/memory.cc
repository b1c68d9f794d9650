// Memory: refusing a block that does not fit, and measuring what some work would take without doing it.
//
// Work is measured on the meta device, whose tensors have shapes but no values. Its allocator here counts bytes.
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

#include <atomic>
#include <cstdlib>

namespace forage {
namespace {

using at::Tensor;
using c10::IValue;

// Linux grants memory that it does not have, and kills the process that then uses it. So this asks Go first.
struct GuardedAllocator final : c10::Allocator {
  // Returns null, or why so many bytes do not fit, in memory from malloc.
  using Refusal = char* (*)(int64_t bytes);
  // Asking takes a fraction of a millisecond, which is little beside filling this many bytes.
  static constexpr size_t kAskEvery = 64 << 20, kNegligible = 1 << 20;

  c10::Allocator* const inner = c10::GetCPUAllocator();
  const Refusal refusal;
  std::atomic<size_t> unasked{0};

  explicit GuardedAllocator(Refusal refusal) : refusal(refusal) {}

  c10::DataPtr allocate(size_t bytes) override {
    if (bytes >= kNegligible && (unasked += bytes) >= kAskEvery) {
      unasked = 0;
      const std::unique_ptr<char, decltype(&std::free)> reason(refusal(bytes), std::free);
      TORCH_CHECK(!reason, reason.get());
    }
    return inner->allocate(bytes);
  }
  c10::DeleterFnPtr raw_deleter() const override { return inner->raw_deleter(); }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
};

void guard_memory(int64_t refusal) { c10::SetCPUAllocator(new GuardedAllocator(reinterpret_cast<GuardedAllocator::Refusal>(refusal))); }

std::atomic<int64_t> meta_bytes{0};

// A block has no address, and its context is its size.
struct CountingAllocator final : c10::Allocator {
  static void release(void* bytes) { meta_bytes -= reinterpret_cast<int64_t>(bytes); }

  c10::DataPtr allocate(size_t bytes) override {
    meta_bytes += bytes;
    return {nullptr, reinterpret_cast<void*>(bytes), release, c10::kMeta};
  }
  void copy_data(void*, const void*, size_t) const override {}
};

Tensor meta(at::IntArrayRef shape, at::ScalarType type) { return at::detail::empty_meta(shape, type); }

// Many operators have their rule for shapes only in Python. Such a one is called on the CPU with zeros, and a short
// length in place of each long one. Its results then get the long ones back.
class Miniature {
 public:
  IValue shrink(const IValue& value) {
    if (value.isInt()) return shorten(value.toInt());
    if (value.isDevice()) return c10::Device(c10::kCPU);
    if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_meta()) {
      std::vector<int64_t> shape;
      for (const int64_t length : value.toTensor().sizes()) shape.push_back(shorten(length));
      const Tensor small = Tensor(at::detail::empty_cpu(shape, value.toTensor().scalar_type())).zero_();
      return tensors_.emplace_back(small, value.toTensor()).first;
    }
    return value.isList() ? each(value, &Miniature::shrink) : value;
  }

  IValue restore(const IValue& value) {
    if (value.isList()) return each(value, &Miniature::restore);
    if (!value.isTensor() || !value.toTensor().defined()) return value;
    const Tensor& result = value.toTensor();
    std::vector<int64_t> shape;
    for (const int64_t length : result.sizes()) shape.push_back(lengthen(length));
    for (const auto& [small, argument] : tensors_) {
      if (!result.is_same(small)) continue;
      return argument.sizes() == shape ? argument : argument.set_(meta(shape, result.scalar_type()));
    }
    return meta(shape, result.scalar_type());
  }

 private:
  // Lengths below this stay. The short ones are the numbers from it on.
  static constexpr int64_t kLong = 37;
  std::vector<int64_t> lengths_;
  std::vector<std::pair<Tensor, Tensor>> tensors_;  // each small one, with the argument that it stands for

  int64_t shorten(int64_t length) {
    if (length < kLong) return length;
    const int64_t index = std::find(lengths_.begin(), lengths_.end(), length) - lengths_.begin();
    if (index == static_cast<int64_t>(lengths_.size())) lengths_.push_back(length);
    return kLong + index;
  }

  int64_t lengthen(int64_t length) const {
    const int64_t index = length - kLong;
    return index >= 0 && index < static_cast<int64_t>(lengths_.size()) ? lengths_[index] : length;
  }

  IValue each(const IValue& list, IValue (Miniature::*change)(const IValue&)) {
    c10::impl::GenericList changed(list.toList().elementType());
    for (const IValue& item : list.toListRef()) changed.push_back((this->*change)(item));
    return changed;
  }
};

void call_in_miniature(const c10::OperatorHandle& op, std::vector<IValue>* stack) {
  const size_t base = stack->size() - op.schema().arguments().size();
  Miniature miniature;
  for (size_t i = base; i < stack->size(); i++) (*stack)[i] = miniature.shrink((*stack)[i]);
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  for (size_t i = base; i < stack->size(); i++) (*stack)[i] = miniature.restore((*stack)[i]);
}

void prepare_meta() {
  c10::SetAllocator(c10::kMeta, new CountingAllocator);
  auto& dispatcher = c10::Dispatcher::singleton();
  static auto* const handles = new std::vector<c10::RegistrationHandleRAII>;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op || !op->hasKernelForDispatchKey(c10::DispatchKey::CPU) || op->hasKernelForDispatchKey(c10::DispatchKey::Meta)) continue;
    const auto kernel = c10::KernelFunction::makeFromBoxedFunction<&call_in_miniature>();
    handles->push_back(dispatcher.registerImpl(name, c10::DispatchKey::Meta, kernel, {}, nullptr, "forage"));
  }
}

int64_t measured_bytes() { return meta_bytes; }

// What stands for a tensor over Go's memory, and so does not count.
Tensor over_nothing(at::IntArrayRef shape, at::ScalarType type) {
  const Tensor t = meta(shape, type);
  t.storage().set_data_ptr_noswap({nullptr, c10::kMeta});
  return t;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) {
  m.def("guard_memory", guard_memory);
  m.def("prepare_meta", prepare_meta);
  m.def("measured_bytes", measured_bytes);
  m.def("over_nothing", over_nothing);
}

}  // namespace forage
