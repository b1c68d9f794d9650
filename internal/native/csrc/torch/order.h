// Works out which kernels of a CUDA graph must wait for which. It needs neither libtorch nor CUDA,
// so it is tested without a GPU.
//
// The allocator hands freed memory out again at once, which is safe only in a chain. So the caller
// keeps every small block until the capture ends. A large one may be freed, so work on it is a
// barrier; such work fills the GPU anyway.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <vector>

namespace forage {

class Order {
 public:
  // The memory of a tensor. A freed block's id may return as another's.
  struct Block {
    const void* id;
    bool large;
  };
  using Blocks = std::vector<Block>;

  // The kernels of one operator. Tasks are numbered as they are added.
  struct Task {
    std::vector<size_t> waits;  // as few earlier tasks as will do
    std::vector<bool> follows;  // for each earlier task, whether this one waits for it, however indirectly
    bool alone;                 // whether it follows all of them
  };

  // Unless the task is `contained`, it may touch other memory than that named and that which it allocates.
  Task plan(const Blocks& reads, const Blocks& writes, bool contained) {
    // A dataset is large, but only ever read.
    const auto changed = [&](const Block& b) { return b.large && written_.count(b.id); };
    const bool alone = !contained || any_large(writes) || std::any_of(reads.begin(), reads.end(), changed);
    std::set<size_t> earlier = barriers_;
    for (const Block& b : reads) {
      if (!b.large) earlier.insert(small_[b.id].writer.begin(), small_[b.id].writer.end());
    }
    for (const Block& b : writes) {
      if (!b.large) earlier.insert(small_[b.id].users.begin(), small_[b.id].users.end());
    }
    for (size_t i = last_alone_; alone && i < tasks_.size(); i++) earlier.insert(i);

    Task next{{}, std::vector<bool>(tasks_.size()), alone};
    for (auto i = earlier.rbegin(); i != earlier.rend(); ++i) {
      if (next.follows[*i]) continue;
      next.waits.push_back(*i);
      next.follows[*i] = true;
      for (size_t j = 0; j < *i; j++) next.follows[j] = next.follows[j] || tasks_[*i].follows[j];
    }
    return next;
  }

  // Adds a planned task that has started kernels. `written` includes its results, and `freed` says that it gave memory back.
  void add(Task task, const Blocks& reads, const Blocks& written, bool freed) {
    const size_t index = tasks_.size();
    if (task.alone) {
      barriers_.clear();
      last_alone_ = index;
    }
    if (task.alone || freed || any_large(written)) barriers_.insert(index);
    for (const Block& b : reads) {
      if (!b.large) small_[b.id].users.insert(index);
    }
    for (const Block& b : written) {
      if (b.large) {
        written_.insert(b.id);
      } else {
        small_[b.id] = {{index}, {index}};
      }
    }
    tasks_.push_back(std::move(task));
  }

 private:
  struct Uses {
    std::set<size_t> writer, users;  // the last task to write it, and all that have touched it since then
  };
  std::vector<Task> tasks_;
  std::map<const void*, Uses> small_;
  std::set<const void*> written_;  // among the large blocks
  std::set<size_t> barriers_;      // which every later task waits for
  size_t last_alone_ = 0;          // the newest task that waits for every earlier one

  static bool any_large(const Blocks& blocks) {
    return std::any_of(blocks.begin(), blocks.end(), [](const Block& b) { return b.large; });
  }
};

}  // namespace forage
