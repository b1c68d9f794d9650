package video_test

import (
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/internal/video"
)

var red, blue = color.RGBA{200, 30, 10, 255}, color.RGBA{10, 60, 220, 255}

// picture is blue, with a red bar that moves one pixel a step. Its sides are odd.
func picture(step int) *image.RGBA {
	p := image.NewRGBA(image.Rect(0, 0, 271, 31))
	draw.Draw(p, p.Bounds(), image.NewUniform(blue), image.Point{}, draw.Src)
	draw.Draw(p, image.Rect(step, 0, step+16, 31), image.NewUniform(red), image.Point{}, draw.Src)
	return p
}

// twoSeconds films 250 steps at Hopper's rate, and returns those that were drawn.
func twoSeconds(t *testing.T, path, caption string) (drawn []int) {
	require.NoError(t, video.Record(path, 125, func(film *video.Film) (err error) {
		for step := 0; step < 250 && err == nil; step++ {
			err = film.Add(func() (*image.RGBA, error) { drawn = append(drawn, step); return picture(step), nil }, caption)
		}
		return err
	}))
	return drawn
}

func TestAGIFHoldsThePicturesAtTheirPace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.GIF")
	drawn := twoSeconds(t, path, "two\nlines")
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	film, err := gif.DecodeAll(file)
	require.NoError(t, err)
	require.Len(t, film.Image, len(drawn))
	assert.Zero(t, film.LoopCount)

	screen, hundredths := image.NewRGBA(film.Image[0].Bounds()), 0
	for i, frame := range film.Image {
		assert.InDelta(t, 100*float64(drawn[i])/125, hundredths, 0.5)
		assert.GreaterOrEqual(t, film.Delay[i], 3)
		hundredths += film.Delay[i]
		draw.Draw(screen, screen.Bounds(), frame, image.Point{}, draw.Over)
		require.Equal(t, picture(drawn[i]).Pix[:4*271], screen.Pix[:4*271])
	}
	require.Equal(t, "(272,76)", screen.Bounds().Size().String())
	for _, line := range [][]byte{screen.Pix[32*screen.Stride : 50*screen.Stride], screen.Pix[55*screen.Stride:]} {
		lit := 0
		for at := 0; at < len(line); at += 4 {
			lit += int(line[at] >> 7)
		}
		assert.Greater(t, lit, 20, "a line of the caption")
	}
}

func TestAnMP4HoldsThePicturesAtTheirPace(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		testenv.Missing(t, "%v", err)
	}
	t.Chdir(t.TempDir())
	const path = "-pipe:1 %d.mp4" // Nothing in a name is special.
	target, note, err := video.Target(path)
	require.NoError(t, err)
	require.Equal(t, []string{path, ""}, []string{target, note})
	twoSeconds(t, path, "")

	// Played back at 10 frames a second, that is 20 frames, and the bar is 125 pixels on in the tenth.
	pixels, err := exec.Command("ffmpeg", "-i", "file:"+path, "-vf", "fps=10:round=up", "-f", "rawvideo", "-pix_fmt", "rgb24", "-").Output()
	require.NoError(t, err)
	const frameSize = 272 * 32 * 3
	assert.InDelta(t, 20, len(pixels)/frameSize, 1)
	row := pixels[10*frameSize+272*3*15:]
	assert.InDeltaSlice(t, []byte{red.R, red.G, red.B}, row[3*131:][:3], 15)
	assert.InDeltaSlice(t, []byte{blue.R, blue.G, blue.B}, row[3*110:][:3], 15)
}

func TestWithoutFFmpegTheGIFBesideItIsChosen(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	target, note, err := video.Target("runs/a.b.mp4")
	require.NoError(t, err)
	assert.Equal(t, "runs/a.b.gif", target)
	assert.Contains(t, note, "writing runs/a.b.gif instead")
	_, _, err = video.Target("a.avi")
	require.EqualError(t, err, "a.avi: a video's name must end in .mp4 or .gif")
}

func TestAFailureLeavesNoFile(t *testing.T) {
	programs, dir := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(programs, "ffmpeg"), []byte("#!/bin/sh\necho no encoder >&2\nexit 1\n"), 0o700))
	t.Setenv("PATH", programs)
	first := func() (*image.RGBA, error) { return picture(0), nil }
	for want, c := range map[string]struct {
		name string
		then func() (*image.RGBA, error)
	}{
		"ffmpeg failed (exit status 1): no encoder": {"a.mp4", first},
		"no camera":               {"a.gif", func() (*image.RGBA, error) { return nil, errors.New("no camera") }},
		"a picture of 2x2 cannot": {"a.gif", func() (*image.RGBA, error) { return image.NewRGBA(image.Rect(0, 0, 2, 2)), nil }},
	} {
		require.ErrorContains(t, video.Record(filepath.Join(dir, c.name), 30, func(film *video.Film) error {
			return errors.Join(film.Add(first, ""), film.Hold(c.then, "", 1))
		}), want)
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
