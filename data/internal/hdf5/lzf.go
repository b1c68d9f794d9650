package hdf5

// unpackLZF expands an LZF stream, which is a series of two kinds of token. A first byte below 32
// announces that many literal bytes, plus one. Any other holds 3 bits of length and 5 of distance,
// for a copy of earlier output. No input grows more than 88-fold.
func unpackLZF(packed []byte) (out []byte, ok bool) {
	out = make([]byte, 0, 2*len(packed))
	for len(packed) > 0 {
		token := int(packed[0])
		packed = packed[1:]
		if token < 32 {
			if len(packed) <= token {
				return nil, false
			}
			out, packed = append(out, packed[:token+1]...), packed[token+1:]
			continue
		}
		length := token>>5 + 2
		if token>>5 == 7 && len(packed) > 0 {
			length, packed = length+int(packed[0]), packed[1:]
		}
		if len(packed) == 0 {
			return nil, false
		}
		from := len(out) - (token&31<<8 + int(packed[0]) + 1)
		if packed = packed[1:]; from < 0 {
			return nil, false
		}
		for i := range length { // byte by byte: a copy may run into its own output
			out = append(out, out[from+i])
		}
	}
	return out, true
}
