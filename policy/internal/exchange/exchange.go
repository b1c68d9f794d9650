// Package exchange is the JSON that describes a policy in an exported file.
package exchange

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
)

// Key is the description's name in the file.
const Key = "forage_policy"

// A description has the lower version unless its action has parts, which a module written for that one would pass over.
const (
	plainVersion = 1
	version      = 2
)

type description struct {
	Version    int                 `json:"version"`
	Env        string              `json:"env,omitempty"`
	EnvOptions map[string]string   `json:"env_options,omitempty"`
	EnvFiles   map[string][]string `json:"env_files,omitempty"`
	Origin     string              `json:"origin,omitempty"`
	*policy.Policy
}

// Encode returns all of p but its state dict, and with no absolute path.
func Encode(p *policy.Policy) (string, error) {
	needed := plainVersion
	if p.Action.Parts != nil {
		needed = version
	}
	options, files := keypath.Portable(p.EnvOptions, p.EnvFiles, nil)
	text, err := json.Marshal(description{needed, p.Env, options, files, keypath.ShortenAll(p.Origin), p})
	return string(text), err
}

// Decode is the reverse of [Encode]. It refuses what it does not know, which might change how the policy acts.
func Decode(text string, p *policy.Policy) error {
	var front struct{ Version int }
	if err := json.Unmarshal([]byte(text), &front); err != nil {
		return fmt.Errorf("damaged description: %w", err)
	}
	if front.Version < plainVersion || front.Version > version {
		return fmt.Errorf("its description has version %d, and this Forage reads up to version %d; update Forage", front.Version, version)
	}
	d, decoder := description{Policy: p}, json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&d); err != nil {
		return fmt.Errorf("the description is damaged or from a newer Forage: %w", err)
	}
	p.Env, p.Origin = d.Env, keypath.ShortenAll(d.Origin)
	p.EnvOptions, p.EnvFiles = keypath.Portable(d.EnvOptions, d.EnvFiles, nil)
	return nil
}
