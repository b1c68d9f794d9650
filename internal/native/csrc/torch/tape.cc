// Recording and replaying tapes. The fused operators add their own kernels through launch().
// Stock operators are seen by an observer.
#include "tape.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/library.h>

#include <unordered_map>
#include <unordered_set>

#include "fused.h"
#include "loops.h"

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
std::optional<c10::OperatorHandle> out_variant(const Call& call) {
  const c10::FunctionSchema& schema = call.op.schema();
  const bool safe = call.op.hasTag(at::Tag::pointwise) ||
                    call.is_among({"aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm", "aten::sum", "aten::mean", "aten::amin", "aten::amax",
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

void note(Call& call, c10::function_ref<std::vector<Tensor>()> run) {
  const c10::OperatorHandle& op = call.op;
  Stack& arguments = call.arguments;
  std::vector<Tensor> results = run(), &reads = call.reads, &written = call.written;
  for (IValue& argument : arguments) argument = frozen(argument);
  const auto is_view = [&](const Tensor& result) {
    return std::any_of(reads.begin(), reads.end(), [&](const Tensor& t) { return t.defined() && result.defined() && t.is_alias_of(result); });
  };
  const bool only_shapes = written.empty() ? std::all_of(results.begin(), results.end(), is_view) : op.hasTag(at::Tag::inplace_view);
  if (only_shapes || call.is_among({"aten::empty", "aten::empty_like", "aten::empty_strided", "aten::new_empty", "aten::new_empty_strided"})) return;

  for (const Tensor& t : written) {
    if (t.defined()) tape->versions.push_back(t.unsafeGetTensorImpl()->version_counter());
  }
  for (Tensor& t : results) t = frozen(t).toTensor();
  const bool pure = call.pure();
  std::function<void()> work = take_over(call, results);
  if (!work) {
    if (const auto out = written.empty() ? out_variant(call) : std::nullopt) {
      arguments.emplace_back(results[0]);
      work = call_again(*out, arguments, {});
    } else {
      work = call_again(op, arguments, results);
    }
  }
  if (call.is_among({"aten::ones_like", "aten::zeros_like", "aten::full_like", "aten::new_zeros", "aten::new_ones"})) reads.clear();  // only the shape
  written.insert(written.end(), results.begin(), results.end());
  tape->add(reads, written, pure, std::move(work));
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

int64_t tape_new() { return reinterpret_cast<int64_t>(new Tape); }

void tape_begin(int64_t address) {
  tape = tape_at(address);
  observe(note);
}

void tape_end(int64_t address) {
  observe_plainly();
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
