// Package exporter writes a policy for other tools, with its normaliser and action bounds.
//
// [ONNX] gives a graph from raw observations to deterministic actions, for any runtime.
// [Torch] gives weights and a description, for going on in PyTorch.
//
// Both take one network. Export a team seat by seat, through [policy.Policy.Seat]. A policy of two
// levels is refused.
package exporter

import (
	"errors"
	"fmt"
	"io"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/internal/exchange"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Torch writes a file that torch.load opens with weights_only=True. It holds the policy's
// [policy.Policy.StateDict] under "state_dict", and its description as JSON under "forage_policy".
func Torch(w io.Writer, p *policy.Policy) error {
	description, err := describe(p)
	if err != nil {
		return err
	}
	return tensorfile.WriteTorch(w, p.StateDict(), map[string]string{exchange.Key: description})
}

func describe(p *policy.Policy) (string, error) {
	if err := p.Single(); err != nil {
		return "", err
	}
	if p.Skills != nil {
		return "", errors.New("a policy of two levels, which chooses skills, cannot be exported to ONNX or PyTorch; " +
			"run it with `forage act`, or from Go with the package policy")
	}
	if err := p.Validate(); err != nil {
		return "", fmt.Errorf("invalid policy: %w", err)
	}
	return exchange.Encode(p)
}
