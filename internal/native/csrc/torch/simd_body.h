// The kernels of simd.h, written once. The including file supplies, for its instruction set:
// Vec, kLanes, the register tile sizes, and the helpers that GCC's vector syntax lacks.

#define UNROLL _Pragma("GCC unroll 32")
#define ALWAYS_INLINE __attribute__((always_inline))

// With 16 lanes, memory and sums across lanes hold the products back, so that it pays to prefetch
// and to transpose. With 8, both cost more than they save.
constexpr bool kWideVectors = kLanes == 16;

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// exp(x) - 1 for x within ±20, which keeps its precision near zero. With x = n ln 2 + r, it is
// 2^n (exp(r) - 1) + 2^n - 1, and r is small enough for seven terms of the series.
inline Vec expm1(Vec x) {
  typedef int32_t Ints __attribute__((vector_size(sizeof(Vec))));
  x = x > 20 ? broadcast(20) : x < -20 ? broadcast(-20) : x;
  const Vec rounder = broadcast(0x1.8p23f), shifted = fma(x, broadcast(1.44269504f), rounder), n = shifted - rounder;
  const Vec r = fma(n, broadcast(-0.693147181f), x), power = (Vec)(((Ints)shifted + 127) << 23);
  Vec series = broadcast(1.0f / 5040);
  constexpr float kTerms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2, 1};
  UNROLL for (int i = 0; i < 6; i++) series = fma(series, r, broadcast(kTerms[i]));
  return fma(power, series * r, power - 1);
}

inline Vec tanh(Vec x) {
  const Vec e = expm1(x + x);
  return e / (e + 2);
}

inline Vec elu(Vec x) { return x > 0 ? x : expm1(x); }

// What happens to a product before it is stored.
enum class Finish { kStore, kRelu, kReluSlope, kTanhSlope, kEluSlope, kSavedSlope };

// The inner loop of all large products: sum[r] += w[r * row_step + k * depth_step] x[k], over k.
// With wide vectors, every second k calls ask(w), which may prefetch.
template <int Rows, class Ask>
ALWAYS_INLINE inline void multiply(Vec (&sum)[Rows][kTileVectors], const float* w, int64_t row_step, int64_t depth_step, const float* x, int64_t depth, Ask ask) {
  const auto add = [&]() ALWAYS_INLINE {
    Vec in[kTileVectors];
    UNROLL for (int v = 0; v < kTileVectors; v++) in[v] = load(x + v * kLanes);
    UNROLL for (int r = 0; r < Rows; r++) {
      const Vec weight = broadcast(w[r * row_step]);
      UNROLL for (int v = 0; v < kTileVectors; v++) sum[r][v] = fma(weight, in[v], sum[r][v]);
    }
    w += depth_step;
    x += kPanel;
  };
  if constexpr (!kWideVectors) {
    do add();
    while (--depth);
    return;
  }
  const float* const end = x + depth * kPanel;
  if (depth % 2) add();
  if (x == end) return;
again:
  asm("" : "+r"(w));  // or GCC spends a register on each of the twelve addresses
  ask(w);
  add();
  add();
  // Skylake and its heirs run a loop a fifth slower if its branch touches a 32-byte boundary.
  asm goto(".p2align 5,,9; cmp %0, %1; jne %l2" : : "r"(x), "r"(end) : "cc" : again);
}

// Asks for consecutive memory, `step` floats further on each call.
struct Stream {
  const float* next;
  int64_t step;
  void operator()(const float*) { __builtin_prefetch(next += step, 0, 2); }
};

// y = w x + bias, or w' x if it is transposed. A row of w has `inputs` weights.
struct Product {
  const float* w;
  int64_t inputs, depth;
  const float *x, *bias, *activated;
  float* y;
};

