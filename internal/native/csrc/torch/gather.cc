// Drawing a batch: the same random rows of several tables, standardised on the way.
#include <ATen/core/List.h>
#include <torch/library.h>

#include "fused.h"

namespace forage {
namespace {

using at::Tensor;
using Optionals = c10::List<std::optional<Tensor>>;

bool dense(const Tensor& t, at::ScalarType type) { return t.is_cpu() && t.scalar_type() == type && t.is_contiguous() && !t.requires_grad(); }

// Row i of the result is (table[through[index[i]]] - shift) / scale. Any of the last three may be undefined.
struct Column {
  Tensor table, through, shift, scale;

  int64_t width() const { return table.dim() == 2 ? table.size(1) : 1; }

  bool can_fuse() const {
    const auto fits = [&](const Tensor& t) { return dense(t, at::kFloat) && t.numel() == width() && t.dim() < table.dim(); };
    return dense(table, at::kFloat) && (table.dim() == 1 || table.dim() == 2) && (!through.defined() || (dense(through, at::kInt) && through.dim() == 1)) &&
           (!shift.defined() || (fits(shift) && fits(scale)));
  }

  Tensor twin(const Tensor& index) const {
    const Tensor rows = table.index_select(0, through.defined() ? through.index_select(0, index) : index);
    return shift.defined() ? rows.sub(shift).div_(scale) : rows;
  }

  Tensor fused(const Tensor& index) const {
    const int64_t n = index.size(0), w = width(), length = table.size(0), reach = through.defined() ? through.size(0) : length;
    const int32_t* map = through.defined() ? through.const_data_ptr<int32_t>() : nullptr;
    const float *minus = shift.defined() ? shift.const_data_ptr<float>() : nullptr, *over = minus ? scale.const_data_ptr<float>() : nullptr;
    Tensor result = table.dim() == 2 ? blank({n, w}) : blank({n});
    launch({index, table, through, shift, scale}, result,
           [=, items = index.const_data_ptr<int64_t>(), data = table.const_data_ptr<float>(), first = result.data_ptr<float>()] {
      // In a large table every row misses the cache, so ask for all of them before using any.
      c10::SmallVector<const float*, 256> rows(n);
      for (int64_t i = 0; i < n; i++) {
        TORCH_CHECK(items[i] < reach, "row ", items[i], " is outside a table of ", reach);
        rows[i] = data + w * (map ? map[items[i]] : items[i]);
      }
      for (const float* row : rows) {
        TORCH_CHECK(row >= data && row + w <= data + length * w, "row ", (row - data) / w, " is outside a table of ", length);
        __builtin_prefetch(row);
        __builtin_prefetch(row + w - 1);
      }
      float* out = first;
      for (const float* row : rows) {
        if (minus) {
#pragma omp simd
          for (int64_t f = 0; f < w; f++) out[f] = (row[f] - minus[f]) / over[f];
        } else {
          for (int64_t f = 0; f < w; f++) out[f] = row[f];
        }
        out += w;
      }
    });
    return result;
  }
};

// The indices are bits modulo count. The count is a tensor, so that a captured step sees a buffer grow.
std::vector<Tensor> gather(const Tensor& bits, const Tensor& count, at::TensorList tables, const Optionals& through, const Optionals& shifts,
                           const Optionals& scales) {
  TORCH_CHECK(bits.dim() == 1 && count.dim() == 0, "the indices must be a vector, and the count a single number");
  std::vector<Column> columns;
  bool fused = kernels && dense(bits, at::kLong) && dense(count, at::kLong);
  for (size_t c = 0; c < tables.size(); c++) {
    columns.push_back({tables[c], through.get(c).value_or(Tensor()), shifts.get(c).value_or(Tensor()), scales.get(c).value_or(Tensor())});
    TORCH_CHECK(columns[c].shift.defined() == columns[c].scale.defined(), "a shift and a scale go together");
    fused = fused && columns[c].can_fuse();
  }
  std::vector<Tensor> result;
  if (!fused) {
    const Tensor index = bits.remainder(count);
    for (const Column& column : columns) result.push_back(column.twin(index));
    return result;
  }
  const Tensor index = bits.new_empty(bits.sizes());
  launch({bits, count}, index, [n = bits.size(0), in = bits.const_data_ptr<int64_t>(), modulus = count.const_data_ptr<int64_t>(), out = index.data_ptr<int64_t>()] {
    TORCH_CHECK(*modulus > 0, "there are no rows to draw from");
    for (int64_t i = 0; i < n; i++) out[i] = in[i] % *modulus + (in[i] % *modulus < 0 ? *modulus : 0);
  });
  for (const Column& column : columns) result.push_back(column.fused(index));
  return result;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) { m.def("gather", gather); }

}  // namespace forage
