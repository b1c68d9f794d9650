package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/internal/suggest"
)

// recognize tells the layout from the names in the file, and plans the reading.
func (p *plan) recognize(o *Options) error {
	root := newFinder(p.store, "")
	p.names = root.names
	if written := root.text("", formatAttribute); written != "" && written != fileFormat {
		return fmt.Errorf("a newer Forage wrote it, in format %.20q, and this one reads format %q; update Forage", written, fileFormat)
	}
	p.statedTerminals, _ = numberAfter("", root.text("", terminalsAttribute))
	var demos []string
	if root.has("data") && root.usual(actionsRole) == "" && root.kind("data") == hdf5.Group {
		demos = numbered("demo_", root.children("data"))
	}
	episodes := numbered("episode_", root.names)
	_, isNPZ := p.store.(*npzStore)
	table, isCSV := p.store.(*csvStore)
	ring, isRing := p.store.(*tableStore)
	switch {
	case root.err != nil:
		return root.err
	case isCSV && o.Observations == nil && actionTrials.in(table):
		return p.trials(table, actionTrials, o)
	case isCSV && o.Observations == nil && stateTrials.in(table):
		return p.trials(table, stateTrials, o)
	case demos != nil:
		return p.robomimic(root, demos, o)
	case o.Mask != "":
		return errors.New("data.mask is for robomimic files and Overcooked trials, and this is neither")
	case isRing:
		return p.ring(root, ring, o)
	case isCSV:
		return p.csv(root, table, o)
	case episodes != nil && root.kind(episodes[0]) == hdf5.Group:
		p.keepCredits()
		return p.minari(episodes, o)
	case root.has("num_episodes") && (root.has("columns") || root.has("actions_0")):
		return p.d3rlpy2(root, o)
	case root.has("indices") && root.has("obs") && root.has("acts"):
		return p.imitation(root, o)
	case isNPZ:
		p.Layout = "npz-flat"
	case root.has("episode_terminals") && root.has("terminations"):
		p.Layout = "minari" // before 0.3
	case root.has("episode_terminals") || root.has("discrete_action"):
		p.Layout, p.unversioned = "d3rlpy-v1", root.has("discrete_action") && !root.has("version")
	default:
		p.Layout = "d4rl"
	}
	return p.table(root, o)
}

// table plans a flat layout, in which each column is one array.
func (p *plan) table(root *finder, o *Options) error {
	if count, declared := numberAfter("", root.text("", agentsAttribute)); declared {
		p.agents = count
	}
	root.agents, p.variant = p.agents, cmp.Or(p.variant, root.text("", variantAttribute))
	grid := root.findGrid(o)
	if grid != nil {
		root.steps = grid.second
	}
	g := root.segment(o, root.usual(observationsRole))
	if grid != nil && root.err == nil {
		grid.flatten(&g)
	} else {
		g.episode = root.single(episodeRole, o.Episode)
	}
	if root.has("episode_terminals") {
		g.ends = root.single(episodeRole, "episode_terminals")
	}
	if root.steps = 0; g.ends == nil {
		root.findHints(&g, o)
	}
	if isDiscrete, declared := root.scalar("discrete_action"); declared {
		p.actionType = actionType(isDiscrete != 0)
	}
	if count, declared := numberAfter("", root.text("", choicesAttribute)); declared && count <= maxChoices && len(o.Actions) == 0 {
		p.actionType, p.choices = actionType(count > 0), count
	}
	if err := p.add(root, g); err != nil || len(g.actions) == 0 {
		return err
	}
	p.noteUnused(o, func(name string) bool {
		a := root.optional(name)
		return grid == nil && a != nil && len(a.shape) > 0 && a.rows() == g.rows()
	})
	return nil
}

func actionType(isDiscrete bool) string {
	if isDiscrete {
		return discrete
	}
	return continuous
}

// d3rlpy2 plans a file that has all its episodes at the root: observations_0, actions_0 and so on.
func (p *plan) d3rlpy2(root *finder, o *Options) error {
	p.Layout = "d3rlpy-v2"
	count, _ := root.scalar("num_episodes")
	for i := 0; float64(i) < count && root.err == nil; i++ {
		f := newFinder(&episodeView{store: p.store, episode: i}, "")
		terminated, found := f.scalar("terminated")
		if (!found || f.kind("actions") != hdf5.Dataset) && f.err == nil {
			return refusal("num_episodes", "is %v, but episode %d is missing or incomplete; write the file again", count, i)
		}
		g := f.segment(o, "observations")
		if g.name = fmt.Sprint("episode ", i); len(g.actions) > 0 {
			g.lengths, g.terminated = []int{g.rows()}, []bool{terminated != 0 && o.Terminals != none}
		}
		if err := p.add(f, g); err != nil {
			return err
		}
	}
	return root.err
}

