package video

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"os/exec"
	"strings"
)

const maxMP4Rate = 60

// mp4Encoder starts ffmpeg at the first frame, when the size is known.
type mp4Encoder struct {
	path string
	fps  float64

	ffmpeg     *exec.Cmd // nil unless it is running
	input      io.WriteCloser
	complaints strings.Builder
}

func (m *mp4Encoder) start(size image.Point) (err error) {
	// ffmpeg picks H.264 if it was built with it. The quality is for the MPEG-4 that it uses otherwise.
	cmd := exec.Command("ffmpeg", "-loglevel", "error", "-y",
		"-f", "rawvideo", "-pixel_format", "rgba", "-video_size", fmt.Sprintf("%dx%d", size.X, size.Y),
		"-framerate", fmt.Sprint(m.fps), "-i", "pipe:0",
		"-pix_fmt", "yuv420p", "-q:v", "3", "-movflags", "+faststart", "-f", "mp4", "file:"+m.path)
	cmd.Stderr = &m.complaints
	if m.input, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	m.ffmpeg = cmd
	return nil
}

func (m *mp4Encoder) add(frame *image.RGBA) error {
	if m.ffmpeg == nil {
		if err := m.start(frame.Bounds().Size()); err != nil {
			return err
		}
	}
	if _, err := m.input.Write(frame.Pix); err != nil {
		return cmp.Or(m.finish(), err) // ffmpeg's words say more than "broken pipe"
	}
	return nil
}

func (m *mp4Encoder) finish() error {
	cmd := m.ffmpeg
	if cmd == nil {
		return nil
	}
	m.ffmpeg = nil
	_ = m.input.Close() // If ffmpeg has failed, Wait says so.
	if err := cmd.Wait(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(m.complaints.String()), "\n")
		return fmt.Errorf("ffmpeg failed (%w): %s; a .gif needs no ffmpeg", err, first)
	}
	return nil
}
