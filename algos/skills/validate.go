package skills

import (
	"fmt"
	"math"
	"math/cmplx"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/internal/canvas"
	"github.com/forage-rl/forage/torch"
)

const validationWindows, drawnPaths = 1024, 40

// validate judges the same windows every time, and learns nothing from them. With no held-out
// episodes it only draws, from the others.
func (l *learner) validate() map[string]float64 {
	figures := map[string]float64{}
	var truth, guess [][]complex128
	l.scope.With(func(s *torch.Scope) {
		s.NoGrad(func() {
			g := s.HostGenerator(torch.SeedFor(0, "validation"))
			from := l.heldOut
			if from == nil {
				from = l.train
			}
			w := from(g, validationWindows)
			losses, imagined := l.losses(w, g)
			for name, loss := range losses {
				figures["validation/"+name] = loss.Item()
			}
			truth, guess = l.paths(w.ends.Floats()), l.paths(l.decode(latent.Rows(imagined)).Mean.Floats())
		})
	})
	var missed, moved []float64
	for i, path := range truth {
		end := len(path) - 1
		missed, moved = append(missed, cmplx.Abs(guess[i][end]-path[end])), append(moved, cmplx.Abs(path[0]-path[end]))
	}
	slices.Sort(missed)
	slices.Sort(moved)
	figures["validation/path_error"] = missed[len(missed)/2]
	figures["validation/path_error_ratio"] = missed[len(missed)/2] / moved[len(moved)/2]
	for name, value := range figures {
		if l.heldOut == nil || math.IsNaN(value) || math.IsInf(value, 0) {
			delete(figures, name)
		}
	}
	if l.run.Folder != "" {
		if err := draw(truth[:drawnPaths], guess[:drawnPaths]).Save(filepath.Join(l.run.Folder, rundir.PathsFile)); err != nil {
			l.run.Warn(fmt.Sprintf("drawing the paths: %v", err))
		}
	}
	return figures
}

// paths turns [N+1,B,O] into B paths in the log's units.
func (l *learner) paths(states []float32) [][]complex128 {
	paths := make([][]complex128, validationWindows)
	n := l.run.Transform.Observations
	for i := range len(states) / l.run.ObsSize {
		obs := states[i*l.run.ObsSize:][:l.run.ObsSize]
		for j := range n.Shift {
			obs[j] = obs[j]*n.Scale[j] + n.Shift[j]
		}
		paths[i%len(paths)] = append(paths[i%len(paths)], latent.Place(obs, l.cfg.Position))
	}
	return paths
}

// draw shows true paths in blue from a dot, and predicted ones in orange.
func draw(truth, guess [][]complex128) *canvas.Canvas {
	c := canvas.Around(720, slices.Concat(truth...))
	for i, path := range truth {
		c.Line(canvas.Blue, 3*c.Pixel(), path...)
		c.Line(canvas.Orange, 2*c.Pixel(), guess[i]...)
		c.Disc(canvas.Ink, path[0], 3*c.Pixel())
	}
	return c
}
