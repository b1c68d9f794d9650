package torch

// Peers are processes that train one model together, such as those of an MPI job. All must make the
// same calls in the same order.
type Peers interface {
	// Size returns the number of processes.
	Size() int
	// Sum32 and Sum64 replace the values by their sums over all the processes, with the same bits on each.
	Sum32(values []float32)
	Sum64(values []float64)
}

// PeerCount returns the number of processes that train together, which is 1 without [Options].Peers.
func (s *Scope) PeerCount() int {
	if peers := s.open("PeerCount").options.Peers; peers != nil {
		return peers.Size()
	}
	return 1
}

// SumOverPeers returns the sum of every process's t, which is float32 or float64. It records no
// gradient. With no peers it is t itself.
func (t Tensor) SumOverPeers() Tensor {
	n := t.scope.open("SumOverPeers")
	switch peers := n.options.Peers; {
	case peers == nil:
		return t
	case t.DType() == Float64:
		values := Values[float64](t)
		peers.Sum64(values)
		return From(n.innermost, values).Reshape(t.Shape()...)
	default:
		values := t.Floats()
		peers.Sum32(values)
		return From(n.innermost, values).Reshape(t.Shape()...)
	}
}

// AnyPeer reports whether a condition holds in any process, so that all can take the same branch.
func (s *Scope) AnyPeer(condition bool) bool {
	peers, votes := s.open("AnyPeer").options.Peers, []float64{0}
	if condition {
		votes[0] = 1
	}
	if peers != nil {
		peers.Sum64(votes)
	}
	return votes[0] > 0
}
