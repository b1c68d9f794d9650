package video

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/gif"
	"io"
	"math"
	"slices"
)

// Browsers slow down a GIF that is much quicker than this.
const maxGIFRate = 34

const (
	gifHeaderSize = 13
	gifLoop       = "\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
	gifTrailer    = "\x3b"
)

// gifEncoder streams, which image/gif cannot: it encodes each frame as a GIF of its own, and joins
// their middles. A frame holds only the pixels that changed, in a palette made for them.
type gifEncoder struct {
	out      io.Writer
	fps      float64
	frames   int
	previous *image.RGBA
	single   bytes.Buffer
}

func (g *gifEncoder) add(frame *image.RGBA) error {
	size := frame.Bounds().Size()
	if g.previous == nil {
		g.previous = image.NewRGBA(frame.Bounds()) // transparent, so unlike any pixel
	}
	// Delays are whole hundredths of a second. Rounding the clock, and not each one, keeps the pace.
	clock := func(frames int) int { return int(math.Round(100 * float64(frames) / g.fps)) }
	g.single.Reset()
	err := gif.EncodeAll(&g.single, &gif.GIF{
		Image:    []*image.Paletted{changes(g.previous, frame)},
		Delay:    []int{clock(g.frames+1) - clock(g.frames)},
		Disposal: []byte{gif.DisposalNone},
		Config:   image.Config{Width: size.X, Height: size.Y},
	})
	if err != nil {
		return err
	}
	whole := g.single.Bytes()
	middle := whole[gifHeaderSize : len(whole)-len(gifTrailer)]
	if g.frames == 0 {
		middle = slices.Concat(whole[:gifHeaderSize], []byte(gifLoop), middle)
	}
	g.frames++
	copy(g.previous.Pix, frame.Pix)
	_, err = g.out.Write(middle)
	return err
}

func (g *gifEncoder) finish() error {
	_, err := io.WriteString(g.out, gifTrailer)
	return err
}

// shade gathers the pixels whose colours agree in their top five bits.
type shade struct {
	count int
	sum   [3]int
	index uint8 // in the palette
}

func (s *shade) mean() color.RGBA {
	return color.RGBA{uint8(s.sum[0] / s.count), uint8(s.sum[1] / s.count), uint8(s.sum[2] / s.count), 255}
}

// changes returns the pixels in which a frame differs, in their 255 commonest shades.
func changes(previous, frame *image.RGBA) *image.Paletted {
	shades := make([]shade, 1<<15)
	shadeAt := func(at int) *shade {
		p := [4]byte(frame.Pix[4*at:])
		if p == [4]byte(previous.Pix[4*at:]) {
			return nil
		}
		return &shades[int(p[0]>>3)<<10|int(p[1]>>3)<<5|int(p[2]>>3)]
	}
	out := image.NewPaletted(frame.Bounds(), nil)
	var used []*shade
	for at := range out.Pix {
		if s := shadeAt(at); s != nil {
			if s.count++; s.count == 1 {
				used = append(used, s)
			}
			for channel := range s.sum {
				s.sum[channel] += int(frame.Pix[4*at+channel])
			}
		}
	}
	slices.SortStableFunc(used, func(a, b *shade) int { return cmp.Compare(b.count, a.count) })
	out.Palette = color.Palette{color.Transparent}
	for _, s := range used {
		if len(out.Palette) < 256 {
			s.index, out.Palette = uint8(len(out.Palette)), append(out.Palette, s.mean())
		} else {
			s.index = uint8(1 + out.Palette[1:].Index(s.mean()))
		}
	}
	for at := range out.Pix {
		if s := shadeAt(at); s != nil {
			out.Pix[at] = s.index
		}
	}
	return out
}
