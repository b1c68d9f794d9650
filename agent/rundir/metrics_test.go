package rundir

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATableThatCouldNotBeReadIsNotWritten(t *testing.T) {
	dir := t.TempDir()
	assert.ErrorContains(t, WriteMetrics(dir, &Metrics{Rows: []Row{{Step: 2}, {Step: 2}}}), "steps must rise")
	assert.ErrorContains(t, WriteMetrics(dir, &Metrics{Rows: []Row{{1, map[string]float64{"a\nb": 1}}}}), "cannot be the name")
	assert.NoFileExists(t, filepath.Join(dir, "metrics.csv"))
}
