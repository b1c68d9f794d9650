package folder

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/textfile"
)

// The names that only some runs have.
const (
	BestFile   = "best.safetensors"
	ModelFile  = "model.safetensors"
	PathsFile  = "paths.png"
	VisitsFile = "visits.png"
	AgentDir   = "agents"
	WandBDir   = "wandb"

	// EventsName takes a time in seconds. TensorBoard reads a folder's files in the order of their names.
	EventsName = "events.out.tfevents.%010d.forage"
)

// maxHeaderBytes is the limit of the safetensors format.
const maxHeaderBytes = 100_000_000

// IsReserved reports whether a run with these settings keeps a name for itself, whatever its callbacks do.
func IsReserved(name string, settings map[string]any) bool {
	dir, base := filepath.Split(name)
	numbered := func(format string) bool { _, is := NumberIn(base, format); return is }
	switch filepath.Clean(dir) {
	case CheckpointDir, PolicyDir:
		return numbered(StepName)
	case VideoDir:
		return numbered("step-%09d.mp4") || numbered("step-%09d.gif")
	}
	switch name {
	case InfoFile, ConfigFile, MetricsFile, RowsFile, PolicyFile:
		return true
	case ModelFile:
		return settings["model.members"] != nil
	case PathsFile, VisitsFile:
		return settings["skill_horizon"] != nil
	}
	return dir == "" && numbered(EventsName)
}

// Reserved returns the paths of the files in dir that have such names.
func Reserved(dir string, settings map[string]any) []string {
	return list(dir, []string{"", CheckpointDir, PolicyDir, VideoDir}, func(name string) bool { return IsReserved(name, settings) })
}

// Own returns the paths of the files that the run in dir wrote there, given the settings and the callbacks'
// files that its record has. A record without that list leaves the usual names to be judged by their content.
func Own(dir string, settings map[string]any, written []string) []string {
	own := slices.DeleteFunc(Reserved(dir, settings), func(path string) bool {
		return filepath.Base(path) == MetricsFile && (path != RowsPath(dir) || !isLog(path))
	})
	if model := filepath.Join(dir, ModelFile); settings == nil && HoldsWeights(model) {
		own = append(own, model)
	}
	var ofCallbacks []string
	if written == nil {
		ofCallbacks = list(dir, []string{"", AgentDir}, func(name string) bool {
			return name == BestFile || strings.HasSuffix(name, "_steps.safetensors") && filepath.Dir(name) == AgentDir
		})
	}
	for _, name := range written {
		if filepath.IsLocal(name) {
			ofCallbacks = append(ofCallbacks, filepath.Join(dir, name))
		}
	}
	for _, path := range ofCallbacks {
		if HoldsWeights(path) {
			own = append(own, path)
		}
	}
	return own
}

// list returns the paths of what lies in some folders of dir, if keep takes its name within dir.
func list(dir string, folders []string, keep func(name string) bool) (paths []string) {
	for _, sub := range folders {
		entries, _ := os.ReadDir(filepath.Join(dir, sub)) // Most runs lack some.
		for _, entry := range entries {
			if name := filepath.Join(sub, entry.Name()); keep(name) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// isLog reports whether a file starts as metrics.csv does, as far as it goes.
func isLog(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(textfile.NewReader(file), int64(len(stepColumn))))
	return strings.HasPrefix(stepColumn, string(start))
}

// HoldsWeights reports whether a file is a policy, a checkpoint or a model of Forage's.
func HoldsWeights(path string) bool {
	metadata := metadataOf(path)
	return metadata["forage.policy"] != "" || strings.HasPrefix(metadata["format"], "forage-")
}

// metadataOf reads only the header of a safetensors file. Any other file has none.
func metadataOf(path string) map[string]string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var size uint64
	var header struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	if binary.Read(file, binary.LittleEndian, &size) != nil || size > maxHeaderBytes {
		return nil
	}
	if json.NewDecoder(io.LimitReader(file, int64(size))).Decode(&header) != nil {
		return nil
	}
	return header.Metadata
}

// WandBFolders returns those that the client of Weights & Biases made for the run in dir, whose id its checkpoints hold.
func WandBFolders(dir string) []string {
	checkpoints, _ := StepFiles(filepath.Join(dir, CheckpointDir)) // With none, there is no id.
	for _, checkpoint := range checkpoints {
		var state struct{ ID string }
		if json.Unmarshal([]byte(metadataOf(checkpoint.Path)["state"]), &state) == nil && state.ID != "" {
			return list(dir, []string{WandBDir}, func(name string) bool { return strings.HasSuffix(name, "-"+state.ID) })
		}
	}
	return nil
}
