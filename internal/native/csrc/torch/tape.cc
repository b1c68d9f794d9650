// Recording and replaying tapes. The fused operators add their own kernels through launch().
// Stock operators are caught by a dispatch key that lies between autograd and the CPU's kernels.
#include "tape.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <unordered_map>
#include <unordered_set>

#include "fused.h"

namespace forage {

thread_local Tape* tape = nullptr;

void Tape::add(at::TensorList reads, at::TensorList writes, bool pure, std::function<void()> work) {
  const auto hold = [&](at::TensorList tensors) {
    std::vector<const c10::StorageImpl*> storages;
    for (const at::Tensor& t : tensors) {
      if (!t.defined() || t.unsafeGetTensorImpl()->is_wrapped_number()) continue;
      held.emplace_back(t.storage(), t.storage().data());
      storages.push_back(t.storage().unsafeGetStorageImpl());
    }
    return storages;
  };
  entries.push_back({std::move(work), hold(reads), hold(writes), pure});
}

at::Tensor workspace(int64_t floats) {
  if (!tape) return blank({floats});
  for (const at::Tensor& block : tape->workspaces) {
    if (block.use_count() == 1 && block.storage().use_count() == 1 && block.numel() >= floats) return block;
  }
  return tape->workspaces.emplace_back(blank({floats}));
}

namespace {

using at::Tensor;
using c10::IValue;
using Stack = std::vector<IValue>;

// libtorch reserves this key for out-of-tree tensor modes, and does nothing on it itself.
constexpr c10::DispatchKey kKey = c10::DispatchKey::Fake;

bool among(std::string_view name, std::initializer_list<std::string_view> names) { return std::find(names.begin(), names.end(), name) != names.end(); }

void collect(const IValue& value, std::vector<Tensor>& tensors) {
  if (value.isTensor()) tensors.push_back(value.toTensor());
  if (value.isList()) {
    for (const IValue& item : value.toListRef()) collect(item, tensors);
  }
}

// The same memory with no history, and a shape that later operators cannot change.
IValue frozen(const IValue& value) {
  if (value.isTensor() && value.toTensor().defined()) return value.toTensor().variable_data();
  if (!value.isList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const IValue& item : value.toListRef()) list.push_back(frozen(item));
  return list;
}

// Finds the overload that writes into a given tensor. Some of those resize it on the way, which
// would move its memory, so only kinds that are known not to are taken.
std::optional<c10::OperatorHandle> out_variant(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const bool safe = op.hasTag(at::Tag::pointwise) ||
                    among(schema.name(), {"aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm", "aten::sum", "aten::mean", "aten::amin", "aten::amax",
                                          "aten::cat", "aten::gather", "aten::index_select", "aten::_softmax", "aten::_log_softmax"});
  if (!safe || schema.returns().size() != 1) return {};
  const auto alike = [](const c10::Argument& a, const c10::Argument& b) { return a.name() == b.name() && *a.type() == *b.type(); };
  for (const std::string& overload : {std::string("out"), schema.overload_name() + "_out", std::string("grad_input"), std::string("IntList_out")}) {
    const auto found = c10::Dispatcher::singleton().findSchema({schema.name(), overload});
    if (!found) continue;
    const auto& arguments = found->schema().arguments();
    if (arguments.back().is_out() && std::equal(schema.arguments().begin(), schema.arguments().end(), arguments.begin(), arguments.end() - 1, alike)) return found;
  }
  return {};
}

// Calls the operator, and copies any results that are not written in place to where the recorded call had them.
std::function<void()> call_again(c10::OperatorHandle op, Stack arguments, std::vector<Tensor> results) {
  return [=, stack = Stack(), fresh = std::vector<Tensor>()]() mutable {
    stack = arguments;
    op.callBoxed(stack);
    if (results.empty()) return;
    for (const IValue& value : stack) collect(value, fresh);
    for (size_t i = 0; i < results.size(); i++) {
      if (results[i].defined() && !results[i].is_alias_of(fresh[i])) results[i].copy_(fresh[i]);
    }
    fresh.clear();
    stack.clear();
  };
}

void note(const c10::OperatorHandle& op, Stack arguments, std::vector<Tensor> results) {
  const c10::FunctionSchema& schema = op.schema();
  const std::string& name = schema.name();
  std::vector<Tensor> reads, written;
  for (size_t i = 0; i < arguments.size(); i++) {
    const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
    collect(arguments[i], alias && alias->isWrite() ? written : reads);
    arguments[i] = frozen(arguments[i]);
  }
  const auto is_view = [&](const Tensor& result) {
    return std::any_of(reads.begin(), reads.end(), [&](const Tensor& t) { return t.defined() && result.defined() && t.is_alias_of(result); });
  };
  const bool only_shapes = written.empty() ? std::all_of(results.begin(), results.end(), is_view) : op.hasTag(at::Tag::inplace_view);
  if (only_shapes || among(name, {"aten::empty", "aten::empty_like", "aten::empty_strided", "aten::new_empty", "aten::new_empty_strided"})) return;

  for (const Tensor& t : written) {
    if (t.defined()) tape->versions.push_back(t.unsafeGetTensorImpl()->version_counter());
  }
  for (Tensor& t : results) t = frozen(t).toTensor();
  const bool pure = written.empty() && !op.hasTag(at::Tag::nondeterministic_seeded);
  std::function<void()> work = results.size() == 1 && results[0].defined() ? plain_loop(op.operator_name(), arguments, results[0]) : nullptr;
  if (!work) {
    if (const auto out = written.empty() ? out_variant(op) : std::nullopt) {
      arguments.emplace_back(results[0]);
      work = call_again(*out, arguments, {});
    } else {
      work = call_again(op, arguments, results);
    }
  }
  if (among(name, {"aten::ones_like", "aten::zeros_like", "aten::full_like", "aten::new_zeros", "aten::new_ones"})) reads.clear();  // only the shape
  written.insert(written.end(), results.begin(), results.end());
  tape->add(reads, written, pure, std::move(work));
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const c10::DispatchKeySet below = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey);
  if (!tape || op.operator_name().getNamespace() == "forage") return op.redispatchBoxed(below, stack);
  const c10::impl::ExcludeDispatchKeyGuard inside(kKey);
  const size_t base = stack->size() - op.schema().arguments().size();
  Stack arguments(stack->begin() + base, stack->end());
  op.redispatchBoxed(below, stack);
  std::vector<Tensor> results;
  for (size_t i = base; i < stack->size(); i++) collect((*stack)[i], results);
  note(op, std::move(arguments), std::move(results));
}

// Drops the entries whose results are the same in every call, such as the gradient of a mean.
void fold_constants(Tape& t) {
  std::unordered_map<const c10::StorageImpl*, int> writers;
  for (const Tape::Entry& e : t.entries) {
    for (const auto* storage : e.writes) writers[storage]++;
  }
  std::unordered_set<const c10::StorageImpl*> constant;
  std::vector<Tape::Entry> kept;
  for (Tape::Entry& e : t.entries) {
    if (e.pure && std::all_of(e.reads.begin(), e.reads.end(), [&](auto* s) { return constant.count(s); }) &&
        std::all_of(e.writes.begin(), e.writes.end(), [&](auto* s) { return writers[s] == 1; })) {
      constant.insert(e.writes.begin(), e.writes.end());
    } else {
      kept.push_back(std::move(e));
    }
  }
  t.entries = std::move(kept);
}

Tape* tape_at(int64_t address) { return reinterpret_cast<Tape*>(address); }

int64_t tape_new() {
  [[maybe_unused]] static torch::Library* const registered = [] {
    auto* library = new torch::Library(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
    library->fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
    return library;
  }();
  return reinterpret_cast<int64_t>(new Tape);
}

void tape_begin(int64_t address) {
  tape = tape_at(address);
  c10::impl::tls_set_dispatch_key_included(kKey, true);
}

void tape_end(int64_t address) {
  c10::impl::tls_set_dispatch_key_included(kKey, false);
  tape = nullptr;
  for (const auto& [storage, data] : tape_at(address)->held) {
    TORCH_CHECK(storage.data() == data, "it resizes a tensor that it has used");
    storage.unsafeGetStorageImpl()->set_resizable(false);
  }
  fold_constants(*tape_at(address));
}

void tape_replay(int64_t address) {
  Tape& t = *tape_at(address);
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  for (const Tape::Entry& entry : t.entries) entry.work();
  for (c10::VariableVersion& version : t.versions) version.bump();
}

void tape_free(int64_t address) { delete tape_at(address); }

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) {
  m.def("tape_new", tape_new);
  m.def("tape_begin", tape_begin);
  m.def("tape_end", tape_end);
  m.def("tape_replay", tape_replay);
  m.def("tape_free", tape_free);
}

}  // namespace forage
