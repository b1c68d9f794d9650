package owner

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/forage-rl/forage/agent/internal/folder"
)

// Field numbers and values from TensorBoard's event.proto and summary.proto.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	eventSessionLog  = 7
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
	sessionStatus    = 1
	sessionStart     = 1
)

// A record is a length, its checksum, the event, and the event's checksum.
const recordHead, recordTail = 12, 4

func wallTime() float64 { return float64(time.Now().UnixMicro()) / 1e6 }

// appendEventsHeader starts a file. The start of a session at step 0 makes a TensorBoard that is
// already open forget the file that this one replaces.
func appendEventsHeader(b []byte, when float64) []byte {
	b = appendEvent(b, when, 0, eventFileVersion, []byte("brain.Event:2"))
	start := protowire.AppendVarint(protowire.AppendTag(nil, sessionStatus, protowire.VarintType), sessionStart)
	return appendEvent(b, when, 0, eventSessionLog, start)
}

// appendScalars adds one event with the row's values, in the order of names.
func appendScalars(b []byte, when float64, names []string, row folder.Row) []byte {
	var summary, value []byte
	for _, name := range names {
		if x, ok := row.Values[name]; ok {
			value = appendField(value[:0], valueTag, []byte(name))
			value = protowire.AppendTag(value, valueSimple, protowire.Fixed32Type)
			value = protowire.AppendFixed32(value, math.Float32bits(float32(x)))
			summary = appendField(summary, summaryValue, value)
		}
	}
	return appendEvent(b, when, row.Step, eventSummary, summary)
}

func appendEvent(b []byte, when float64, step int64, field protowire.Number, body []byte) []byte {
	event := protowire.AppendTag(make([]byte, 0, len(body)+32), eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(when))
	event = protowire.AppendVarint(protowire.AppendTag(event, eventStep, protowire.VarintType), uint64(step))
	event = appendField(event, field, body)

	b = binary.LittleEndian.AppendUint64(b, uint64(len(event)))
	b = binary.LittleEndian.AppendUint32(b, maskedCRC(b[len(b)-8:]))
	return binary.LittleEndian.AppendUint32(append(b, event...), maskedCRC(event))
}

func appendField(b []byte, field protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), body)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func maskedCRC(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, castagnoli), -15) + 0xa282ead8
}

// readWallTimes adds the time of each step in a file of appendEvent's, as far as it is sound.
func readWallTimes(path string, times map[int64]float64) {
	data, _ := os.ReadFile(path) // The times only place points on TensorBoard's clock axis.
	for len(data) >= recordHead+recordTail {
		size := binary.LittleEndian.Uint64(data)
		if size < 11 || size > uint64(len(data)-recordHead-recordTail) {
			return
		}
		event, rest := data[recordHead:recordHead+size], data[recordHead+size:]
		if maskedCRC(event) != binary.LittleEndian.Uint32(rest) {
			return
		}
		when, _ := protowire.ConsumeFixed64(event[1:]) // Each field follows a tag of one byte.
		step, _ := protowire.ConsumeVarint(event[10:])
		times[int64(step)] = math.Float64frombits(when)
		data = rest[recordTail:]
	}
}
