// Drawing a batch: the same random rows of several tables, standardised on the way.
#include <ATen/core/List.h>
#include <torch/library.h>

#include "fused.h"
#include "gpu.h"

namespace forage {
namespace {

using at::Tensor;
using Optionals = c10::List<std::optional<Tensor>>;

bool dense(const Tensor& t, at::ScalarType type, at::Device device) {
  return t.device() == device && t.scalar_type() == type && t.is_contiguous() && !t.requires_grad();
}

// Row i of the result is (table[through[index[i]]] - shift) / scale. Any of the last three may be undefined.
struct Column {
  Tensor table, through, shift, scale;

  int64_t width() const { return table.dim() == 2 ? table.size(1) : 1; }

  bool can_fuse(at::Device on) const {
    const auto fits = [&](const Tensor& t) { return dense(t, at::kFloat, on) && t.numel() == width() && t.dim() < table.dim(); };
    return (fusable(table) || gpu::fusable(table)) && dense(table, at::kFloat, on) && (table.dim() == 1 || table.dim() == 2) &&
           (!through.defined() || (dense(through, at::kInt, on) && through.dim() == 1)) && (!shift.defined() || (fits(shift) && fits(scale)));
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

// One kernel draws from several columns.
void gather_on_gpu(const Tensor& bits, const Tensor& count, c10::ArrayRef<Column> columns, std::vector<Tensor>& result) {
  const auto or_null = [](const Tensor& t) { return t.defined() ? t.const_data_ptr<float>() : nullptr; };
  gpu::Gather a{bits.size(0), static_cast<const long long*>(bits.const_data_ptr()), static_cast<const long long*>(count.const_data_ptr())};
  std::vector<Tensor> reads{bits, count}, writes;
  int64_t widest = 0;
  for (const Column& c : columns) {
    const Tensor out = c.table.dim() == 2 ? c.table.new_empty({bits.size(0), c.width()}) : c.table.new_empty(bits.sizes());
    a.columns[writes.size()] = {c.width(), c.table.size(0), (c.through.defined() ? c.through : c.table).size(0), c.table.const_data_ptr<float>(),
                                or_null(c.shift), or_null(c.scale), c.through.defined() ? c.through.const_data_ptr<int32_t>() : nullptr, out.data_ptr<float>()};
    reads.insert(reads.end(), {c.table, c.through, c.shift, c.scale});
    writes.push_back(out);
    widest = std::max(widest, c.width());
  }
  gpu::launch("gather", gpu::blocks_for(a.rows * widest, gpu::kThreads), columns.size(), &a, reads, writes);
  result.insert(result.end(), writes.begin(), writes.end());
}

// The indices are bits modulo count. The count is a tensor, so that a captured step sees a buffer grow.
std::vector<Tensor> gather(const Tensor& bits, const Tensor& count, at::TensorList tables, const Optionals& through, const Optionals& shifts,
                           const Optionals& scales) {
  TORCH_CHECK(bits.dim() == 1 && count.dim() == 0, "the indices must be a vector, and the count a single number");
  std::vector<Column> columns;
  bool fused = dense(bits, at::kLong, bits.device()) && dense(count, at::kLong, bits.device());
  for (size_t c = 0; c < tables.size(); c++) {
    columns.push_back({tables[c], through.get(c).value_or(Tensor()), shifts.get(c).value_or(Tensor()), scales.get(c).value_or(Tensor())});
    TORCH_CHECK(columns[c].shift.defined() == columns[c].scale.defined(), "a shift and a scale go together");
    fused = fused && columns[c].can_fuse(bits.device());
  }
  std::vector<Tensor> result;
  if (!fused) {
    const Tensor index = bits.remainder(count);
    for (const Column& column : columns) result.push_back(column.twin(index));
    return result;
  }
  if (bits.is_cuda()) {
    for (size_t c = 0; c < columns.size(); c += gpu::kMaxColumns) {
      gather_on_gpu(bits, count, c10::ArrayRef(columns).slice(c, std::min<size_t>(gpu::kMaxColumns, columns.size() - c)), result);
    }
    return result;
  }
  const Tensor index = bits.new_empty(bits.sizes());
  launch({bits, count}, index, [n = bits.size(0), in = bits.const_data_ptr<int64_t>(), modulus = count.const_data_ptr<int64_t>(), out = index.data_ptr<int64_t>()] {
    TORCH_CHECK(*modulus > 0, "there are no rows to draw from");
    // Barrett's reduction, since some CPUs take 90 cycles to divide. Its quotient is at most one too small.
    const int64_t m = *modulus;
    const unsigned __int128 inverse = UINT64_MAX / m;
    for (int64_t i = 0; i < n; i++) {
      const int64_t rest = in[i] < 0 ? in[i] % m + m : in[i] - m * static_cast<int64_t>(in[i] * inverse >> 64);
      out[i] = rest < m ? rest : rest - m;
    }
  });
  for (const Column& column : columns) result.push_back(column.fused(index));
  return result;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) { m.def("gather", gather); }

}  // namespace forage
