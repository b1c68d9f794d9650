package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/config"
)

const (
	infoFormat  = "forage-run"
	infoVersion = 1
)

// ErrNotRun is the error for a path that is not a run folder.
var ErrNotRun = errors.New("not a run folder")

// Status says where a run stands.
type Status string

// The states of a run. One that was killed reads as stopped.
const (
	Running Status = "running"
	Done    Status = "done"
	Stopped Status = "stopped"
	Failed  Status = "failed"
)

// Info is the record in run.json. The folder itself fills in Format, Version, Result,
// CheckpointStep and Seconds, and also Command and CPU if they are left empty.
type Info struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	Algo        string `json:"algo"`
	Env         string `json:"env,omitempty"`
	Seed        uint64 `json:"seed"`
	TargetSteps int64  `json:"target_steps"`

	Result
	CheckpointStep int64   `json:"checkpoint_step"`
	Seconds        float64 `json:"seconds"` // Summed over every start.

	Data       []DataFile `json:"data,omitempty"`
	DataReturn *float64   `json:"data_return,omitempty"` // The mean over the data's episodes.

	// Settings holds the resolved value of each key. Numbers are read back as [json.Number].
	Settings map[string]any `json:"settings"`
	// Given lists the keys that the user set, of those that cannot change. The others have their defaults.
	Given []string `json:"given,omitempty"`
	// Files holds the hash of each file, other than data, that a setting names and the weights depend on.
	Files map[string]string `json:"files,omitempty"`

	Versions map[string]string `json:"versions,omitempty"`
	Command  []string          `json:"command"`
	Device   string            `json:"device"`
	Threads  int               `json:"threads"`
	CPU      string            `json:"cpu"`
}

// Result is how far a run came.
type Result struct {
	Status        Status `json:"status"`
	Error         string `json:"error,omitempty"`
	Step          int64  `json:"step"`
	WeightsSHA256 string `json:"weights_sha256,omitempty"`
	// StoppedBy is the reason for which a callback ended a run that is done.
	StoppedBy string `json:"stopped_by,omitempty"`
	// Figures holds final figures, such as return_mean. Those that are not finite are left out.
	Figures map[string]float64 `json:"figures,omitempty"`
}

// DataFile is a dataset that a run learns from.
type DataFile struct {
	Path string `json:"path"`
	Hash string `json:"hash"`
}

// Read returns the record of the run in dir. It is [Running] only while a live process owns the
// folder, and its Step is then that of the last log row.
func Read(dir string) (*Info, error) {
	info, err := readInfo(dir)
	if err != nil || info.Status != Running {
		return info, err
	}
	if InUse(dir) {
		info.Step = max(info.Step, lastLoggedStep(dir))
		return info, nil
	}
	// The owner may have finished between the two looks.
	if info, err = readInfo(dir); err == nil && info.Status == Running {
		info.Status = Stopped
	}
	return info, err
}

func readInfo(dir string) (*Info, error) {
	path := filepath.Join(dir, infoFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s: %w: it has no %s", dir, ErrNotRun, infoFile)
	} else if err != nil {
		return nil, err
	}
	var info Info
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, byteOrderMark)))
	decoder.UseNumber()
	err = decoder.Decode(&info) // A field of another type does not keep the rest from being read.
	switch {
	case info.Format == infoFormat && info.Version > infoVersion:
		return nil, newerFormat(path, info.Version, infoVersion)
	case err != nil && (len(data) == 0 || bytes.Contains(data, []byte(infoFormat))):
		return nil, fmt.Errorf("%s is damaged: %w; restore it from a copy, or train afresh with --force", path, err)
	case info.Format != infoFormat:
		return nil, fmt.Errorf("%s: %w: its %s is not Forage's", dir, ErrNotRun, infoFile)
	}
	return &info, nil
}

func newerFormat(path string, version, known int) error {
	return fmt.Errorf("%s has format version %d, and this Forage reads up to %d; use a newer Forage", path, version, known)
}

func (d *Dir) writeInfo() error {
	now := time.Now()
	d.info.Seconds += now.Sub(d.lastTime).Seconds()
	d.lastTime = now

	// JSON has no NaN or Inf.
	finite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
	info := *d.info
	info.Figures = maps.Clone(info.Figures)
	maps.DeleteFunc(info.Figures, func(_ string, x float64) bool { return !finite(x) })
	if info.DataReturn != nil && !finite(*info.DataReturn) {
		info.DataReturn = nil
	}
	return atomicfile.Write(filepath.Join(d.path, infoFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(info)
	})
}

// conflicts names what makes next another run than previous, given the settings that do.
func conflicts(previous, next *Info, settings []string) []string {
	if previous.Algo != next.Algo {
		return []string{config.Change{Key: "the algorithm", Old: previous.Algo, New: next.Algo}.String()}
	}
	var found []string
	if !slices.EqualFunc(previous.Data, next.Data, func(a, b DataFile) bool { return a.Hash == b.Hash }) {
		found = append(found, config.Change{Key: "the data", Old: previous.dataText(), New: next.dataText()}.String())
	}
	return append(found, settings...)
}

func (i *Info) hardware() config.Values {
	return config.Values{"the device": i.Device, "the thread count": i.Threads, "the CPU": i.CPU}
}

func (i *Info) dataText() string {
	files := make([]string, len(i.Data))
	for n, file := range i.Data {
		files[n] = fmt.Sprintf("%s (hash %.16s)", file.Path, file.Hash)
	}
	return strings.Join(files, ", ")
}

func cpuName() string {
	data, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture must do.
	for line := range strings.Lines(string(data)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return runtime.GOARCH
}

// Reached reports whether the run is done, and would do nothing more if asked for that many steps.
func (i *Info) Reached(steps int64) bool {
	return i.Status == Done && (i.Step >= steps || i.StoppedBy != "" && i.TargetSteps == steps)
}
