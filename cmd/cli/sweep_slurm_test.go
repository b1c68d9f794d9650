package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/sweep"
)

func TestSweepOnSlurm(t *testing.T) {
	startSlurm(t)

	t.Run("srun's tasks train together, and a command in its shell alone", testTrainingUnderSrun)
	t.Run("a search is judged in its jobs, and submitted a round at a time", testSearchOnSlurm)
	t.Run("a fit trains its candidates in jobs", testFitOnSlurm)

	t.Run("a warned job saves and requeues itself, and does not repeat a failure", func(t *testing.T) {
		c := newSweepCase(t, `it's "50%j" $(touch made) <b>`, `steps: 8000
tasks: [{name: "=a $(touch made)'", data: log.hdf5}]
algos:
  diverges: {algo: iql, learning_rate: 1e30}
  iql: {}
slurm:
  runs_per_job: 2
  options: {comment: "a $(touch made) b", time: 30}
  setup: ["export GREETING=hello", 'echo "$GREETING $SLURM_JOB_NAME"']
`)
		t.Chdir(filepath.Dir(c.file))
		first := c.run(0, "--on", "slurm")
		require.Len(t, first.SlurmJobs, 1)
		job, failing, long := first.SlurmJobs[0], first.List[0].Folder, first.List[1].Folder
		assert.Equal(t, "a $(touch made) b|30:00", askSlurm("squeue", "--noheader", "--format=%k|%l"))
		c.await("the second run trains", func() bool { s := c.states()[long]; return s.Status == rundir.Running && s.Info.Step > 0 })
		require.Empty(t, askSlurm("scancel", "--batch", "--signal=USR1", job))
		c.await("the job is queued again", func() bool { return askSlurm("squeue", "--noheader", "--format=%T") == "PENDING" })
		saved := c.states()[long]
		require.Equal(t, rundir.Stopped, saved.Status)
		require.Positive(t, saved.Info.CheckpointStep)

		last := c.run(1, "--on", "slurm", "--wait")
		assert.Zero(t, last.Submitted)
		assert.Equal(t, [4]int{1, 0, 1, 0}, sweepCounts(last))
		assert.Contains(t, askSlurm("scontrol", "show", "job", job), "Restarts=1 ")
		read := func(name string) string {
			text, err := os.ReadFile(filepath.Join(c.out, "logs", name))
			require.NoError(t, err)
			return string(text)
		}
		assert.Equal(t, 1, strings.Count(read(failing+".log"), "training diverged"))
		assert.Equal(t, 2, strings.Count(read("slurm-"+job+".log"), "hello out\n"))
		assert.NoFileExists(t, "made")

		requeued := c.states()[long].Info.WeightsSHA256
		c.out += "-local"
		c.run(1)
		assert.Equal(t, c.states()[long].Info.WeightsSHA256, requeued)
	})

	t.Run("arrays keep to the limit, and no job is doubled", func(t *testing.T) {
		c := newSweepCase(t, "", "steps: 20\nseeds: [0, 1, 2]\ntasks: [{data: log.hdf5}]\nalgos: [bc]\nslurm: {options: {hold: true}}\n")
		first := c.run(0, "--on", "slurm")
		assert.Equal(t, 3, first.Submitted)
		assert.Len(t, first.SlurmJobs, 3)

		t.Setenv("SQUEUE_PARTITION", "another")
		c.edit("[0, 1, 2]", "[0, 1, 2, 3]")
		second := c.run(0, "--on", "slurm")
		assert.Equal(t, 1, second.Submitted)
		assert.Len(t, second.SlurmJobs, 4)
		assert.Equal(t, sweep.Queued, c.run(0, "--status").List[3].Status)
		requireRefused(t, forage(t, c.args()...), "has jobs on Slurm")

		assert.Empty(t, c.run(0, "--cancel").SlurmJobs)
		c.edit("options: {hold: true}", "options: {partition: nowhere}")
		requireRefused(t, forage(t, c.args("--on", "slurm")...), "sbatch failed", "nowhere", "0 of 4 runs")

		c.edit("options: {partition: nowhere}", "runs_per_job: 4, setup: ['ls /no/such/folder']")
		broken := c.run(1, "--on", "slurm", "--wait")
		assert.Equal(t, 4, broken.Failed)
		assert.Equal(t, `the set-up line "ls /no/such/folder" ended with status 2`, broken.List[0].Error)

		c.edit("runs_per_job: 4, setup: ['ls /no/such/folder']", "runs_per_job: 2, max_running: 2")
		assert.Equal(t, [4]int{4, 0, 0, 0}, sweepCounts(c.run(0, "--on", "slurm", "--wait")))
		assert.Equal(t, [4]int{0, 4, 0, 0}, sweepCounts(c.run(0, "--on", "slurm")))
	})

	t.Run("data that changes while a job waits fails its run", func(t *testing.T) {
		c := newSweepCase(t, "", "steps: 20\ntasks: [{data: log.hdf5}]\nalgos: [bc]\nslurm: {options: {hold: true}}\n")
		job := c.run(0, "--on", "slurm").SlurmJobs[0]
		c.collect("1")
		require.Empty(t, askSlurm("scontrol", "release", job))
		run := c.run(1, "--wait").List[0]
		assert.Contains(t, run.Error, "log.hdf5 has changed since the sweep began")
		assert.Zero(t, run.Step)
	})

	t.Run("a cancelled job saves and stays away", func(t *testing.T) {
		c := newSweepCase(t, "", "steps: 1e9\ntasks: [{data: log.hdf5}]\nalgos: [bc]\n")
		c.run(0, "--on", "slurm")
		c.await("the run trains", func() bool { return c.training() == 1 })
		run := c.run(0, "--cancel").List[0]
		assert.Equal(t, rundir.Stopped, run.Status)
		assert.Positive(t, run.Step)
		assert.Empty(t, askSlurm("squeue", "--noheader"))
	})
}
