//go:build !linux

package table

// NewColumn returns zeros.
func NewColumn(values int) []float32 { return make([]float32, values) }
