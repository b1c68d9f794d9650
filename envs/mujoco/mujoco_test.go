package mujoco

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/testenv"
)

// The comparison with Gymnasium and the contract suite are in envs/registry, for every task at once.

func needMuJoCo(t testing.TB) {
	if _, err := native.Open(native.MuJoCo); err != nil {
		testenv.Missing(t, "%v", err)
	}
}

// start returns an environment that has been reset, with its observation and an action of zeros.
func start(t testing.TB, newEnv func() (envs.Env, error)) (e *env, obs, action []float32) {
	needMuJoCo(t)
	made, err := newEnv()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, made.Close()) })
	obs, action = make([]float32, made.Spec().Observation.Size()), make([]float32, made.Spec().Action.Size())
	require.NoError(t, made.Reset(1, obs))
	return made.(*env), obs, action
}

// editedHopper returns a hopper whose model has some text replaced.
func editedHopper(t *testing.T, oldAndNew ...string) Hopper {
	needMuJoCo(t)
	path, err := native.MuJoCoModel("hopper.xml")
	require.NoError(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	edited := strings.NewReplacer(oldAndNew...).Replace(string(text))
	require.NotEqual(t, string(text), edited)

	h := DefaultHopper()
	h.XMLFile = filepath.Join(t.TempDir(), "my hopper.xml")
	require.NoError(t, os.WriteFile(h.XMLFile, []byte(edited), 0o600))
	return h
}

// leavesNoFiles runs the rest of the test in an empty folder, which must stay empty.
func leavesNoFiles(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Cleanup(func() {
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, files)
	})
}

func TestLegacyObservationIs27ValuesAndZeros(t *testing.T) {
	options := DefaultAnt()
	options.LegacyObservation = true
	legacy, got, action := start(t, options.New)
	modern, want, _ := start(t, DefaultAnt().New)
	require.Len(t, got, 111)

	touched := false
	for range 30 {
		got[110] = 1
		legacyOutcome, err := legacy.Step(action, got)
		require.NoError(t, err)
		modernOutcome, err := modern.Step(action, want)
		require.NoError(t, err)
		require.Equal(t, modernOutcome, legacyOutcome)
		require.Equal(t, slices.Concat(want[:27], make([]float32, 84)), got)
		touched = touched || slices.Max(want[27:]) > 0
	}
	assert.True(t, touched, "there were no contact forces to hide")
}

func TestReferenceScoresHoldOnlyForTheUsualTask(t *testing.T) {
	reference := func(a Ant) envs.ScoreRange {
		spec, err := a.Spec()
		require.NoError(t, err)
		return spec.Reference
	}
	ant := DefaultAnt()
	ant.LegacyObservation, ant.ExcludePosition = true, false
	assert.Equal(t, envs.ScoreRange{Min: -325.6, Max: 3879.7}, reference(ant))
	ant.HealthyReward = 2
	assert.Zero(t, reference(ant))

	walker := DefaultWalker2d()
	walker.LegacyModel = true
	spec, err := walker.Spec()
	require.NoError(t, err)
	assert.Equal(t, envs.ScoreRange{Min: 1.629008, Max: 4592.3}, spec.Reference)
}

func TestABlowUpEndsOnlyItsEpisode(t *testing.T) {
	leavesNoFiles(t)
	// MuJoCo notices the first before a frame, and the second only in the accelerations.
	for _, speed := range []float64{1e12, 1e9} {
		e, obs, action := start(t, DefaultHalfCheetah().New)
		first := slices.Clone(obs)
		e.sim.qvel[4] = speed
		e.observe(obs)
		last := slices.Clone(obs)

		clear(obs)
		outcome, err := e.Step(action, obs)
		require.NoError(t, err)
		assert.Equal(t, envs.Outcome{Truncated: true, Unstable: true}, outcome)
		assert.Equal(t, last, obs)

		require.NoError(t, e.Reset(1, obs))
		assert.Equal(t, first, obs)
		outcome, err = e.Step(action, obs)
		require.NoError(t, err)
		assert.False(t, outcome.Ended())
	}
}

func TestAFatalErrorInMuJoCoIsAGoError(t *testing.T) {
	leavesNoFiles(t)
	// This compiles, but MuJoCo cannot do it with the hopper's integrator, and by default exits.
	h := editedHopper(t, "<worldbody>", `<option><flag invdiscrete="enable" fwdinv="enable"/></option><worldbody>`)
	e, err := h.New()
	require.NoError(t, err)
	obs, action := make([]float32, 11), make([]float32, 3)
	for range 2 {
		require.NoError(t, e.Reset(1, obs))
		for err = nil; err == nil; {
			_, err = e.Step(action, obs)
		}
		require.ErrorContains(t, err, "Hopper-v5: MuJoCo: mj_discreteAcc")
	}
	require.NoError(t, e.Close())
}

