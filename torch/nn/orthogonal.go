package nn

import "github.com/forage-rl/forage/torch"

// Orthogonal draws a matrix whose rows or columns, whichever are fewer, are orthogonal and have the
// length gain (Saxe et al., arXiv:1312.6120). It draws what torch.nn.init.orthogonal_ does.
func Orthogonal(g *torch.Generator, gain float64, rows, columns int) torch.Tensor {
	normal := g.Normal(rows, columns)
	s := normal.Scope()
	if rows < columns {
		normal = normal.Transpose(0, 1)
	}
	// On the CPU and in double precision, the result depends on neither the device nor the threads.
	qr := s.Call("linalg_qr", s.Op("_to_copy", normal, torch.Float64, nil, torch.CPU))
	q := qr[0].Mul(s.Op("diagonal", qr[1]).Sign()).Times(gain)
	if rows < columns {
		q = q.Transpose(0, 1)
	}
	return s.Op("_to_copy", s.Op("contiguous", q), torch.Float32, nil, s.Device())
}
