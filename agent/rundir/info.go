// Package rundir reads the folder of one training run: its record, its log, its checkpoints and its policy.
//
// A folder has one writer, the agent that trains there. Readers take no lock and never hold it up, so they
// may follow a run while it goes on: every file but the log appears whole or not at all.
//
// [Write] and [WriteMetrics] put another program's results in the same form, so that a report can compare them.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/forage-rl/forage/agent/internal/claim"
	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/textfile"
	"github.com/forage-rl/forage/policy"
)

const (
	infoFormat  = "forage-run"
	infoVersion = 1
)

var (
	// ErrNotRun is the error for a path that is not a run folder.
	ErrNotRun = errors.New("not a run folder")
	// ErrInUse is wrapped by the error of a run whose folder another live process owns.
	ErrInUse = claim.ErrInUse
)

// Status says where a run stands.
type Status string

// The states of a run. One that was killed reads as stopped.
const (
	Running Status = "running"
	Done    Status = "done"
	Stopped Status = "stopped"
	Failed  Status = "failed"
)

// Info is the record in run.json. [Write] fills in Format and Version.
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

	Data       []DataFile    `json:"data,omitempty"`
	DataReturn *float64      `json:"data_return,omitempty"` // The mean over the data's episodes.
	Problems   []DataProblem `json:"problems,omitempty"`

	// Settings holds the resolved value of each key. Numbers are read back as [json.Number].
	Settings map[string]any `json:"settings"`
	// Given lists the keys that the user set, of those that cannot change. The others have their defaults.
	Given []string `json:"given,omitempty"`
	// Files holds the hash of each file, other than data, that a setting names and the weights depend on.
	Files map[string]string `json:"files,omitempty"`
	// Written lists the files in the folder that callbacks write. Release 0.1.0 kept no list.
	Written []string `json:"written,omitzero"`
	// Seal is for [Info.TrainedIn].
	Seal string `json:"seal,omitempty"`

	// Builds lists the programs that have trained the run, in their order. Read it with [Info.BuiltBy].
	Builds []Build `json:"builds,omitempty"`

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
	// ReadHash is the hash before the audit's repairs, if there were any.
	ReadHash string `json:"read_hash,omitempty"`
}

// DataProblem is something that was repaired or noticed in a run's data.
type DataProblem struct {
	File     string `json:"file,omitempty"` // The name, without its folder.
	Column   string `json:"column,omitempty"`
	Count    int    `json:"count,omitempty"` // Of the rows concerned.
	Message  string `json:"message"`
	Repaired bool   `json:"repaired"`
}

// Read returns the record of the run in dir. It is [Running] only while a live process owns the
// folder, and its Step is then that of the last log row.
func Read(dir string) (*Info, error) {
	info, err := readInfo(dir)
	if err != nil || info.Status != Running {
		return info, err
	}
	if InUse(dir) {
		info.Step = max(info.Step, folder.LastLoggedStep(dir))
		return info, nil
	}
	// The owner may have finished between the two looks.
	if info, err = readInfo(dir); err == nil && info.Status == Running {
		info.Status = Stopped
	}
	return info, err
}

// InUse reports whether a live process owns the folder. One that died on another machine, or on a
// file system without locks, counts as alive for 20 seconds more.
func InUse(dir string) bool { return claim.InUse(dir) }

func readInfo(dir string) (*Info, error) {
	path := filepath.Join(dir, folder.InfoFile)
	text, err := textfile.Read(path, textfile.AnySize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s: %w: it has no %s", dir, ErrNotRun, folder.InfoFile)
	} else if err != nil {
		return nil, err
	}
	var info Info
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&info) // A field of another type does not keep the rest from being read.
	switch {
	case info.Format == infoFormat && info.Version > infoVersion:
		return nil, folder.NewerFormat(path, info.Version, infoVersion)
	case err != nil && (text == "" || strings.Contains(text, infoFormat)):
		return nil, fmt.Errorf("%s is damaged: %w; restore it from a copy, or train afresh with --force", path, err)
	case info.Format != infoFormat:
		return nil, fmt.Errorf("%s: %w: its %s is not Forage's", dir, ErrNotRun, folder.InfoFile)
	}
	return &info, nil
}

// Write records a run that another program trained, and makes dir if need be. It replaces any record there.
func Write(dir string, info Info) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	info.Format, info.Version = infoFormat, infoVersion
	// JSON has no NaN or Inf.
	finite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
	info.Figures = maps.Clone(info.Figures)
	maps.DeleteFunc(info.Figures, func(_ string, x float64) bool { return !finite(x) })
	if info.DataReturn != nil && !finite(*info.DataReturn) {
		info.DataReturn = nil
	}
	return atomicfile.Write(filepath.Join(dir, folder.InfoFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(info)
	})
}

// TrainedIn reports whether this user started the run, with its environment and options, in the very folder dir.
// That still holds after the folder is renamed, but not for a copy.
func (i *Info) TrainedIn(dir string) bool {
	seal, err := folder.Seal(dir, i.Env, i.Settings)
	return err == nil && seal == i.Seal
}

// Reached reports whether the run is done, and would do nothing more if asked for that many steps.
func (i *Info) Reached(steps int64) bool {
	return i.Status == Done && (i.Step >= steps || i.StoppedBy != "" && i.TargetSteps == steps)
}

// ScheduleSteps returns the steps that the run's schedules span, or 0 if it recorded none.
func (i *Info) ScheduleSteps() int64 {
	steps, _ := strconv.ParseInt(fmt.Sprint(i.Settings["schedule_steps"]), 10, 64)
	return steps
}

// HasChanged reports whether the run recorded the policy at path, as a partner, with other numbers than it has now.
func (i *Info) HasChanged(path string) bool {
	recorded := i.Files[folder.Absolute(path, policy.FileName)]
	return recorded != "" && recorded != folder.HashFiles(path, policy.FileName)
}

// Change is a key whose value is not that of a recorded run.
type Change struct {
	Key string
	// Text is such as "discount was 0.99 and is now 0.9".
	Text string
	// Free says that the run may continue all the same.
	Free bool
}
