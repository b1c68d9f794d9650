// Gives Order random programs on a model of the caching allocator, which hands a freed address out
// again at once. Any two tasks that touch one address, one of them by writing, must be in order.
#include <cstdio>
#include <random>

#include "order.h"

using forage::Order;

namespace {

struct Tensor {
  Order::Block block;
  int address;
};
using Tensors = std::vector<Tensor>;

struct Access {
  std::set<int> reads, writes;
  std::set<size_t> ancestors;  // worked out from the edges alone
};

// A name for each block. Like malloc, it gives out that of a freed one again.
char names[4096];
// What an operator that is not contained shares with the others of its kind, as cuBLAS does its workspace.
constexpr int kWorkspace = -1;

struct Program {
  std::mt19937 random;
  Order order;
  Tensors live;
  std::vector<int> free_addresses;
  std::vector<const void*> free_names;
  int addresses = 0, named = 0;
  std::vector<Access> tasks;

  bool chance(int percent) { return static_cast<int>(random() % 100) < percent; }

  template <class T>
  static T reuse(std::vector<T>& freed, T fresh) {
    if (freed.empty()) return fresh;
    const T last = freed.back();
    freed.pop_back();
    return last;
  }

  Tensor allocate(bool large) { return {{reuse<const void*>(free_names, &names[named++]), large}, reuse(free_addresses, addresses++)}; }

  Tensors some(int most) {
    Tensors chosen;
    for (int n = random() % (most + 1); n > 0; n--) chosen.push_back(live[random() % live.size()]);
    return chosen;
  }

  static Order::Blocks blocks(const Tensors& tensors) {
    Order::Blocks result;
    for (const Tensor& t : tensors) result.push_back(t.block);
    return result;
  }

  void run(const Tensors& reads, Tensors writes, const Tensors& results, bool contained, bool scratch) {
    const Order::Task task = order.plan(blocks(reads), blocks(writes), contained);
    writes.insert(writes.end(), results.begin(), results.end());
    order.add(task, blocks(reads), blocks(writes), scratch);

    Access access;
    for (const Tensor& t : reads) access.reads.insert(t.address);
    for (const Tensor& t : writes) access.writes.insert(t.address);
    if (!contained) access.writes.insert(kWorkspace);
    if (scratch) {
      const int address = reuse(free_addresses, addresses++);
      access.writes.insert(address);
      free_addresses.push_back(address);
    }
    for (const size_t i : task.waits) {
      access.ancestors.insert(i);
      access.ancestors.insert(tasks[i].ancestors.begin(), tasks[i].ancestors.end());
    }
    tasks.push_back(access);
    live.insert(live.end(), results.begin(), results.end());
  }

  // Only large tensors that the step made are freed, since the caller keeps the small ones.
  void free_one(size_t lasting) {
    const size_t i = random() % live.size();
    if (i < lasting || !live[i].block.large) return;
    free_addresses.push_back(live[i].address);
    free_names.push_back(live[i].block.id);
    live.erase(live.begin() + i);
  }

  bool ordered(size_t first, size_t second) const { return tasks[second].ancestors.count(first); }
};

bool overlap(const std::set<int>& a, const std::set<int>& b) {
  return std::any_of(a.begin(), a.end(), [&](int address) { return b.count(address); });
}

int races(int seed) {
  Program p{std::mt19937(seed)};
  const int large = 5 + seed % 40, lasting = 6;
  for (int i = 0; i < lasting; i++) p.live.push_back(p.allocate(i < 2));
  for (int step = 0; step < 40; step++) {
    const Tensors reads = p.some(3), writes = p.chance(30) ? p.some(2) : Tensors();
    p.run(reads, writes, p.chance(80) ? Tensors{p.allocate(p.chance(large))} : Tensors(), p.chance(92), p.chance(10));
    // A tensor that no kernel has made, as empty() gives, is written before it is read.
    if (p.chance(15)) {
      const Tensor blank = p.allocate(p.chance(large));
      p.run(p.some(2), {blank}, {}, true, false);
      p.live.push_back(blank);
    }
    for (int i = 0; i < 4; i++) p.free_one(lasting);
  }
  int count = 0;
  for (size_t j = 0; j < p.tasks.size(); j++) {
    for (size_t i = 0; i < j; i++) {
      const Access &a = p.tasks[i], &b = p.tasks[j];
      count += (overlap(a.writes, b.reads) || overlap(a.writes, b.writes) || overlap(a.reads, b.writes)) && !p.ordered(i, j);
    }
  }
  return count;
}

// Two networks that each draw from one large dataset, and update their own weights, never wait for each other.
int needless_waits() {
  Program p;
  const Tensor dataset = p.allocate(true);
  for (int network = 0; network < 2; network++) {
    const Tensor weights = p.allocate(false), batch = p.allocate(false);
    p.run({dataset}, {}, {batch}, true, false);
    p.run({batch}, {weights}, {}, true, false);
  }
  return p.ordered(0, 2) + p.ordered(0, 3) + p.ordered(1, 2) + p.ordered(1, 3);
}

}  // namespace

int main() {
  int count = 0;
  for (int seed = 0; seed < 500; seed++) count += races(seed);
  printf("%d races, %d needless waits", count, needless_waits());
}
