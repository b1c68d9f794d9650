// The whole C interface: look an operator up by name, call it through libtorch's dispatcher, and
// free handles. Everything else that Go needs is registered as an operator named forage::*.
//
// Arguments and results are sequences of 64-bit words: a kind, then a value. torch/call.go is
// the other end. Each function returns null, or an error's text that lasts until the next call.
#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <cstring>
#include <sstream>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

using c10::IValue;
using c10::TypeKind;

// A string's value is its length, and its bytes follow. A list's is its length, and its items
// follow. A keyword is a string, followed by the argument that it names.
enum Kind : int64_t { kNone, kTensor, kInt, kFloat, kBool, kString, kList, kGenerator, kKeyword };
constexpr const char* kKindNames[] = {"nil", "a tensor", "an integer", "a float", "a bool", "a string", "a list", "a generator", "a keyword"};

template <class Impl>
c10::intrusive_ptr<Impl> borrow(int64_t handle) {
  return c10::intrusive_ptr<Impl>::reclaim_copy(static_cast<Impl*>(reinterpret_cast<c10::intrusive_ptr_target*>(handle)));
}

int64_t handle_of(c10::intrusive_ptr_target* owned) { return reinterpret_cast<int64_t>(owned); }

// Turns words into the values that an operator's schema asks for.
struct Reader {
  const int64_t* at;

  std::string text(int64_t length) {
    std::string s(reinterpret_cast<const char*>(at), length);
    at += (length + 7) / 8;
    return s;
  }

  IValue read(const c10::Type& type, const c10::Argument& argument) {
    const auto kind = static_cast<Kind>(at[0]);
    const TypeKind want = type.kind();
    if (want == TypeKind::OptionalType && kind != kNone) return read(*type.containedType(0), argument);
    if (want == TypeKind::ListType && kind == kInt && type.containedType(0)->kind() == TypeKind::IntType) {
      at += 2;
      return c10::List<int64_t>({at[-1]});
    }
    const int64_t value = at[1];
    at += 2;
    switch (kind) {
      case kNone:
        if (want == TypeKind::OptionalType) return {};
        break;
      case kTensor:
        if (want == TypeKind::TensorType) return at::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>(borrow<c10::TensorImpl>(value)));
        break;
      case kInt:
        if (want == TypeKind::IntType || want == TypeKind::NumberType) return value;
        if (want == TypeKind::FloatType) return static_cast<double>(value);
        if (want == TypeKind::TensorType) return at::native::wrapped_scalar_tensor(value);
        break;
      case kFloat: {
        double number;
        std::memcpy(&number, &value, sizeof number);
        if (want == TypeKind::FloatType || want == TypeKind::NumberType) return number;
        if (want == TypeKind::TensorType) return at::native::wrapped_scalar_tensor(number);
        break;
      }
      case kBool:
        if (want == TypeKind::BoolType || want == TypeKind::NumberType) return value != 0;
        break;
      case kString:
        if (want == TypeKind::StringType) return text(value);
        if (want == TypeKind::DeviceObjType) return c10::Device(text(value));
        break;
      case kList:
        if (want == TypeKind::ListType) {
          const auto element = type.containedType(0);
          c10::impl::GenericList list(element);
          list.reserve(value);
          for (int64_t i = 0; i < value; i++) list.push_back(read(*element, argument));
          return list;
        }
        break;
      case kGenerator:
        if (want == TypeKind::GeneratorType) return at::Generator(borrow<c10::GeneratorImpl>(value));
        break;
      case kKeyword:
        break;
    }
    TORCH_CHECK(false, "argument ", argument.name(), " must be ", argument.real_type()->str(), ", but got ", kKindNames[kind]);
  }
};

void read_arguments(const c10::FunctionSchema& schema, const int64_t* words, int64_t count, std::vector<IValue>& stack) {
  const auto& arguments = schema.arguments();
  stack.resize(arguments.size());
  c10::SmallVector<bool, 16> given(arguments.size(), false);
  size_t next = 0;
  for (Reader in{words}; in.at < words + count;) {
    size_t index = next;
    if (in.at[0] == kKeyword) {
      in.at += 2;
      const std::string name = in.text(in.at[-1]);
      const auto found = schema.argumentIndexWithName(name);
      TORCH_CHECK(found, "no argument is named ", name, " in ", schema);
      TORCH_CHECK(in.at < words + count, "the keyword ", name, " needs a value");
      index = *found;
    } else {
      TORCH_CHECK(next++ < arguments.size(), "too many arguments for ", schema);
    }
    stack[index] = in.read(*arguments[index].type(), arguments[index]);
    given[index] = true;
  }
  for (size_t i = 0; i < arguments.size(); i++) {
    if (given[i]) continue;
    TORCH_CHECK(arguments[i].default_value(), "argument ", arguments[i].name(), " is missing for ", schema);
    stack[i] = *arguments[i].default_value();
  }
}

