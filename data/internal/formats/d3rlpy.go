package formats

import (
	"fmt"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/data/internal/source"
)

func init() {
	source.Layout{Name: "d3rlpy-v1", In: []string{"hdf5"}, Recognises: isD3rlpy1, Plan: planD3rlpy1}.Register()
	source.Layout{Name: "d3rlpy-v2", In: trees, Recognises: isD3rlpy2, Plan: planD3rlpy2}.Register()
}

func isD3rlpy1(root *source.Finder, o *source.Options) bool {
	return (root.Has("episode_terminals") || root.Has("discrete_action")) && !isFlatMinari(root, o) && !isD3rlpy2(root, o)
}

func planD3rlpy1(p *source.Plan, root *source.Finder) error {
	p.Unversioned = root.Has("discrete_action") && !root.Has("version")
	return p.FlatTable(root)
}

func isD3rlpy2(root *source.Finder, _ *source.Options) bool {
	return root.Has("num_episodes") && (root.Has("columns") || root.Has("actions_0"))
}

// planD3rlpy2 plans a file that has all its episodes at the root: observations_0, actions_0 and so on.
func planD3rlpy2(p *source.Plan, root *source.Finder) error {
	o := p.Options
	count, _ := root.Scalar("num_episodes")
	for i := 0; float64(i) < count && root.Err == nil; i++ {
		f := source.NewFinder(&episodeView{Store: p.Store, episode: i}, "")
		terminated, found := f.Scalar("terminated")
		if (!found || f.Kind("actions") != hdf5.Dataset) && f.Err == nil {
			return source.Refusal("num_episodes", "is %v, but episode %d is missing or incomplete; write the file again", count, i)
		}
		g := f.Segment(o, "observations")
		if g.Name = fmt.Sprint("episode ", i); len(g.Actions) > 0 {
			g.Lengths, g.Terminated = []int{g.Rows()}, []bool{terminated != 0 && o.Terminals != source.None}
		}
		if err := p.Add(f, g); err != nil {
			return err
		}
	}
	return root.Err
}

// An episodeView shows one episode of a d3rlpy 2 file as if it were a group of its own, with a
// tuple's observations_i_j as observations/_index_j.
type episodeView struct {
	source.Store
	episode int
}

func (v *episodeView) real(path string) string {
	name, part, isPart := strings.Cut(path, "/_index_")
	if isPart {
		part = "_" + part
	}
	return fmt.Sprintf("%s_%d%s", name, v.episode, part)
}

func (v *episodeView) Array(path string) (*source.Array, error) { return v.Store.Array(v.real(path)) }

func (v *episodeView) Text(path, attribute string) (string, error) {
	return v.Store.Text(v.real(path), attribute)
}

func (v *episodeView) Kind(path string) (hdf5.Kind, error) {
	kind, err := v.Store.Kind(v.real(path))
	if kind == hdf5.Missing && path == "observations" {
		return hdf5.Group, err
	}
	return kind, err
}

func (v *episodeView) List(group string) (names []string, err error) {
	if group == "" {
		return []string{"observations", "actions", "rewards"}, nil
	}
	for {
		name := fmt.Sprint("_index_", len(names))
		if kind, err := v.Kind(group + "/" + name); kind == hdf5.Missing || err != nil {
			return names, err
		}
		names = append(names, name)
	}
}
