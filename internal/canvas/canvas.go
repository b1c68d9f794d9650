// Package canvas draws flat tasks and plots, in their own units and in one set of colours.
package canvas

import (
	"image"
	"image/color"
	"math"

	"github.com/fogleman/gg"

	"github.com/forage-rl/forage/internal/atomicfile"
)

// The colours.
var (
	Paper  = color.RGBA{248, 247, 243, 255}
	Faint  = color.RGBA{222, 222, 216, 255}
	Ink    = color.RGBA{52, 58, 70, 255}
	Blue   = color.RGBA{56, 118, 200, 255}
	Orange = color.RGBA{232, 142, 48, 255}
	Green  = color.RGBA{62, 160, 104, 255}
	Red    = color.RGBA{212, 68, 60, 255}
)

// Canvas is a picture of part of the plane. A point is x + iy, with y upwards.
type Canvas struct {
	pen    *gg.Context
	corner complex128 // the top left one
	scale  float64    // pixels in a unit
}

// New returns a blank picture of some pixels, which shows a span of units from left to right.
func New(width, height int, centre complex128, span float64) *Canvas {
	scale := float64(width) / span
	c := &Canvas{gg.NewContext(width, height), centre + complex(-span/2, float64(height)/scale/2), scale}
	c.pen.SetColor(Paper)
	c.pen.Clear()
	return c
}

// Image returns the picture.
func (c *Canvas) Image() *image.RGBA { return c.pen.Image().(*image.RGBA) }

// Around returns a blank square picture with room for all the points.
func Around(pixels int, points []complex128) *Canvas {
	left, right, bottom, top := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, p := range points {
		left, right, bottom, top = min(left, real(p)), max(right, real(p)), min(bottom, imag(p)), max(top, imag(p))
	}
	return New(pixels, pixels, complex(left+right, bottom+top)/2, 1.1*max(right-left, top-bottom, 1e-6))
}

// Pixel returns the width of one, in the picture's units.
func (c *Canvas) Pixel() float64 { return 1 / c.scale }

// Save writes the picture as a PNG file, whole or not at all.
func (c *Canvas) Save(path string) error { return atomicfile.Write(path, c.pen.EncodePNG) }

func (c *Canvas) pixel(p complex128) (x, y float64) {
	return real(p-c.corner) * c.scale, imag(c.corner-p) * c.scale
}

func (c *Canvas) trace(ink color.Color, points []complex128) {
	c.pen.SetColor(ink)
	for _, p := range points {
		c.pen.LineTo(c.pixel(p))
	}
}

// Line joins points by a stroke with round ends.
func (c *Canvas) Line(ink color.Color, width float64, points ...complex128) {
	c.trace(ink, points)
	c.pen.SetLineWidth(width * c.scale)
	c.pen.Stroke()
}

// Polygon fills the shape with these corners.
func (c *Canvas) Polygon(ink color.Color, corners ...complex128) {
	c.trace(ink, corners)
	c.pen.Fill()
}

// Disc fills a circle.
func (c *Canvas) Disc(ink color.Color, centre complex128, radius float64) {
	x, y := c.pixel(centre)
	c.pen.SetColor(ink)
	c.pen.DrawCircle(x, y, radius*c.scale)
	c.pen.Fill()
}