// Whether the call would draw from libtorch's global generator, which no seed sets and no checkpoint stores.
bool draws_globally(const c10::OperatorHandle& op, const std::vector<IValue>& stack) {
  if (!op.hasTag(at::Tag::nondeterministic_seeded)) return false;
  for (size_t i = 0; i < stack.size(); i++) {
    const std::string& name = op.schema().arguments()[i].name();
    const IValue& value = stack[i];
    // Attention and recurrent layers draw only for their dropout.
    const bool no_dropout = (name == "dropout" || name == "dropout_p") && value.isDouble() && value.toDouble() == 0;
    const bool evaluating = (name == "train" || name == "training") && value.isBool() && !value.toBool();
    if (value.isGenerator() || no_dropout || evaluating) return false;
  }
  return true;
}

// Lists are flattened. Go owns the handles from here on.
void write(IValue value, std::vector<int64_t>& out) {
  const auto put = [&](Kind kind, int64_t word) {
    out.push_back(kind);
    out.push_back(word);
  };
  if (value.isTensor() && value.toTensor().defined()) {
    put(kTensor, handle_of(std::move(value).toTensor().unsafeReleaseTensorImpl()));
  } else if (value.isList()) {
    for (const IValue& item : value.toListRef()) write(item, out);
  } else if (value.isInt()) {
    put(kInt, value.toInt());
  } else if (value.isBool()) {
    put(kBool, value.toBool());
  } else if (value.isDouble()) {
    const double number = value.toDouble();
    int64_t bits;
    std::memcpy(&bits, &number, sizeof bits);
    put(kFloat, bits);
  } else if (value.isString()) {
    const std::string& text = value.toStringRef();
    put(kString, text.size());
    const size_t start = out.size();
    out.resize(start + (text.size() + 7) / 8);
    std::memcpy(out.data() + start, text.data(), text.size());
  } else if (value.isGenerator()) {
    put(kGenerator, handle_of(std::move(value).toGenerator().unsafeReleaseGeneratorImpl()));
  } else {
    put(kNone, 0);
  }
}

struct Thread {
  std::vector<IValue> stack;
  std::vector<int64_t> results;
  std::string error;
};
thread_local Thread thread;

template <class F>
const char* guarded(F body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const c10::Error& e) {
    thread.error = e.what_without_backtrace();
  } catch (const std::exception& e) {
    thread.error = e.what();
  } catch (...) {
    thread.error = "unknown C++ exception";
  }
  thread.stack.clear();
  return thread.error.c_str();
}

}  // namespace

EXPORT const char* forage_find(const char* name, const char* overload, void** op) {
  return guarded([&] {
    auto& dispatcher = c10::Dispatcher::singleton();
    if (const auto found = dispatcher.findSchema({name, overload})) {
      *op = new c10::OperatorHandle(*found);  // Go keeps it for the life of the process
      return;
    }
    std::ostringstream others;
    for (const auto& known : dispatcher.getAllOpNames()) {
      if (known.name == name) others << ' ' << known;
    }
    TORCH_CHECK(false, "no such operator", others.str().empty() ? "" : "; its overloads are", others.str());
  });
}

// The results are preceded by their length in words.
EXPORT const char* forage_call(void* op, int grad, const int64_t* words, int64_t count, const int64_t** results) {
  return guarded([&] {
    Thread& t = thread;
    const auto& handle = *static_cast<c10::OperatorHandle*>(op);
    read_arguments(handle.schema(), words, count, t.stack);
    TORCH_CHECK(!draws_globally(handle, t.stack),
                "it draws random numbers, but was given no generator, so a seed would not repeat it; use a Generator's methods, nn.Dropout, or an overload that takes a Generator");
    c10::GradMode::set_enabled(grad);
    handle.callBoxed(t.stack);
    t.results.assign(1, 0);
    for (IValue& value : t.stack) write(std::move(value), t.results);
    t.stack.clear();
    t.results[0] = t.results.size() - 1;
    *results = t.results.data();
  });
}

// Newest first, so that an autograd graph unwinds in short steps.
EXPORT const char* forage_free(const int64_t* handles, int64_t count) {
  return guarded([&] {
    while (count--) c10::raw::intrusive_ptr::decref(reinterpret_cast<c10::intrusive_ptr_target*>(handles[count]));
  });
}
