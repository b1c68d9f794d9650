package motion

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/forage-rl/forage/internal/keypath"
)

// Clip is one recording. It never changes, so environments may share it.
type Clip struct {
	Path string
	// Cycle is the seconds in the file, and Length those after any repeats.
	Cycle, Length float64

	skeleton      *Skeleton
	times         []float64
	poses, speeds [][]float64
}

// LoadClip reads a motion file of DeepMimic's. One that loops is repeated until it lasts some seconds.
// The clip is lowered until its lowest point is, on average, on the floor.
func (s *Skeleton) LoadClip(path string, seconds float64) (*Clip, error) {
	var file struct {
		Loop   string
		Frames [][]*float64
	}
	if err := readJSON(path, &file); err != nil {
		return nil, err
	}
	switch {
	case len(file.Frames) < 2:
		return nil, fmt.Errorf("%s: a clip needs at least 2 Frames, and this has %d", path, len(file.Frames))
	case !slices.Contains([]string{"", "none", "wrap"}, file.Loop):
		return nil, fmt.Errorf(`%s: Loop is %q, and must be "wrap" or "none"`, path, file.Loop)
	}
	c, at, height := &Clip{Path: path, skeleton: s}, s.NewPosture(), 0.0
	for i, row := range file.Frames {
		duration, err := s.readFrame(at.Pose, row)
		last := i == len(file.Frames)-1
		if err == nil && !last && duration < 1e-4 {
			err = fmt.Errorf("it lasts %g seconds", duration)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: frame %d: %w", path, i, err)
		}
		at.Update()
		c.times, c.poses, height = append(c.times, c.Cycle), append(c.poses, slices.Clone(at.Pose)), height+at.lowest()
		if !last {
			c.Cycle += duration
		}
	}
	for _, pose := range c.poses {
		pose[2] -= height / float64(len(c.poses))
	}
	if file.Loop == "wrap" {
		c.repeat(int(math.Ceil(seconds / c.Cycle)))
	}
	for i := range c.poses {
		speed, from := make([]float64, s.SpeedSize), min(i, len(c.poses)-2)
		s.difference(speed, c.poses[from], c.poses[from+1], c.times[from+1]-c.times[from])
		c.speeds = append(c.speeds, speed)
	}
	c.Length = c.times[len(c.times)-1]
	return c, nil
}

// readFrame turns a row, whose joints are in the file's order with Y up, into a pose.
func (s *Skeleton) readFrame(pose []float64, row []*float64) (duration float64, err error) {
	if len(row) != 1+s.PoseSize {
		return 0, fmt.Errorf("it has %d values, but this skeleton needs %d; for another skeleton's clip, give env.skeleton", len(row), 1+s.PoseSize)
	}
	var values []float64
	for i, x := range row {
		if x == nil || math.Abs(*x) > 1e6 {
			return 0, fmt.Errorf("value %d is missing or absurd", i)
		}
		values = append(values, *x)
	}
	duration, values = values[0], values[1:]
	for _, b := range s.Bodies {
		into, own := pose[b.pose:], values[:poseSizes[b.joint]]
		if values = values[len(own):]; b.joint == free {
			place := fromYUp(own[0], own[1], own[2])
			into, own = into[copy(into, place[:]):], own[3:]
		}
		if len(own) < 4 {
			copy(into, own)
			continue
		}
		axis := fromYUp(own[1], own[2], own[3])
		norm := math.Sqrt(own[0]*own[0] + axis.square())
		if norm < 1e-6 {
			return 0, fmt.Errorf("the quaternion of %s is zero", b.Name)
		}
		into[0], into[1], into[2], into[3] = own[0]/norm, axis[0]/norm, axis[1]/norm, axis[2]/norm
	}
	return duration, nil
}

// repeat lets each cycle's first frame stand in for the last of the one before, moved along the floor.
func (c *Clip) repeat(cycles int) {
	n, once := len(c.poses)-1, slices.Clone(c.poses)
	stride := Vec(once[n]).Minus(Vec(once[0]))
	for cycle := 1; cycle < cycles; cycle++ {
		c.times, c.poses = c.times[:cycle*n], c.poses[:cycle*n]
		for i, pose := range once {
			pose = slices.Clone(pose)
			pose[0], pose[1] = pose[0]+float64(cycle)*stride[0], pose[1]+float64(cycle)*stride[1]
			at := c.Cycle
			if i < n {
				at = c.times[i]
			}
			c.times, c.poses = append(c.times, float64(cycle)*c.Cycle+at), append(c.poses, pose)
		}
	}
}

// At sets a posture to the clip's at a time. Beyond either end, that end's pose holds. Velocities are those of the earlier frame.
func (c *Clip) At(seconds float64, p *Posture) {
	seconds = min(max(seconds, 0), c.Length)
	i := sort.Search(len(c.times), func(i int) bool { return c.times[i] > seconds }) - 1
	c.skeleton.advance(p.Pose, c.poses[i], c.speeds[i], seconds-c.times[i])
	copy(p.Speed, c.speeds[i])
	p.Update()
}

// ClipFiles returns the path itself or, for a folder, its .txt and .json files that have Frames, sorted.
func ClipFiles(path string) ([]string, error) {
	files, err := keypath.Files(path, keypath.Clips)
	if err == nil && files == nil {
		err = fmt.Errorf("%s: the folder has no .txt or .json file with Frames", path)
	}
	return files, err
}

// Draw returns the index that a uniform number in [0, 1) stands for, when each has the chance of its weight.
func Draw(weights []float64, uniform float64) int {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	left := uniform * total
	for i, w := range weights {
		if left -= w; left < 0 {
			return i
		}
	}
	return slices.Index(weights, slices.Max(weights))
}
