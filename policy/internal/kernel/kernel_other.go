//go:build !amd64 || purego

package kernel

func affine(dst, packed, x []float32) { affinePortable(dst, packed, x) }

func expm1(dst, x []float32, scale float32) { expm1Portable(dst, x, scale) }
