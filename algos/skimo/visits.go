package skimo

import (
	"fmt"
	"math"
	"path/filepath"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/canvas"
)

// visits is an even sample of the places that training has been to. Its fields are exported for encoding/binary.
type visits struct {
	Seen, Stride int64
	Places       [8192]complex64
}

func (v *visits) add(place complex128) {
	if v.Seen == v.Stride*int64(len(v.Places)) {
		for i := range len(v.Places) / 2 {
			v.Places[i] = v.Places[2*i]
		}
		v.Stride *= 2
	}
	if v.Seen%v.Stride == 0 {
		v.Places[v.Seen/v.Stride] = complex64(place)
	}
	v.Seen++
}

// drawVisits shows the first half of training in blue, and the second in orange.
func (l *learner) drawVisits() map[string]float64 {
	var places []complex128
	for _, place := range l.visits.Places[:int(math.Ceil(float64(l.visits.Seen)/float64(l.visits.Stride)))] {
		places = append(places, complex128(place))
	}
	if l.run.Folder == "" || places == nil {
		return nil
	}
	c, ink := canvas.Around(720, places), canvas.Blue
	for i, place := range places {
		if 2*i >= len(places) {
			ink = canvas.Orange
		}
		c.Disc(ink, place, 1.5*c.Pixel())
	}
	if err := c.Save(filepath.Join(l.run.Folder, rundir.VisitsFile)); err != nil {
		l.run.Warn(fmt.Sprintf("drawing the visits: %v", err))
	}
	return nil
}