template <int Rows, Finish finish, bool transposed>
inline void product_tile(const Product& p, int64_t row, int64_t column) {
  Vec sum[Rows][kTileVectors];
  UNROLL for (int r = 0; r < Rows; r++) {
    const Vec start = transposed ? Vec{} : broadcast(p.bias[row + r]);
    UNROLL for (int v = 0; v < kTileVectors; v++) sum[r][v] = start;
  }
  // Large weights come from a distant cache, in an order that the hardware does not foresee.
  const int64_t inputs = p.inputs;
  const float* w = p.w + (transposed ? row : row * inputs);
  if (!kWideVectors || inputs <= kPanel) {
    multiply(sum, w, transposed ? 1 : inputs, transposed ? inputs : 1, p.x + column, p.depth, [](const float*) {});
  } else if constexpr (transposed) {
    multiply(sum, w, 1, inputs, p.x, p.depth, [=](const float* at) ALWAYS_INLINE {
      __builtin_prefetch(at + 8 * inputs + Rows - 1);
      __builtin_prefetch(at + 9 * inputs + Rows - 1);
    });
  } else {
    multiply(sum, w, inputs, 1, p.x, p.depth, Stream{w + Rows * inputs, 2 * Rows});
  }

  float* y = p.y + row * kPanel + column;
  const float* activated = finish >= Finish::kReluSlope ? p.activated + row * kPanel + column : nullptr;
  UNROLL for (int r = 0; r < Rows; r++) {
    UNROLL for (int v = 0; v < kTileVectors; v++) {
      const int64_t at = r * kPanel + v * kLanes;
      Vec out = sum[r][v];
      if constexpr (finish == Finish::kRelu) out = relu(out);
      if constexpr (finish == Finish::kReluSlope) out = load(activated + at) <= 0 ? Vec{} : out;
      if constexpr (finish == Finish::kTanhSlope) out *= fma(-load(activated + at), load(activated + at), broadcast(1));
      if constexpr (finish == Finish::kEluSlope) out = load(activated + at) > 0 ? out : fma(out, load(activated + at), out);
      if constexpr (finish == Finish::kSavedSlope) out *= load(activated + at);
      store(y + at, out);
    }
  }
}

template <Finish finish, bool transposed, int Rows = kTileRows>
void product(const Product& p, int64_t rows, int64_t row = 0) {
  for (; row + Rows <= rows; row += Rows) {
    for (int64_t column = 0; column < kPanel; column += kTileVectors * kLanes) product_tile<Rows, finish, transposed>(p, row, column);
  }
  if constexpr (Rows > 1) product<finish, transposed, Rows - 1>(p, rows, row);
}

void forward(const float* w, const float* bias, int64_t outputs, int64_t inputs, const float* x, Activation f, float* y) {
  const Product p{w, inputs, inputs, x, bias, nullptr, y};
  f == Activation::kRelu ? product<Finish::kRelu, false>(p, outputs) : product<Finish::kStore, false>(p, outputs);
  // The tile's registers leave no room for these functions' constants.
  for (int64_t i = 0; f == Activation::kTanh && i < outputs * kPanel; i += kLanes) store(y + i, tanh(load(y + i)));
  for (int64_t i = 0; f == Activation::kElu && i < outputs * kPanel; i += kLanes) store(y + i, elu(load(y + i)));
}

// The sigmoid is (1 + tanh(x / 2)) / 2.
void silu(int64_t n, float* y, float* slopes) {
  for (int64_t i = 0; i < n; i += kLanes) {
    const Vec x = load(y + i), sigmoid = fma(tanh(0.5f * x), broadcast(0.5f), broadcast(0.5f)), out = x * sigmoid;
    store(y + i, out);
    if (slopes) store(slopes + i, fma(out, 1 - sigmoid, sigmoid));
  }
}

void backward(const float* w, int64_t outputs, int64_t inputs, const float* dy, const float* x, Activation f, float* dx) {
  const Product p{w, inputs, outputs, dy, nullptr, x, dx};
  switch (f) {
    case Activation::kNone: return product<Finish::kStore, true>(p, inputs);
    case Activation::kRelu: return product<Finish::kReluSlope, true>(p, inputs);
    case Activation::kTanh: return product<Finish::kTanhSlope, true>(p, inputs);
    case Activation::kElu: return product<Finish::kEluSlope, true>(p, inputs);
    case Activation::kSilu: return product<Finish::kSavedSlope, true>(p, inputs);
  }
}

// Turns four columns of kLanes rows into four rows of a panel.
inline void transpose(const float* from, int64_t width, float* to) {
  Vec v[4];
  UNROLL for (int i = 0; i < 4; i++) v[i] = load_quads(from + i * width, 4 * width);
  transpose_quads(v);
  UNROLL for (int i = 0; i < 4; i++) store(to + i * kPanel, v[i]);
}

void to_panel(const float* rows, int64_t count, int64_t width, float* panel) {
  int64_t row = 0;
  for (; width == 1 && row + kLanes <= count; row += kLanes) store(panel + row, load(rows + row));
  for (; width >= 4 && row + kLanes <= count; row += kLanes) {
    for (int64_t next = 0; next < width; next += 4) {
      const int64_t f = smaller(next, width - 4);  // the last block overlaps the one before
      transpose(rows + row * width + f, width, panel + f * kPanel + row);
    }
  }
  for (int64_t f = 0; row < kPanel && f < width; f++) {
    for (int64_t r = row; r < count; r++) panel[f * kPanel + r] = rows[r * width + f];
    for (int64_t r = count; r < kPanel; r++) panel[f * kPanel + r] = 0;
  }
}

