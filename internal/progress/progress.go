// Package progress shows how far long work has come: on a terminal as a bar with the rate and the
// time left, elsewhere as a plain line now and then.
//
// The work only stores a number; a goroutine of the bar's own does the drawing.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const (
	drawEvery  = 200 * time.Millisecond
	lineEvery  = 10 * time.Second // At first. The gap then grows, so that a day's log stays short.
	longestGap = 5 * time.Minute
	rateWindow = time.Minute
	eraseLine  = "\r\x1b[K"
)

// Bar shows the progress of one piece of work. Its methods are safe for concurrent use, and do
// nothing on a nil Bar.
type Bar struct {
	label, unit string
	total       int64
	done        atomic.Int64
	stop        chan struct{}

	mu       sync.Mutex
	w        io.Writer
	width    func() int // Nil unless w is a terminal.
	status   string
	start    sample
	recent   []sample
	nextLine time.Time
	closed   bool
}

type sample struct {
	at   time.Time
	done int64
}

// New starts a bar on w, such as New(os.Stderr, "iql", "steps", 0, 20000). What is already done
// does not count towards the rate. A total of 0 is unknown. Call [Bar.Close] when the work ends.
func New(w io.Writer, label, unit string, done, total int64) *Bar {
	var width func() int
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		width = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return start(w, width, label, unit, done, total)
}

func start(w io.Writer, width func() int, label, unit string, done, total int64) *Bar {
	first := sample{time.Now(), done}
	b := &Bar{
		label: oneLine(label), unit: unit, total: total, stop: make(chan struct{}),
		w: w, width: width, start: first, recent: []sample{first}, nextLine: first.at.Add(lineEvery),
	}
	b.done.Store(done)
	every := drawEvery
	if width == nil {
		every = lineEvery
	}
	go func() {
		for ticks := time.Tick(every); ; {
			select {
			case <-b.stop:
				return
			case <-ticks:
				b.tick()
			}
		}
	}()
	return b
}

// Set says how much is done in all. It costs one atomic store.
func (b *Bar) Set(done int64) {
	if b != nil {
		b.done.Store(done)
	}
}

// SetStatus sets a short text to follow the figures, such as "return 1021".
func (b *Bar) SetStatus(text string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status = oneLine(text)
}

// Println prints a message above the bar. It also works after [Bar.Close].
func (b *Bar) Println(message string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.width == nil || b.closed {
		b.print(message + "\n")
	} else {
		b.print(eraseLine + message + "\n" + b.line(b.recent[0]))
	}
}

// Close leaves a last line, with the mean rate and the time taken. It may be called twice.
func (b *Bar) Close() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.closed = true
	close(b.stop)
	if b.width != nil {
		b.print(eraseLine)
	}
	b.print(b.line(b.start) + "\n")
}

func (b *Bar) tick() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	// Only changes are recorded, so work that moves less than once a window still has a rate.
	now := sample{time.Now(), b.done.Load()}
	if now.done != b.recent[len(b.recent)-1].done {
		b.recent = append(b.recent, now)
	}
	for len(b.recent) > 2 && now.at.Sub(b.recent[1].at) >= rateWindow {
		b.recent = b.recent[1:]
	}
	if b.width != nil {
		b.print("\r" + b.line(b.recent[0]) + "\x1b[K") // Erasing first would flicker.
	} else if !now.at.Before(b.nextLine) {
		b.print(b.line(b.recent[0]) + "\n")
		b.nextLine = now.at.Add(min(longestGap, now.at.Sub(b.start.at)/4))
	}
}

// print ignores errors, because a closed terminal must not end the work.
func (b *Bar) print(text string) { _, _ = io.WriteString(b.w, text) }

// line describes the present, with the rate since an earlier sample.
func (b *Bar) line(since sample) string {
	done := b.done.Load()
	parts := []string{fmt.Sprintf("%d %s", done, b.unit)}
	share := 0.0
	if b.total > 0 {
		share = min(1, max(0, float64(done)/float64(b.total)))
		parts[0] = fmt.Sprintf("%d/%d %s (%d%%)", done, b.total, b.unit, min(100, 100*done/b.total))
	}
	if seconds := time.Since(since.at).Seconds(); done > since.done && seconds > 0 {
		rate := float64(done-since.done) / seconds
		parts = append(parts, rateText(rate))
		if b.closed {
			parts = append(parts, "took "+timeText(seconds))
		} else if done < b.total {
			parts = append(parts, timeText(float64(b.total-done)/rate)+" left")
		}
	}
	if b.status != "" {
		parts = append(parts, b.status)
	}
	figures := strings.Join(parts, ", ")
	if b.width == nil {
		return b.label + ": " + figures
	}

	// A line that wrapped could not be drawn over. The bar gives way before the figures do.
	room := b.width() - 1
	label := runewidth.Truncate(b.label, room/3, "…") + " "
	if cells := min(20, (room-runewidth.StringWidth(label+figures)-3)/5*5); cells > 0 && b.total > 0 {
		full := int(share * float64(cells))
		label += "[" + strings.Repeat("=", full) + strings.Repeat(" ", cells-full) + "] "
	}
	return runewidth.Truncate(label+figures, room, "")
}

func rateText(rate float64) string {
	switch {
	case rate >= 100:
		return fmt.Sprintf("%.0f/s", rate)
	case rate >= 1:
		return fmt.Sprintf("%.1f/s", rate)
	case rate >= 1.0/60:
		return fmt.Sprintf("%.1f/min", rate*60)
	}
	return fmt.Sprintf("%.1f/h", rate*3600)
}

func timeText(seconds float64) string {
	switch s := int64(min(seconds, 1e15) + 0.5); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// oneLine keeps a user's text from moving the cursor.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
