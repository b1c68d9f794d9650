// The kernels of simd.h, written once. The including file supplies, for its instruction set:
// Vec, kLanes, the register tile sizes, and the helpers that GCC's vector syntax lacks.

#define UNROLL _Pragma("GCC unroll 32")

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

// y[r] = bias[r] + sum over k of w[r * row_step + k * depth_step] x[k], for Rows features.
struct Product {
  const float* w;
  int64_t row_step, depth_step, depth;
  const float *x, *bias, *activated;
  float* y;
};

template <int Rows, Finish finish>
inline void product_tile(const Product& p, int64_t row, int64_t column) {
  Vec sum[Rows][kTileVectors];
  UNROLL for (int r = 0; r < Rows; r++) {
    const Vec start = broadcast(p.bias ? p.bias[row + r] : 0.0f);
    UNROLL for (int v = 0; v < kTileVectors; v++) sum[r][v] = start;
  }
  const int64_t row_step = p.row_step, depth_step = p.depth_step;
  const float* w = p.w + row * row_step;
  const float* x = p.x + column;
  int64_t k = p.depth;
  do {
    Vec in[kTileVectors];
    UNROLL for (int v = 0; v < kTileVectors; v++) in[v] = load(x + v * kLanes);
    UNROLL for (int r = 0; r < Rows; r++) {
      const Vec weight = broadcast(w[r * row_step]);
      UNROLL for (int v = 0; v < kTileVectors; v++) sum[r][v] = fma(weight, in[v], sum[r][v]);
    }
    w += depth_step;
    x += kPanel;
  } while (--k);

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

template <Finish finish, int Rows = kTileRows>
void product(const Product& p, int64_t rows, int64_t row = 0) {
  for (; row + Rows <= rows; row += Rows) {
    for (int64_t column = 0; column < kPanel; column += kTileVectors * kLanes) product_tile<Rows, finish>(p, row, column);
  }
  if constexpr (Rows > 1) product<finish, Rows - 1>(p, rows, row);
}

void forward(const float* w, const float* bias, int64_t outputs, int64_t inputs, const float* x, Activation f, float* y) {
  const Product p{w, inputs, 1, inputs, x, bias, nullptr, y};
  f == Activation::kRelu ? product<Finish::kRelu>(p, outputs) : product<Finish::kStore>(p, outputs);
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
  const Product p{w, 1, inputs, outputs, dy, nullptr, x, dx};
  switch (f) {
    case Activation::kNone: return product<Finish::kStore>(p, inputs);
    case Activation::kRelu: return product<Finish::kReluSlope>(p, inputs);
    case Activation::kTanh: return product<Finish::kTanhSlope>(p, inputs);
    case Activation::kElu: return product<Finish::kEluSlope>(p, inputs);
    case Activation::kSilu: return product<Finish::kSavedSlope>(p, inputs);
  }
}

// A weight's gradient is a dot product along the batch. A tile is Rows outputs by Columns inputs.
struct Dots {
  Panels dy, x;
  int64_t count, inputs;
  bool add;  // to what earlier panels gave
  float* dw;
};

template <int Rows, int Columns>
inline void dot_tile(const Dots& d, int64_t output, int64_t input) {
  Vec sum[Rows][4] = {};
  const float* dy = d.dy.data + output * kPanel;
  const float* x = d.x.data + input * kPanel;
  int64_t panels = d.count;
  do {
    UNROLL for (int64_t at = 0; at < kPanel; at += kLanes) {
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
    dy += d.dy.stride;
    x += d.x.stride;
  } while (--panels);

  UNROLL for (int r = 0; r < Rows; r++) {
    float* dw = d.dw + (output + r) * d.inputs + input;
    const __m128 total = sum_each(sum[r][0], sum[r][1], sum[r][2], sum[r][3]);
    if constexpr (Columns == 4) {
      _mm_storeu_ps(dw, d.add ? total + _mm_loadu_ps(dw) : total);
    } else {
      UNROLL for (int c = 0; c < Columns; c++) dw[c] = d.add ? total[c] + dw[c] : total[c];
    }
  }
}

template <int Rows = kDotRows>
void dots(const Dots& d, int64_t outputs, int64_t first, int64_t last, int64_t output = 0) {
  for (; output + Rows <= outputs; output += Rows) {
    int64_t input = first;
    for (; input + 4 <= last; input += 4) dot_tile<Rows, 4>(d, output, input);
    if (last - input == 3) dot_tile<Rows, 3>(d, output, input);
    if (last - input == 2) dot_tile<Rows, 2>(d, output, input);
    if (last - input == 1) dot_tile<Rows, 1>(d, output, input);
  }
  if constexpr (Rows > 1) dots<Rows - 1>(d, outputs, first, last, output);
}

void weight_gradient(Panels dy, Panels x, int64_t count, int64_t outputs, int64_t inputs, float* dw, float* dbias) {
  // A block of inputs, over four panels, stays in the first-level cache while the outputs pass.
  constexpr int64_t kPanelsAtOnce = 4;
  for (int64_t panel = 0; panel < count; panel += kPanelsAtOnce) {
    const Dots d{{dy.data + panel * dy.stride, dy.stride}, {x.data + panel * x.stride, x.stride},
                 smaller(kPanelsAtOnce, count - panel), inputs, panel > 0, dw};
    for (int64_t first = 0; first < inputs; first += kDotInputs) dots(d, outputs, first, smaller(first + kDotInputs, inputs));
  }
  for (int64_t output = 0; output < outputs; output++) {
    Vec sum[4] = {};
    for (int64_t panel = 0; panel < count; panel++) {
      const float* row = dy.data + panel * dy.stride + output * kPanel;
      UNROLL for (int v = 0; v < kPanel / kLanes; v++) sum[v % 4] += load(row + v * kLanes);
    }
    dbias[output] = sum_each((sum[0] + sum[1]) + (sum[2] + sum[3]), Vec{}, Vec{}, Vec{})[0];
  }
}

void to_panel(const float* rows, int64_t count, int64_t width, float* panel) {
  int64_t row = 0;
  for (; width >= 4 && row + 4 <= count; row += 4) {
    for (int64_t next = 0; next < width; next += 4) {
      const int64_t f = smaller(next, width - 4);  // the last block overlaps the one before
      __m128 v[4];
      UNROLL for (int i = 0; i < 4; i++) v[i] = _mm_loadu_ps(rows + (row + i) * width + f);
      _MM_TRANSPOSE4_PS(v[0], v[1], v[2], v[3]);
      UNROLL for (int i = 0; i < 4; i++) _mm_storeu_ps(panel + (f + i) * kPanel + row, v[i]);
    }
  }
  for (int64_t f = 0; f < width; f++) {
    for (int64_t r = row; r < kPanel; r++) panel[f * kPanel + r] = r < count ? rows[r * width + f] : 0.0f;
  }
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
    store_first(weights + i, left, fma(broadcast(-s.size), direction, load_first(weights + i, left)));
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

constexpr Kernels kKernels{forward, silu, backward, weight_gradient, to_panel, adam, move_toward, multiply_adds};