// Part of a weight gradient, from a few panels. A row of dw has `inputs` numbers.
struct Outer {
  Panels dy, x;
  int64_t count, inputs;
  bool add;  // to what earlier panels gave
  float* dw;
};

// In a wide layer, x is transposed, so that vectors run along the inputs as they do in dw.
template <int Rows>
__attribute__((noinline)) void outer_tile(const Outer& o, const float* transposed, int64_t output, int64_t column) {
  const int64_t inputs = o.inputs;
  float* const dw = o.dw + output * inputs + column;
  Vec sum[Rows][kTileVectors];
  UNROLL for (int r = 0; r < Rows; r++) {
    UNROLL for (int v = 0; v < kTileVectors; v++) {
      sum[r][v] = Vec{};
      __builtin_prefetch(dw + r * inputs + v * kLanes, 1);
    }
  }
  int64_t panel = 0;
  do {
    const float* dy = o.dy.data + panel * o.dy.stride + output * kPanel;
    multiply(sum, dy, kPanel, 1, transposed + panel * kPanel * kPanel + column, kPanel, Stream{dy + Rows * kPanel, 2 * Rows});
  } while (++panel < o.count);
  UNROLL for (int r = 0; r < Rows; r++) {
    UNROLL for (int v = 0; v < kTileVectors; v++) {
      float* at = dw + r * inputs + v * kLanes;
      store(at, o.add ? sum[r][v] + load(at) : sum[r][v]);
    }
  }
}

template <int Rows = kTileRows>
void outers(const Outer& o, const float* transposed, int64_t outputs, int64_t output = 0) {
  for (; output + Rows <= outputs; output += Rows) {
    for (int64_t column = 0; column < kPanel; column += kTileVectors * kLanes) outer_tile<Rows>(o, transposed, output, column);
  }
  if constexpr (Rows > 1) outers<Rows - 1>(o, transposed, outputs, output);
}

// Where that would cost too much, each weight's gradient is a dot product along the batch.
template <int Rows, int Columns>
__attribute__((noinline)) void dot_tile(const Outer& o, int64_t output, int64_t input) {
  Vec sum[Rows][4];
  UNROLL for (int i = 0; i < Rows * 4; i++) sum[i / 4][i % 4] = Vec{};
  const float* dy = o.dy.data + output * kPanel;
  const float* x = o.x.data + input * kPanel;
  int64_t panels = o.count;
  do {
    _Pragma("GCC unroll kDotUnroll") for (int64_t at = 0; at < kPanel; at += kLanes) {
      Vec left[Rows];
      UNROLL for (int r = 0; r < Rows; r++) {
        left[r] = load(dy + r * kPanel + at);
        asm("" : "+v"(left[r]));  // or GCC loads it again for every product
      }
      UNROLL for (int c = 0; c < Columns; c++) {
        Vec right = load(x + c * kPanel + at);
        asm("" : "+v"(right));
        UNROLL for (int r = 0; r < Rows; r++) sum[r][c] = fma(left[r], right, sum[r][c]);
      }
    }
    dy += o.dy.stride;
    x += o.x.stride;
  } while (--panels);

  __m128 totals[Rows];
  UNROLL for (int r = 0; r < Rows; r++) totals[r] = sum_each(sum[r][0], sum[r][1], sum[r][2], sum[r][3]);
  const int64_t inputs = o.inputs;
  const bool add = o.add;
  float* const dw = o.dw + output * inputs + input;
  UNROLL for (int r = 0; r < Rows; r++) {
    __m128 before{};
    if (add) __builtin_memcpy(&before, dw + r * inputs, Columns * sizeof(float));
    const __m128 total = before + totals[r];
    __builtin_memcpy(dw + r * inputs, &total, Columns * sizeof(float));
  }
}

template <int Rows = kDotRows>
void dots(const Outer& o, int64_t outputs, int64_t first, int64_t last, int64_t output = 0) {
  for (; output + Rows <= outputs; output += Rows) {
    int64_t input = first;
    for (; input + 4 <= last; input += 4) dot_tile<Rows, 4>(o, output, input);
    if (last - input == 3) dot_tile<Rows, 3>(o, output, input);
    if (last - input == 2) dot_tile<Rows, 2>(o, output, input);
    if (last - input == 1) dot_tile<Rows, 1>(o, output, input);
  }
  if constexpr (Rows > 1) dots<Rows - 1>(o, outputs, first, last, output);
}

