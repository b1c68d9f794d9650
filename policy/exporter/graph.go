package exporter

import (
	"encoding/binary"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// This file encodes the few messages of onnx.proto that a policy needs. The comments name their fields.

const (
	irVersion = 8
	opset     = 17
	typeFloat = 1
	typeInt64 = 7
	typeBool  = 9
)

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, v int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) bytes(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) text(field protowire.Number, v string) message { return m.bytes(field, []byte(v)) }

func intAttribute(name string, v int) message {
	return message{}.text(1, name).number(3, v).number(20, 2) // name, i, type
}

func axesAttribute(axis int) message {
	return message{}.text(1, "axes").number(8, axis).number(20, 7) // name, ints, type
}

func floatAttribute(name string, v float32) message {
	m := protowire.AppendTag(message{}.text(1, name), 2, protowire.Fixed32Type)   // name, f
	return message(protowire.AppendFixed32(m, math.Float32bits(v))).number(20, 1) // type
}

// graph is a GraphProto in the making. Its methods return the name of the value that they add.
type graph struct {
	fields message
	values int
}

func (g *graph) newName(kind string) string {
	g.values++
	return kind + "_" + strconv.Itoa(g.values)
}

func (g *graph) op(op string, inputs ...string) string { return g.node(op, inputs) }

func (g *graph) node(op string, inputs []string, attributes ...message) string {
	return g.namedNode(g.newName(op), op, inputs, attributes...)
}

func (g *graph) namedNode(name, op string, inputs []string, attributes ...message) string {
	var node message
	for _, input := range inputs {
		node = node.text(1, input)
	}
	node = node.text(2, name).text(4, op) // output, op_type
	for _, attribute := range attributes {
		node = node.bytes(5, attribute)
	}
	g.fields = g.fields.bytes(1, node)
	return name
}

func (g *graph) constant(dataType int, shape []int, data []byte) string {
	name, tensor := g.newName("constant"), message{}
	for _, size := range shape {
		tensor = tensor.number(1, size) // dims
	}
	g.fields = g.fields.bytes(5, tensor.number(2, dataType).text(8, name).bytes(9, data)) // initializer
	return name
}

func (g *graph) floats(values []float32, shape ...int) string {
	t := tensorfile.FromFloat32("", values, shape...)
	return g.constant(typeFloat, t.Shape, t.Data)
}

func (g *graph) scalar(v float32) string {
	return g.constant(typeFloat, nil, tensorfile.FromFloat32("", []float32{v}).Data)
}

func (g *graph) integers(values ...int) string {
	var data []byte
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, uint64(v))
	}
	return g.constant(typeInt64, []int{len(values)}, data)
}

// batchOf is the ValueInfoProto of a [batch, size] tensor.
func batchOf(name string, dataType, size int) message {
	shape := message{}.bytes(1, message{}.text(2, "batch")).bytes(1, message{}.number(1, size)) // dim_param, dim_value
	tensorType := message{}.number(1, dataType).bytes(2, shape)
	return message{}.text(1, name).bytes(2, message{}.bytes(1, tensorType))
}

func (g *graph) input(name string, dataType, size int) string {
	g.fields = g.fields.bytes(11, batchOf(name, dataType, size))
	return name
}

func (g *graph) output(name, value string, dataType, size int) {
	g.namedNode(name, "Identity", []string{value})
	g.fields = g.fields.bytes(12, batchOf(name, dataType, size))
}

// model returns the ModelProto, with one entry of metadata.
func (g *graph) model(key, value string) message {
	return message{}.number(1, irVersion).
		text(2, "forage").                               // producer_name
		bytes(7, g.fields.text(2, "policy")).            // graph
		bytes(8, message{}.number(2, opset)).            // opset_import
		bytes(14, message{}.text(1, key).text(2, value)) // metadata_props
}
