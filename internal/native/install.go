package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	installFile   = "install.json"
	installFormat = 1
)

// install is the record of a set-up. Its paths are relative to the cache if they lie inside it.
type install struct {
	Format int                  `json:"format"`
	Choice Choice               `json:"choice"`
	Env    string               `json:"env"`              // the folder that the parts were found in
	Parts  map[Part]*dependency `json:"parts"`            // without those that were not found
	Models string               `json:"models,omitempty"` // gymnasium's MuJoCo models
	// NoCUDA says why a PyTorch that has CUDA was built against for the CPU only.
	NoCUDA string `json:"no_cuda,omitempty"`

	cache cache
}

// dependency is an installed library, with what it takes to compile against it and to load it.
type dependency struct {
	Version   string   `json:"version"`
	CUDA      bool     `json:"cuda,omitempty"`
	Libraries []string `json:"libraries"` // the main one comes first
	Includes  []string `json:"includes,omitempty"`
	Defines   []string `json:"defines,omitempty"`
	Preload   []string `json:"preload,omitempty"`
	// Stamps are files whose sizes change when the library is upgraded in place.
	Stamps []string `json:"stamps,omitempty"`
}

// selected reads the record, for a caller that wants the given part.
func selected(want Part) (*install, error) {
	c, err := findCache()
	if err != nil {
		return nil, err
	}
	path := c.abs(installFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not set up in %s; run `forage setup`", want.title(), c)
	} else if err != nil {
		return nil, fmt.Errorf("%w; set FORAGE_CACHE to a folder of your own and run `forage setup`", err)
	}
	in := &install{cache: c}
	if json.Unmarshal(text, in) != nil || !in.valid() {
		return nil, fmt.Errorf("%s is damaged or from another version of Forage; run `forage setup`", path)
	}
	return in, nil
}

// save writes the record, unless it is there.
func (in *install) save(ctx context.Context, log func(string)) error {
	text, err := json.MarshalIndent(in, "", "  ")
	if err != nil {
		return err
	}
	path := in.cache.abs(installFile)
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	return in.cache.work(ctx, "record", log, func(w *workspace) error {
		partial := filepath.Join(w.dir, installFile)
		if err := os.WriteFile(partial, text, 0o666); err != nil {
			return err
		}
		return publish(partial, path)
	})
}

func (in *install) valid() bool {
	for _, dep := range in.Parts {
		if dep == nil || len(dep.Libraries) == 0 {
			return false
		}
	}
	known := in.Choice.Route == RouteTorch || len(downloadsOf(in.Choice.Route)) > 0
	return known && in.Format == installFormat && in.Parts[Torch] != nil && len(in.Parts[Torch].Includes) > 0
}

// ready returns the file to load for a part, or an error that says how to get it.
func (in *install) ready(part Part) (string, error) {
	dep := in.Parts[part]
	if dep == nil {
		wheel := map[Part]string{HDF5: "h5py", MuJoCo: "mujoco"}[part]
		return "", fmt.Errorf("%s is not set up; %s", part.title(), in.advice(wheel))
	}
	path := in.cache.abs(dep.Libraries[0])
	if !exists(path) {
		return "", fmt.Errorf("%s is no longer at %s; run `forage setup`", part.title(), path)
	}
	if part == HDF5 {
		return path, nil
	}
	path = in.shim(part).path()
	if !exists(path) {
		return "", fmt.Errorf("%s is not set up for this build of Forage in %s; run `forage setup` with this same build", part.title(), in.cache)
	}
	return path, nil
}

// complete reports whether the record leaves nothing to do. It is then trusted without another
// search, which on this machine or in this shell might not find the same CUDA toolkit.
func (in *install) complete() bool {
	if in.Models == "" || !exists(in.cache.abs(in.Models)) || in.cache.abs(in.Env) != in.Choice.env(in.cache) {
		return false
	}
	for _, part := range parts {
		if _, err := in.ready(part); err != nil {
			return false
		}
	}
	return true
}

// cudaIncludes returns the header folders of an earlier CUDA build.
func (in *install) cudaIncludes() []string {
	if !in.Parts[Torch].CUDA {
		return nil
	}
	var dirs []string
	for _, dir := range in.Parts[Torch].Includes {
		dirs = append(dirs, in.cache.abs(dir))
	}
	return dirs
}

// advice says how to get what the given Python package holds.
func (in *install) advice(wheel string) string {
	if in.Choice.Route == RouteTorch {
		return fmt.Sprintf("run `pip install %s` in the environment of %s, then `forage setup`", wheel, in.Choice.TorchDir)
	}
	return "run `forage setup`"
}
