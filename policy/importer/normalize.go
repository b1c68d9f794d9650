package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/pyjson"
	"github.com/forage-rl/forage/internal/textfile"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// statistics of observations. They give (x - mean) / sqrt(var + epsilon), or else
// (x - mean) / (std + epsilon), within ±clip unless that is 0.
type statistics struct {
	Mean    pyjson.Numbers `json:"mean"`
	Var     pyjson.Numbers `json:"var"`
	Std     pyjson.Numbers `json:"std"`
	Epsilon float64        `json:"epsilon"`
	Clip    float64        `json:"clip"`
}

func (s statistics) normalizer(size int) (policy.Normalizer, error) {
	if len(s.Mean) != size {
		return policy.Normalizer{}, fmt.Errorf("the policy takes %d values, but the statistics are for %d", size, len(s.Mean))
	}
	if len(s.Var)+len(s.Std) != size || s.Var != nil && s.Std != nil {
		return policy.Normalizer{}, fmt.Errorf("the %d means need as many values in either var or std", size)
	}
	if i := slices.IndexFunc(s.Std, func(std float64) bool { return std < 0 }); i >= 0 {
		return policy.Normalizer{}, fmt.Errorf("std %d is negative", i)
	}
	n := policy.Normalizer{Shift: make([]float32, size), Scale: make([]float32, size)}
	for i, mean := range s.Mean {
		if n.Shift[i] = float32(mean); s.Std != nil {
			n.Scale[i] = float32(s.Std[i] + s.Epsilon)
		} else {
			n.Scale[i] = float32(math.Sqrt(s.Var[i] + s.Epsilon))
		}
		if sum := float64(n.Shift[i]) + float64(n.Scale[i]); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return n, fmt.Errorf("value %d has the mean %v and the deviation %v; both must be finite", i, n.Shift[i], n.Scale[i])
		}
	}
	if s.Clip < math.MaxFloat32 {
		n.Clip = float32(s.Clip)
	}
	return n, nil
}

// normalize applies statistics from the checkpoint itself.
func (b *builder) normalize(s statistics) {
	var err error
	b.p.Normalizer, err = s.normalizer(len(s.Mean))
	b.fail(err)
}

func (b *builder) readNormalizer(path string) {
	file, err := tensorfile.Open(path)
	var s statistics
	switch {
	case errors.Is(err, tensorfile.ErrFormat):
		s, err = statisticsInJSON(path)
	case err != nil:
		b.failf("--normalize: %w", err)
		return
	case !file.Root.Get("clip_obs").Exists():
		s, err = b.statisticsInTensors(file)
	case isFalse(file.Root.Get("norm_obs")):
		b.warnf("%s normalised only the rewards, so observations are left as they are", path)
		return
	default:
		s, err = vecNormalize(file.Root, b.p.Observation.Parts)
	}
	if err == nil {
		b.p.Normalizer, err = s.normalizer(b.p.Observation.Size)
	}
	if err != nil {
		b.failf("--normalize %s: %w", path, err)
	}
}

func isFalse(v tensorfile.Value) bool {
	n, ok := v.Number()
	return ok && n == 0
}

func statisticsInJSON(path string) (s statistics, err error) {
	text, err := textfile.Read(path, 64<<20)
	if err != nil {
		return s, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil && strings.HasPrefix(strings.TrimSpace(text), "{") {
		return s, pyjson.AtLine(text, err)
	} else if err != nil {
		return s, fmt.Errorf(`it is neither a checkpoint, a VecNormalize pickle nor JSON such as {"mean": [...], "std": [...]}: %w`, err)
	}
	if decoder.More() {
		return s, errors.New("more follows its first object; give one set of statistics")
	}
	return s, nil
}

// vecNormalize reads Stable-Baselines3's wrapper, which has statistics for each part of a Dict.
func vecNormalize(wrapper tensorfile.Value, parts space.Fields) (s statistics, err error) {
	s.Epsilon, _ = wrapper.Get("epsilon").Number()
	s.Clip, _ = wrapper.Get("clip_obs").Number()
	paths := [][]string{{"obs_rms"}}
	if len(parts) > 0 {
		paths = nil
	}
	for _, part := range parts {
		paths = append(paths, []string{"obs_rms", part.Name})
	}
	for _, path := range paths {
		mean, hasMean := wrapper.Get(path...).Get("mean").Array()
		variance, hasVariance := wrapper.Get(path...).Get("var").Array()
		if !hasMean || !hasVariance {
			return s, fmt.Errorf("it has no mean and variance in %s; the whole observation must be normalised", strings.Join(path, "."))
		}
		s.Mean, s.Var = append(s.Mean, mean.Float64()...), append(s.Var, variance.Float64()...)
	}
	return s, nil
}

// statisticsInTensors looks for one pair such as obs_mean and obs_std, of the observation's size.
func (b *builder) statisticsInTensors(file *tensorfile.File) (s statistics, err error) {
	sized := map[string]tensorfile.Tensor{}
	for _, t := range file.Tensors {
		if t.Len() == b.p.Observation.Size {
			sized[t.Name] = t
		}
	}
	var found []string
	for name, mean := range sized {
		stem, isMean := strings.CutSuffix(name, "mean")
		if std, ok := sized[stem+"std"]; ok && isMean {
			s, found = statistics{Mean: mean.Float64(), Std: std.Float64()}, append(found, name)
		} else if variance, ok := sized[stem+"var"]; ok && isMean {
			s, found = statistics{Mean: mean.Float64(), Var: variance.Float64(), Epsilon: 1e-8}, append(found, name)
		}
	}
	if slices.Sort(found); len(found) != 1 {
		return s, fmt.Errorf("it must have one pair of tensors named ...mean and ...std or ...var with %d values each, and has %d: %q", b.p.Observation.Size, len(found), found)
	}
	b.warnf("observations are normalised by %s with epsilon %g and no clipping; a JSON file can set others", found[0], s.Epsilon)
	return s, nil
}

// statisticsNearby looks where Stable-Baselines3's Zoo, its callbacks and its examples save VecNormalize.
func (b *builder) statisticsNearby() string {
	dir, stem := filepath.Dir(b.path), strings.TrimSuffix(b.path, filepath.Ext(b.path))
	for _, path := range []string{
		stem + ".vecnormalize.pkl", stem + "_vecnormalize.pkl", filepath.Join(stem, "vecnormalize.pkl"),
		checkpointSteps.ReplaceAllString(stem, "_vecnormalize$0") + ".pkl",
		filepath.Join(dir, "vecnormalize.pkl"), filepath.Join(dir, "vec_normalize.pkl"),
	} {
		if _, err := os.Stat(path); err == nil && strings.Contains(path, "normalize") {
			return path + " lies beside it"
		}
	}
	return ""
}

var checkpointSteps = regexp.MustCompile(`_\d+_steps$`)
