package mujoco

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/forage-rl/forage/envs/internal/motion"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/suggest"
)

// lastClips lets the copies of an environment share what the first one read.
var lastClips struct {
	sync.Mutex
	key   string
	clips []*motion.Clip
}

func (o Imitate) skeleton() (*motion.Skeleton, error) {
	if o.Skeleton == "" {
		return motion.Humanoid(), nil
	}
	return motion.LoadSkeleton(o.Skeleton)
}

// clipFiles takes a bare word that names no clips of the user's for one of those that set-up installs.
func clipFiles(name string) ([]string, error) {
	if strings.ContainsAny(name, "./") || keypath.Exists(name, keypath.Clips) {
		return motion.ClipFiles(name)
	}
	dir, err := native.Motions.Dir()
	if err != nil {
		return nil, fmt.Errorf("env.motion=%s is no file, and %w", name, err)
	}
	entries, err := os.ReadDir(filepath.Join(dir, "motions"))
	var names []string
	for _, entry := range entries {
		if own, is := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".txt"), "humanoid3d_"); is {
			names = append(names, own)
		}
	}
	if err == nil && !slices.Contains(names, name) {
		err = suggest.Unknown("clip", name, names)
	}
	return []string{filepath.Join(dir, "motions", "humanoid3d_"+name+".txt")}, err
}

// clips returns those that the options name, with the weight of each.
func (o Imitate) clips(s *motion.Skeleton) (clips []*motion.Clip, weights []float64, err error) {
	var files []string
	key := fmt.Sprint(s.MJCF(), o.LoopSeconds)
	for _, name := range o.Motion {
		found, err := clipFiles(name)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, found...)
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			key += fmt.Sprint(file, info.Size(), info.ModTime())
		}
	}
	switch {
	case files == nil:
		return nil, nil, fmt.Errorf("env.motion is empty; give a clip, or a folder of them")
	case len(o.Weights) > 0 && (len(o.Weights) != len(files) || slices.Max(o.Weights) == 0):
		return nil, nil, fmt.Errorf("env.weights is %v, and needs a value for each of the %d clips, not all 0", o.Weights, len(files))
	}
	lastClips.Lock()
	defer lastClips.Unlock()
	for i := 0; lastClips.key != key && i < len(files); i++ {
		clip, err := s.LoadClip(files[i], o.LoopSeconds)
		if clips = append(clips, clip); err != nil {
			return nil, nil, err
		}
	}
	if clips != nil {
		lastClips.key, lastClips.clips = key, clips
	}
	clips = nil
	for i, clip := range lastClips.clips {
		weight := 1.0
		if len(o.Weights) > 0 {
			weight = o.Weights[i]
		}
		if o.ByLength {
			weight *= clip.Cycle
		}
		if weight > 0 {
			clips, weights = append(clips, clip), append(weights, weight)
		}
	}
	return clips, weights, nil
}
