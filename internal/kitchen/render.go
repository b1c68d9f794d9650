package kitchen

import (
	"image"
	"image/color"

	"github.com/forage-rl/forage/internal/canvas"
)

var (
	wood   = color.RGBA{196, 164, 120, 255}
	white  = color.RGBA{255, 255, 255, 255}
	yellow = color.RGBA{244, 204, 60, 255}
)

// Draw returns a picture of the kitchen from above.
func (g *Game) Draw() *image.RGBA {
	l := g.layout
	pixels := max(16, min(72, 1200/max(l.width, l.height))) &^ 1
	c := canvas.New(l.width*pixels, l.height*pixels, complex(float64(l.width-1)/2, float64(1-l.height)/2), float64(l.width))
	centre := func(cell int) complex128 {
		x, y := l.position(cell)
		return complex(float64(x), float64(-y))
	}
	square := func(ink color.Color, at complex128, half float64) {
		corner := complex(half, half)
		c.Polygon(ink, at+corner, at+corner*1i, at-corner, at-corner*1i)
	}
	for cell, kind := range l.terrain {
		at, o := centre(cell), g.objects[cell]
		if square(canvas.Faint, at, 0.49); kind != floor {
			square(wood, at, 0.49)
		}
		switch kind {
		case hatch:
			square(canvas.Green, at, 0.38)
			c.Polygon(white, at+0.22i, at-0.22-0.16i, at+0.22-0.16i)
		case onionBox, tomatoBox, dishBox:
			square(canvas.Ink, at, 0.4)
			for _, offset := range []complex128{-0.16 - 0.14i, 0.16 - 0.14i, 0.14i} {
				draw(c, object{kind: map[byte]item{onionBox: onion, tomatoBox: tomato, dishBox: dish}[kind]}, at+offset, 0.75)
			}
		case pot:
			c.Disc(canvas.Ink, at, 0.38)
			drawContents(c, o, at, 1.3)
			if total := l.time[o.onions][o.tomatoes]; o.started {
				ink := map[bool]color.Color{true: canvas.Green, false: canvas.Red}[g.ready(o)]
				c.Line(white, 0.12, at-0.36-0.4i, at+0.36-0.4i)
				c.Line(ink, 0.12, at-0.36-0.4i, at+complex(0.72*float64(o.ticks)/float64(max(1, total))-0.36, -0.4))
			}
		case counter:
			draw(c, o, at, 1)
		}
	}
	for i, cook := range g.cooks {
		at, ink := centre(cook.cell()), []color.Color{canvas.Blue, canvas.Orange}[i]
		ahead := centre(l.neighbour(cook.cell(), cook.facing())) - at
		c.Disc(ink, at, 0.32)
		c.Polygon(ink, at+ahead*0.48, at+ahead*0.28i, at-ahead*0.28i)
		draw(c, cook.held, at+ahead*0.2, 1)
	}
	return c.Image()
}

func draw(c *canvas.Canvas, o object, at complex128, size float64) {
	if o.kind == nothing {
		return
	}
	ink, radius := map[item]color.Color{onion: yellow, tomato: canvas.Red, dish: white, soup: white}[o.kind], 0.16*size
	if ink == white {
		radius *= 1.5
	}
	c.Disc(canvas.Ink, at, radius+0.02)
	c.Disc(ink, at, radius)
	drawContents(c, o, at, size)
}

func drawContents(c *canvas.Canvas, o object, at complex128, size float64) {
	for i, offset := range []complex128{0.1i, -0.1 - 0.07i, 0.1 - 0.07i}[:o.size()] {
		c.Disc(map[bool]color.Color{true: yellow, false: canvas.Red}[i < o.onions], at+offset*complex(size, 0), 0.085*size)
	}
}
