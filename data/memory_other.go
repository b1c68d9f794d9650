//go:build !linux

package data

func newColumn(values int) []float32 { return make([]float32, values) }
