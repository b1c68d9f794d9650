// Seeing every stock operator that a thread calls, those of backward passes too. They are caught
// by a dispatch key that lies between autograd and the devices' kernels.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace forage {

// One call of an operator.
struct Call {
  const c10::OperatorHandle& op;
  std::vector<c10::IValue> arguments;
  std::vector<at::Tensor> reads, written;  // the tensors among them; some may be undefined

  bool is_among(std::initializer_list<std::string_view> names) const { return std::find(names.begin(), names.end(), op.schema().name()) != names.end(); }
  // Whether it changes nothing, and its results follow from its arguments alone.
  bool pure() const { return written.empty() && !op.hasTag(at::Tag::nondeterministic_seeded); }
};

// An observer must call `run` once, which does the operator's work and returns its tensors.
using Observer = void (*)(Call& call, c10::function_ref<std::vector<at::Tensor>()> run);

// Sets the calling thread's observer. Null removes it.
void observe(Observer observer);

// Appends the tensors in a value.
void collect(const c10::IValue& value, std::vector<at::Tensor>& tensors);

}  // namespace forage
