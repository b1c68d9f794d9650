// Package torch binds libtorch: tensors, gradients, generators and CUDA graphs, with no cgo flags
// to set and nothing to free by hand. The library is loaded on first use, after `forage setup`.
//
// # Sessions and scopes
//
// All tensor work happens inside a function given to [Run] or [Session.Do], which call it on a
// pinned thread and hand it a [Scope]. A scope owns tensors, and frees them together when its
// function returns. There are two rules:
//
//   - A tensor made by a scope's own method, such as [Scope.Zeros] or [Scope.Keep], belongs to that scope.
//   - The result of any other operation belongs to the innermost open scope.
//
// So weights are made once in an outer scope, and each pass of a loop runs in [Scope.With].
//
// # Mistakes
//
// Operations return no errors, so that mathematics reads as mathematics. A wrong shape, a tensor
// whose scope has ended, or a call from another goroutine panics with an [*Error], which Run and Do
// return with the file and line of the call. Nothing reaches freed memory, and no C++ exception reaches Go.
//
// # Operators
//
// Methods of [Tensor] cover the common operators, and [Scope.Call] reaches every other ATen operator
// by name. Shapes broadcast as in PyTorch. Tensors are float32 unless said otherwise, and live on
// the session's device.
//
// Networks, Adam, target updates and drawing a batch are single fused operators with SIMD kernels.
// Each has a twin of stock operators, which runs on other devices and CPUs; see [Options].Kernels.
//
// # Steps
//
// A [Step] is a function that does the same work on every call. It is captured once, as a CUDA graph
// or as a list of CPU kernels, and then replayed for as long as its Go code asks for that work.
// [Options].Strict checks without a GPU that one could.
// On the CPU, a step's operators on small tensors are loops of our own, whose last bits may differ from ATen's.
package torch
