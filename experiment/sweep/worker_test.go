package sweep

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type warning struct{}

func (warning) Error() string          { return "warned" }
func (warning) Signal() syscall.Signal { return syscall.SIGUSR1 }

func TestARequeuedJobThatMakesNoStepFails(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, "tasks: [{data: a.hdf5}]\nalgos: [bc]")
	unlock, err := lock("runs/s")
	require.NoError(t, err)
	defer unlock()
	jobs, err := p.begin(nil)
	require.NoError(t, err)
	record, err := json.Marshal(batch{Version: batchVersion, Jobs: [][]job{jobs}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("runs/s/.sweep/batch.json", record, 0o666))

	t.Setenv("PATH", "") // No real scontrol may hear of this job.
	t.Setenv("SLURM_JOB_ID", "7")
	t.Setenv("SLURM_ARRAY_TASK_ID", "0")
	t.Setenv("SLURM_RESTART_COUNT", "1")
	ctx, warn := context.WithCancelCause(t.Context())
	warn(warning{})
	assert.ErrorContains(t, Work(ctx, "runs/s/.sweep/batch.json", nil, io.Discard), "raise time")
	assert.Equal(t, 1, p.Summary().Failed)
}