// An episodeView shows one episode of a d3rlpy 2 file as if it were a group of its own, with a
// tuple's observations_i_j as observations/_index_j.
type episodeView struct {
	store
	episode int
}

func (v *episodeView) real(path string) string {
	name, part, isPart := strings.Cut(path, "/_index_")
	if isPart {
		part = "_" + part
	}
	return fmt.Sprintf("%s_%d%s", name, v.episode, part)
}

func (v *episodeView) array(path string) (*array, error) { return v.store.array(v.real(path)) }

func (v *episodeView) Text(path, attribute string) (string, error) {
	return v.store.Text(v.real(path), attribute)
}

func (v *episodeView) Kind(path string) (hdf5.Kind, error) {
	kind, err := v.store.Kind(v.real(path))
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

// robomimic plans a file with a group data/demo_i for each episode, as Isaac Lab and robosuite also write.
func (p *plan) robomimic(root *finder, demos []string, o *Options) error {
	p.Layout = "robomimic"
	var env struct {
		Name string `json:"env_name"`
	}
	// The task's name is only shown, so a file that lacks it, or garbles it, is still read.
	args, _ := p.store.Text("data", "env_args")
	if json.Unmarshal([]byte(args), &env) != nil {
		env.Name, _ = p.store.Text("data", "env")
	}
	p.task = env.Name
	if o.Mask != "" {
		var err error
		if demos, err = p.masked(root, demos, o.Mask); err != nil {
			return err
		}
	}
	for _, demo := range demos {
		f := newFinder(p.store, "data/"+demo)
		// The simulator's states are no observations, unless the user says so.
		home := f.usual(role{names: []string{"obs", "observations"}})
		g := f.segment(o, home)
		if home == "" {
			p.Layout = "robosuite-raw"
			if g.observations == nil && f.kind("states") == hdf5.Dataset {
				p.states = append(p.states, f.open("states"))
			}
		}
		if len(g.actions) > 0 {
			g.lengths = []int{g.rows()}
		}
		p.names = f.names
		if err := p.add(f, g); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) masked(root *finder, demos []string, mask string) ([]string, error) {
	file, isHDF5 := p.store.(hdf5Store)
	if !isHDF5 || root.kind("mask/"+mask) != hdf5.Dataset {
		var masks []string
		if root.has("mask") {
			masks = root.children("mask")
		}
		return nil, cmp.Or(root.err, fmt.Errorf("data.mask: %w", suggest.Unknown("split", mask, masks)))
	}
	names, err := file.Strings("mask/" + mask)
	for _, name := range names {
		if !slices.Contains(demos, name) {
			return nil, refusal("mask/"+mask, "names %q, which the file does not have; write the split again", name)
		}
	}
	return numbered("demo_", names), err
}

// imitation plans the older archives of the imitation library, whose "indices" cut "acts" into episodes.
func (p *plan) imitation(root *finder, o *Options) error {
	p.Layout = "npz-imitation"
	g := segment{
		observations: root.parts(observationsRole, "obs", o.Observations), actions: root.parts(actionsRole, "acts", o.Actions),
		rewards: root.single(rewardsRole, o.Rewards), extraRow: true,
	}
	indices, terminal := root.single(episodeRole, "indices"), root.single(terminalsRole, "")
	if root.err != nil || len(g.actions) == 0 {
		return p.add(root, g)
	}
	start, rising := 0, indices.rows() < g.rows()
	if rising {
		root.err = indices.each(func(_ int, end float64) {
			if rising = rising && end > float64(start) && end < float64(g.rows()); rising {
				g.lengths, start = append(g.lengths, int(end)-start), int(end)
			}
		})
	}
	if g.lengths = append(g.lengths, g.rows()-start); !rising {
		return refusal("indices", "must rise, and stay within the %d actions; write the file again", g.rows())
	}
	if terminal != nil && o.Terminals != none && root.err == nil {
		if terminal.rows() != len(g.lengths) {
			return refusal(terminal.name, "has %d flags for %d episodes; write the file again", terminal.rows(), len(g.lengths))
		}
		g.terminated = make([]bool, len(g.lengths))
		root.err = readFlags(terminal, g.terminated, terminalsRole)
	}
	return p.add(root, g)
}
