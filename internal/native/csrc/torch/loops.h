// Bare loops that stand in for stock operators on small tensors, inside a step. Between the large
// products ATen's code has left the caches, and setting up one of its operators takes ten or more
// microseconds, which is far longer than a batch of 256 numbers takes to add.
//
// A loop may round differently from ATen. So a step's plain calls use the loops as its replays do.
#pragma once

#include <functional>

#include "observer.h"

namespace forage {

// Given a call that has run, returns a loop that does it again into the same result, or null.
// If the call was pure, the loop's numbers have replaced ATen's.
std::function<void()> take_over(const Call& call, c10::ArrayRef<at::Tensor> results);

// Sets the observer for a thread that records nothing: in a step, one that calls take_over.
void observe_plainly();

}  // namespace forage
