package mpe

import (
	"image"
	"image/color"

	"github.com/forage-rl/forage/internal/canvas"
)

func (w *world) StartRendering() (float64, error) { return 1 / dt, nil }

// Render draws a landmark as a cross, and an agent as a disc with a tail. Agents that touch have a
// red rim. The view widens to keep them all in sight.
func (w *world) Render() (*image.RGBA, error) {
	reach := 1.25
	for _, p := range w.position {
		reach = max(reach, max(real(p), -real(p), imag(p), -imag(p))+1.5*radius)
	}
	c := canvas.New(440, 440, 0, 2*reach)
	for line := -1.0; line <= 1; line += 0.5 {
		c.Line(canvas.Faint, 0.008, complex(line, -1), complex(line, 1))
		c.Line(canvas.Faint, 0.008, complex(-1, line), complex(1, line))
	}
	for i, ink := range [agents]color.RGBA{canvas.Blue, canvas.Orange, canvas.Green} {
		p := w.position[i]
		for j, other := range w.position {
			if j != i && length(p-other) < 2*radius {
				c.Disc(canvas.Red, p, 1.2*radius)
			}
		}
		c.Line(ink, 0.025, p, p-scale(w.velocity[i], 2.5*dt))
		c.Disc(ink, p, radius)
	}
	for _, p := range w.landmark {
		c.Line(canvas.Ink, 0.025, p-0.05-0.05i, p+0.05+0.05i)
		c.Line(canvas.Ink, 0.025, p-0.05+0.05i, p+0.05-0.05i)
	}
	return c.Image(), nil
}