func TestDroppedContactsAreAnError(t *testing.T) {
	leavesNoFiles(t)
	e, err := editedHopper(t, "<worldbody>", `<size memory="12K"/><worldbody>`).New()
	require.NoError(t, err)
	require.ErrorContains(t, e.Reset(1, make([]float32, 11)), "increase arena memory")
	require.NoError(t, e.Close())
}

func TestAUsersModelSetsTheSpaces(t *testing.T) {
	h := editedHopper(t, `ctrlrange="-1.0 1.0"`, `ctrlrange="-0.5 2"`, "</worldbody>",
		`<body pos="5 0 1"><joint type="slide" axis="0 0 1" range="-1 1"/><geom size="0.1"/></body></worldbody>`)
	spec, err := h.Spec()
	require.NoError(t, err)
	assert.Equal(t, "Box(13) Box(3) in [-0.5, 2]", spec.Observation.String()+" "+spec.Action.String())
	assert.Zero(t, spec.Reference)
	require.NoError(t, envtest.Check(h.New))

	usual, _, _ := start(t, DefaultHopper().New)
	edited, _, _ := start(t, h.New)
	state, err := usual.SaveState()
	require.NoError(t, err)
	require.ErrorContains(t, edited.RestoreState(state), "from another model")
}

func TestBadOptionsAreNamed(t *testing.T) {
	leavesNoFiles(t)
	with := func(change func(*Hopper)) Hopper {
		h := DefaultHopper()
		change(&h)
		return h
	}
	for want, h := range map[string]Hopper{
		"healthy_z_range is [1]":         with(func(h *Hopper) { h.HealthyZRange = []float64{1} }),
		"healthy_angle_range is [1 -1]":  with(func(h *Hopper) { h.HealthyAngleRange = []float64{1, -1} }),
		"frame_skip is 0":                with(func(h *Hopper) { h.FrameSkip = 0 }),
		"absent.xml: no such file":       with(func(h *Hopper) { h.XMLFile = "absent.xml" }),
		".: not a model file":            with(func(h *Hopper) { h.XMLFile = "." }),
		"my hopper.xml: MuJoCo: XML":     editedHopper(t, "</worldbody>", ""),
		"6 joint positions and 0 motors": editedHopper(t, "<actuator>", "<!--", "</actuator>", "-->"),
		"motor 0 has no ctrlrange":       editedHopper(t, `ctrllimited="true"`, "", `ctrlrange="-1.0 1.0"`, `ctrlrange="0 0"`),
	} {
		_, err := h.New()
		require.ErrorContains(t, err, want)
		_, err = h.Spec()
		require.ErrorContains(t, err, want)
	}

	e, obs, _ := start(t, DefaultHopper().New)
	e.task.ResetNoiseScale = 1e20
	require.ErrorContains(t, e.Reset(0, obs), "reset_noise_scale 1e+20")
}

func TestAClosedEnvironmentRefusesWork(t *testing.T) {
	e, obs, action := start(t, DefaultHopper().New)
	state, err := e.SaveState()
	require.NoError(t, err)
	require.NoError(t, e.Close())

	_, stepErr := e.Step(action, obs)
	_, saveErr := e.SaveState()
	for _, err := range []error{stepErr, saveErr, e.Reset(0, obs), e.RestoreState(state)} {
		require.ErrorIs(t, err, errClosed)
	}
}

// The copies share one model, and move between threads.
func TestWorkersDoNotChangeResults(t *testing.T) {
	needMuJoCo(t)
	run := func(workers int) []byte {
		v, err := envs.NewVector(DefaultAnt().New, envs.VectorConfig{Copies: 6, Seed: 5, Workers: workers})
		require.NoError(t, err)
		rng, actions := rand.New(rand.NewPCG(1, 1)), make([]float32, 6*8)
		for range 60 {
			for row := range slices.Chunk(actions, 8) {
				v.Spec().Action.Sample(rng, row)
			}
			_, err := v.Step(actions)
			require.NoError(t, err)
		}
		state, err := v.SaveState()
		require.NoError(t, err)
		require.NoError(t, v.Close())
		return state
	}
	assert.Equal(t, run(1), run(4))
}