void weight_gradient(Panels dy, Panels x, int64_t count, int64_t outputs, int64_t columns, int64_t inputs, float* dw) {
  constexpr int64_t kPanelsAtOnce = 4, kWide = 24;
  alignas(64) float transposed[kPanelsAtOnce * kPanel * kPanel];
  for (int64_t first = 0; first < count; first += kPanelsAtOnce) {
    const Outer o{{dy.data + first * dy.stride, dy.stride}, {x.data + first * x.stride, x.stride}, smaller(kPanelsAtOnce, count - first), inputs, first > 0, dw};
    if (!kWideVectors || columns < kPanel || outputs < kWide) {
      // A block of inputs stays in the first-level cache while the outputs pass.
      for (int64_t input = 0; input < columns; input += kDotInputs) dots(o, outputs, input, smaller(input + kDotInputs, columns));
      continue;
    }
    for (int64_t panel = 0; panel < o.count; panel++) to_panel(o.x.data + panel * x.stride, kPanel, kPanel, transposed + panel * kPanel * kPanel);
    outers(o, transposed, outputs);
  }
}

void bias_gradient(Panels dy, int64_t count, int64_t outputs, float* dbias) {
  for (int64_t output = 0; output < outputs; output += 4) {
    Vec sum[4];
    UNROLL for (int r = 0; r < 4; r++) sum[r] = Vec{};
    for (int64_t panel = 0; panel < count; panel++) {
      UNROLL for (int r = 0; r < 4; r++) {
        const float* row = dy.data + panel * dy.stride + smaller(output + r, outputs - 1) * kPanel;
        UNROLL for (int at = 0; at < kPanel; at += 2 * kLanes) sum[r] += load(row + at) + load(row + at + kLanes);
      }
    }
    const __m128 totals = sum_each(sum[0], sum[1], sum[2], sum[3]);
    for (int64_t r = 0; r < smaller(4, outputs - output); r++) dbias[output + r] = totals[r];
  }
}

void tanh_each(const float* x, int64_t n, float* y) {
  for (int64_t i = 0; i < n; i += kLanes) store_first(y + i, n - i, tanh(load_first(x + i, n - i)));
}

void adam(const AdamStep& step, const float* gradient, int64_t n, float* weights, float* mean, float* square) {
  const AdamStep s = step;
  for (int64_t i = 0; i < n; i += kLanes) {
    const int64_t left = n - i;
    const Vec g = load_first(gradient + i, left);
    const Vec m = fma(broadcast(s.beta1), load_first(mean + i, left), s.one_minus_beta1 * g);
    const Vec v = fma(broadcast(s.beta2), load_first(square + i, left), s.one_minus_beta2 * g * g);
    const Vec direction = m / fma(root(v), broadcast(s.unbias), broadcast(s.epsilon));
    store_first(mean + i, left, m);
    store_first(square + i, left, v);
    store_first(weights + i, left, fma(broadcast(-s.size), direction, s.keep * load_first(weights + i, left)));
  }
}

void move_toward(const float* source, float rate, int64_t n, float* target) {
  for (int64_t i = 0; i < n; i += kLanes) {
    const Vec from = load_first(target + i, n - i), to = load_first(source + i, n - i);
    // Measured from the nearer end, as in ATen, so that a rate of 1 copies exactly.
    store_first(target + i, n - i, rate < 0.5f ? fma(broadcast(rate), to - from, from) : fma(broadcast(rate - 1), to - from, to));
  }
}

double multiply_adds(int64_t rounds) {
  constexpr int kChains = 12;
  Vec sum[kChains], a = broadcast(1e-9f), b = broadcast(1e-3f);
  asm volatile("" : "+v"(a), "+v"(b));
  UNROLL for (int c = 0; c < kChains; c++) sum[c] = broadcast(c);
  for (int64_t i = 0; i < rounds; i += 2) {
    UNROLL for (int c = 0; c < 2 * kChains; c++) sum[c % kChains] = fma(a, b, sum[c % kChains]);
  }
  UNROLL for (int c = 0; c < kChains; c++) asm volatile("" : : "v"(sum[c]));
  return 2.0 * kLanes * kChains * rounds;
}

constexpr Kernels kKernels{forward, silu, backward, weight_gradient, bias_gradient, to_panel, tanh_each, adam, move_toward, multiply_adds};
