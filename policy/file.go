package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// FileName is the name of the policy file in a run folder.
const FileName = "policy.safetensors"

var errNotPolicy = errors.New("not a Forage policy; `forage import` makes one from another tool's checkpoint")

const (
	manifestKey   = "forage.policy"
	formatVersion = 1
	kindSingle    = "single"
	kindTeam      = "team" // a network for each seat
)

// manifest is the JSON in the file's metadata. The tensors of network i are named "i.…".
// Kind says how the networks work together. A reader that does not know a kind refuses it, and never
// runs one network alone.
type manifest struct {
	Version    int                 `json:"version"`
	Kind       string              `json:"kind"`
	Env        string              `json:"env,omitempty"`
	EnvOptions map[string]string   `json:"env_options,omitempty"`
	EnvFiles   map[string][]string `json:"env_files,omitempty"`
	Origin     string              `json:"origin,omitempty"`
	Networks   []*Policy           `json:"networks"`
	DataSHA256 string              `json:"data_sha256"`
}

// Save writes the policy to a file, whole or not at all. It replaces a file that is there.
func (p *Policy) Save(path string) error { return atomicfile.Write(path, p.Write) }

// Write writes the bytes of a policy file.
func (p *Policy) Write(w io.Writer) error {
	if err := p.Validate(); err != nil {
		return fmt.Errorf("invalid policy: %w", err)
	}
	m := manifest{Version: formatVersion, Kind: kindSingle, Env: p.Env, EnvOptions: p.EnvOptions, EnvFiles: p.EnvFiles, Origin: p.Origin}
	if p.Seats() > 1 {
		m.Kind = kindTeam
	}
	var tensors []tensorfile.Tensor
	for i := range p.Seats() {
		network := p.Seat(i)
		probes, err := takeProbes(network)
		if err != nil {
			return fmt.Errorf("invalid policy: %w", err)
		}
		m.Networks, tensors = append(m.Networks, network), append(tensors, gather(fmt.Sprint(i, "."), append(network.slots(), probes.slots(network)...))...)
	}
	m.DataSHA256 = digest(tensors)
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return tensorfile.WriteSafetensors(w, tensors, map[string]string{manifestKey: string(text)})
}

// digest catches damage to weights that no probe happens to use. It goes by name, so that
// other safetensors tools may reorder the file.
func digest(tensors []tensorfile.Tensor) string {
	hash := sha256.New()
	byName := func(a, b tensorfile.Tensor) int { return strings.Compare(a.Name, b.Name) }
	for _, t := range slices.SortedFunc(slices.Values(tensors), byName) {
		hash.Write(t.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Load reads a policy file, or the policy of a run folder, and checks that it acts as it did when saved.
// PATH#N stands for seat N of a team.
func Load(path string) (*Policy, error) {
	if p, isSeat, err := loadSeat(path); isSeat {
		return p, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, FileName)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: the folder has no %s; it is not a run, or the run has not saved a policy yet", dir, FileName)
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Read is [Load] for a stream, such as an embedded file. It reads r to its end.
func Read(r io.Reader) (*Policy, error) {
	tensors, metadata, err := tensorfile.ReadSafetensors(r)
	switch {
	case errors.Is(err, tensorfile.ErrFormat), err == nil && metadata[manifestKey] == "":
		return nil, errNotPolicy
	case err != nil:
		return nil, err
	}
	m, err := parseManifest(metadata[manifestKey])
	if err != nil {
		return nil, err
	}
	if digest(tensors) != m.DataSHA256 {
		return nil, errors.New("the weights do not match their checksum; the file is damaged, so copy or save it again")
	}
	own := make([][]tensorfile.Tensor, len(m.Networks))
	for _, t := range tensors {
		number, _, _ := strings.Cut(t.Name, ".")
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(own) {
			i = 0 // which refuses it by name
		}
		own[i] = append(own[i], t)
	}
	for i, network := range m.Networks {
		probes := new(probes)
		if err := fill(fmt.Sprint(i, "."), append(network.slots(), probes.slots(network)...), own[i]); err != nil {
			return nil, err
		}
		if err := probes.check(network); err != nil {
			return nil, err
		}
	}
	p := m.Networks[0]
	if p.Env, p.EnvOptions, p.EnvFiles, p.Origin = m.Env, m.EnvOptions, m.EnvFiles, m.Origin; m.Kind == kindTeam {
		p.Teammates = m.Networks[1:]
	}
	return p, nil
}

func parseManifest(text string) (*manifest, error) {
	// Version and kind come first, as they decide what the rest means.
	var front struct {
		Version int    `json:"version"`
		Kind    string `json:"kind"`
	}
	switch err := json.Unmarshal([]byte(text), &front); {
	case err != nil:
		return nil, fmt.Errorf("damaged description: %w", err)
	case front.Version != formatVersion:
		return nil, fmt.Errorf("the policy format has version %d, and this Forage reads version %d; update Forage", front.Version, formatVersion)
	case front.Kind != kindSingle && front.Kind != kindTeam:
		return nil, fmt.Errorf("the policy is of the kind %q, which this Forage cannot run; update Forage", front.Kind)
	}
	var m manifest
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return nil, fmt.Errorf("the description is damaged or from a newer Forage: %w", err)
	}
	if n := len(m.Networks); n == 0 || (n > 1) != (m.Kind == kindTeam) || slices.Contains(m.Networks, nil) {
		return nil, errors.New("damaged description: it must have one network, or a team one for each seat")
	}
	return &m, nil
}
