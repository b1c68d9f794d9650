#include "observer.h"

namespace forage {
namespace {

// This key is for tensors without data, which Forage never makes.
constexpr c10::DispatchKey kKey = c10::DispatchKey::Fake;

thread_local Observer current = nullptr;

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, std::vector<c10::IValue>* stack) {
  const c10::DispatchKeySet below = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey);
  if (!current || op.operator_name().getNamespace() == "forage") return op.redispatchBoxed(below, stack);
  const c10::impl::ExcludeDispatchKeyGuard inside(kKey);
  const auto& declared = op.schema().arguments();
  const size_t base = stack->size() - declared.size();
  Call call{op, {stack->begin() + base, stack->end()}};
  for (size_t i = 0; i < declared.size(); i++) {
    const c10::AliasInfo* alias = declared[i].alias_info();
    collect(call.arguments[i], alias && alias->isWrite() ? call.written : call.reads);
  }
  current(call, [&] {
    op.redispatchBoxed(below, stack);
    std::vector<at::Tensor> results;
    for (size_t i = base; i < stack->size(); i++) collect((*stack)[i], results);
    return results;
  });
}

// A key can have one fallback, and newer releases of libtorch have taken this key's. An operator's own kernel comes before it.
auto* intercept_all() {
  auto& dispatcher = c10::Dispatcher::singleton();
  auto* handles = new std::vector<c10::RegistrationHandleRAII>;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    handles->push_back(dispatcher.registerImpl(name, kKey, c10::KernelFunction::makeFromBoxedFunction<&intercept>(), {}, nullptr, "forage"));
  }
  return handles;
}

}  // namespace

void observe(Observer observer) {
  [[maybe_unused]] static const auto* const registered = intercept_all();
  current = observer;
  c10::impl::tls_set_dispatch_key_included(kKey, observer != nullptr);
}

void collect(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) tensors.push_back(value.toTensor());
  if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect(item, tensors);
  }
}

}  // namespace forage
