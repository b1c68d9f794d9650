package formats

import (
	"github.com/forage-rl/forage/data/internal/source"
)

func init() {
	source.Layout{Name: "npz-imitation", In: trees, Recognises: isImitation, Plan: planImitation}.Register()
}

func isImitation(root *source.Finder, _ *source.Options) bool {
	return root.Has("indices") && root.Has("obs") && root.Has("acts")
}

// planImitation plans the older archives of the imitation library, whose "indices" cut "acts" into episodes.
func planImitation(p *source.Plan, root *source.Finder) error {
	o := p.Options
	g := source.Segment{
		Observations: root.Parts(source.ObservationsRole, "obs", o.Observations), Actions: root.Parts(source.ActionsRole, "acts", o.Actions),
		Rewards: root.Single(source.RewardsRole, o.Rewards), ExtraRow: true,
	}
	indices, terminal := root.Single(source.EpisodeRole, "indices"), root.Single(source.TerminalsRole, "")
	if root.Err != nil || len(g.Actions) == 0 {
		return p.Add(root, g)
	}
	start, rising := 0, indices.Rows() < g.Rows()
	if rising {
		root.Err = indices.Each(func(_ int, end float64) {
			if rising = rising && end > float64(start) && end < float64(g.Rows()); rising {
				g.Lengths, start = append(g.Lengths, int(end)-start), int(end)
			}
		})
	}
	if g.Lengths = append(g.Lengths, g.Rows()-start); !rising {
		return source.Refusal("indices", "must rise, and stay within the %d actions; write the file again", g.Rows())
	}
	if terminal != nil && o.Terminals != source.None && root.Err == nil {
		if terminal.Rows() != len(g.Lengths) {
			return source.Refusal(terminal.Name, "has %d flags for %d episodes; write the file again", terminal.Rows(), len(g.Lengths))
		}
		g.Terminated = make([]bool, len(g.Lengths))
		root.Err = source.ReadFlags(terminal, g.Terminated, source.TerminalsRole)
	}
	return p.Add(root, g)
}
