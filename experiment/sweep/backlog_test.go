package sweep

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// limitedSlurm puts commands on the PATH that keep a queue in the file "queue", and refuse as Slurm does under
// MaxSubmitJobs: every task of an array counts, and the array is refused whole. The loopback cluster has no
// accounting database, without which Slurm has no such limits.
func limitedSlurm(t *testing.T, limit int, reason string) {
	bin := t.TempDir()
	for name, script := range map[string]string{
		"scontrol": "echo 'MaxArraySize = 1001'",
		"squeue":   "cat queue",
		"scancel":  ": >queue",
		"sbatch": fmt.Sprintf(`for word; do case $word in --array=*) last=${word#*-*-*-}; last=${last%%\%%*};; esac; done
if [ $(($(wc -l <queue) + last + 1)) -gt %d ]; then
  echo "sbatch: error: %s" >&2
  echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)" >&2
  exit 1
fi
for i in $(seq 0 $last); do echo "$$_$i|PENDING|$word"; done >>queue
echo $$`, limit, reason),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o777))
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	endJobs(t, "")
}

// endJobs leaves only these lines in the queue.
func endJobs(t *testing.T, left string) {
	require.NoError(t, os.WriteFile("queue", []byte(left), 0o666))
}

const twelveRuns = "seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]\ntasks: [{data: a.hdf5}]\nalgos: [bc]\n"

func TestASweepBeyondTheLimitOnJobsIsFedEachRunOnce(t *testing.T) {
	enterLab(t)
	limitedSlurm(t, 5, "AssocMaxSubmitJobLimit")
	endJobs(t, "1|RUNNING|/another.sh\n")
	s, err := mustLoad(t, twelveRuns).Submit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [3]int{4, 8, 4}, [3]int{s.Submitted, s.Held, len(s.SlurmJobs)})

	seen := map[string]int{}
	for _, want := range []int{5, 3, 0} {
		fed, err := feed(t.Context(), "runs/s")
		require.NoError(t, err)
		assert.Zero(t, fed, "no job has ended")
		q, err := readQueue(t.Context(), "runs/s")
		require.NoError(t, err)
		for folder := range q.folders {
			seen[folder]++
		}
		endJobs(t, "")
		fed, err = feed(t.Context(), "runs/s")
		require.NoError(t, err)
		assert.Equal(t, want, fed)
	}
	require.Len(t, seen, 12)
	for folder, times := range seen {
		assert.Equal(t, 1, times, folder)
	}
	s, err = Wait(t.Context(), "runs/s", io.Discard)
	require.NoError(t, err)
	assert.Zero(t, s.Held)
}

func TestHalfWrittenFilesGoOnceNoJobMayBeWritingThem(t *testing.T) {
	enterLab(t)
	limitedSlurm(t, 20, "")
	leftAfterSubmitting := func() []string {
		_, err := mustLoad(t, twelveRuns).Submit(t.Context())
		require.NoError(t, err)
		left, err := filepath.Glob("runs/s/*/.forage-tmp-*")
		require.NoError(t, err)
		return left
	}
	require.Empty(t, leftAfterSubmitting())
	halves := []string{"runs/s/.sweep/.forage-tmp-A", "runs/s/logs/.forage-tmp-B"}
	for _, path := range halves {
		require.NoError(t, os.WriteFile(path, nil, 0o666))
	}
	assert.Equal(t, halves, leftAfterSubmitting())
	endJobs(t, "")
	assert.Empty(t, leftAfterSubmitting())
}

func TestFeedingKeepsToMaxRunningAndEndsWithCancel(t *testing.T) {
	enterLab(t)
	limitedSlurm(t, 8, "QOSMaxSubmitJobPerUserLimit")
	s, err := mustLoad(t, twelveRuns+"slurm: {max_running: 2}").Submit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 6, s.Submitted, "a second array would run two more")

	queue, err := os.ReadFile("queue")
	require.NoError(t, err)
	endJobs(t, strings.SplitAfter(string(queue), "\n")[0])
	fed, err := feed(t.Context(), "runs/s")
	require.NoError(t, err)
	assert.Equal(t, 1, fed)

	_, err = Cancel(t.Context(), "runs/s")
	require.NoError(t, err)
	fed, err = feed(t.Context(), "runs/s")
	require.NoError(t, err)
	assert.Zero(t, fed)
}

func TestARefusalThatNoWaitingMendsIsAnError(t *testing.T) {
	enterLab(t)
	limitedSlurm(t, 0, "AssocGrpSubmitJobsLimit")
	_, err := mustLoad(t, twelveRuns).Submit(t.Context())
	assert.ErrorContains(t, err, "AssocGrpSubmitJobsLimit")

	limitedSlurm(t, 0, "QOSMaxWallDurationPerJobLimit")
	endJobs(t, "1|RUNNING|/another.sh\n")
	_, err = mustLoad(t, twelveRuns).Submit(t.Context())
	assert.ErrorContains(t, err, "QOSMaxWallDurationPerJobLimit")
	assert.NoFileExists(t, backlogPath("runs/s"))
}
