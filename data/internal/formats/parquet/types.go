package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/forage-rl/forage/internal/minifloat"
)

const microsecondsADay = float64(24 * time.Hour / time.Microsecond)

func logicalType(c *parquet.Column) format.LogicalTypeValue {
	if t := c.Type().LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

// isTime reports whether a column's numbers are microseconds.
func isTime(c *parquet.Column) bool {
	switch logicalType(c).(type) {
	case *format.TimestampType, *format.TimeType, *format.DateType:
		return true
	}
	return c.Type().Kind() == parquet.Int96
}

// numberIn returns what gives the number of a column's value, or nil for a column of text or bytes.
func numberIn(c *parquet.Column) func(parquet.Value) float64 {
	switch t := logicalType(c).(type) {
	case *format.TimestampType:
		return microseconds(t.Unit)
	case *format.TimeType:
		return microseconds(t.Unit)
	case *format.DateType:
		return func(v parquet.Value) float64 { return whole(v) * microsecondsADay }
	case *format.DecimalType:
		scale := math.Pow10(int(t.Scale))
		return func(v parquet.Value) float64 { return whole(v) / scale }
	case *format.Float16Type:
		return func(v parquet.Value) float64 { return minifloat.Half(binary.LittleEndian.Uint16(v.ByteArray())) }
	case *format.IntType:
		if !t.IsSigned {
			return unsigned
		}
	}
	switch c.Type().Kind() {
	case parquet.Boolean:
		return func(v parquet.Value) float64 { return float64(v.Byte()) }
	case parquet.Int32, parquet.Int64:
		return whole
	case parquet.Int96:
		return julianMicroseconds
	case parquet.Float:
		return func(v parquet.Value) float64 { return float64(v.Float()) }
	case parquet.Double:
		return parquet.Value.Double
	default:
		return nil
	}
}

func microseconds(unit format.TimeUnit) func(parquet.Value) float64 {
	return func(v parquet.Value) float64 {
		return math.Round(whole(v) * (float64(unit.Value.Duration()) / float64(time.Microsecond)))
	}
}

// julianMicroseconds reads Spark's timestamps: the nanoseconds of a Julian day, and then that day.
func julianMicroseconds(v parquet.Value) float64 {
	const unixEpoch = 2440588
	words := v.Int96()
	nanoseconds := uint64(words[1])<<32 | uint64(words[0])
	return (float64(words[2])-unixEpoch)*microsecondsADay + float64(nanoseconds/1e3)
}

// whole reads a signed integer. In bytes it is big-endian two's complement.
func whole(v parquet.Value) float64 {
	switch v.Kind() {
	case parquet.Int32:
		return float64(v.Int32())
	case parquet.Int64:
		return float64(v.Int64())
	default:
		raw := v.ByteArray()
		n := new(big.Int).SetBytes(raw)
		if len(raw) > 0 && raw[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		x, _ := n.Float64()
		return x
	}
}

func unsigned(v parquet.Value) float64 {
	if v.Kind() == parquet.Int32 {
		return float64(v.Uint32())
	}
	return float64(v.Uint64())
}
