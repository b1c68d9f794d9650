// Package exchange is the JSON that describes a policy in an exported file.
package exchange

import (
	"encoding/json"
	"fmt"

	"github.com/forage-rl/forage/policy"
)

// Key is the description's name in the file.
const Key = "forage_policy"

const version = 1

type description struct {
	Version    int               `json:"version"`
	Env        string            `json:"env,omitempty"`
	EnvOptions map[string]string `json:"env_options,omitempty"`
	Origin     string            `json:"origin,omitempty"`
	*policy.Policy
}

// Encode returns all of p but its state dict.
func Encode(p *policy.Policy) (string, error) {
	text, err := json.Marshal(description{version, p.Env, p.EnvOptions, p.Origin, p})
	return string(text), err
}

// Decode is the reverse of [Encode].
func Decode(text string, p *policy.Policy) error {
	d := description{Policy: p}
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		return fmt.Errorf("damaged description: %w", err)
	}
	if d.Version != version {
		return fmt.Errorf("its description has version %d, and this Forage reads version %d; update Forage", d.Version, version)
	}
	p.Env, p.EnvOptions, p.Origin = d.Env, d.EnvOptions, d.Origin
	return nil
}
