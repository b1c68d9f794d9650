package data_test

import (
	"bytes"
	"compress/gzip"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/space"
)

const cleanCSV = `episode,obs_0,obs_1,action,reward,done,note
a,1200.5,-0.25,0.5,1,0,ok
a,1201.5,-0.5,1.5,2,1,ok
b,1202.5,-0.75,2.5,3,0,ok
b,1203.5,-1,3.5,4,0,ok
`

func csvVariants(t testing.TB) map[string]string {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t", "\n", "\r\n"))
	require.NoError(t, err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write([]byte(cleanCSV))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return map[string]string{
		"clean":             cleanCSV,
		"Windows":           "\ufeff" + with("\n", "\r\n"),
		"old Mac":           with("\n", "\r"),
		"UTF-16":            utf16,
		"gzip":              packed.String(),
		"German":            "sep=;\n" + with("120", "1.20", ",0,", ";FALSCH;", ",1,ok", ";WAHR;gut, ja", ",", ";", ".", ","),
		"semicolons":        with(",", ";"),
		"title and units":   "Plant 7, line 2,,,,,\n\n" + with("note\n", "note\n,rpm,N,%,,,\n"),
		"blank rows":        "\n" + with("\n", "\n\n,,,,,,\n  \n"),
		"booleans":          with(",0,ok", ",False,ok", ",1,ok", ",TRUE,ok"),
		"blank is same":     with("\na,1201", "\n,1201", ",0,ok", ",,ok"),
		"spaces":            with(",", " , ", "-", "−"),
		"quotes":            with("1200.5", `"1,200.5"`, "1,ok", "1,\"two\nlines, \"\"quoted\"\"\"", "3,0,ok", `3,0,5" pipe`),
		"comments":          "# " + with("\nb,1202", "\n# restart\n# b,1,1,1,1,0,ok\nb,1202"),
		"loose ends":        with("note", "note,", "1,ok", "1", "4,0,ok\n", "4,0,ok,,"),
		"totals":            cleanCSV + "Total,4808,-2.5,8,10,1,\n",
		"a column of words": with("episode", "load,episode", "\na,1200", "\naverage,a,1200", "\na,1201", "\nhigh,a,1201", "\nb,", "\nAverage,b,"),
		"joined":            with("\nb,1202", "\nepisode,obs_0,obs_1,action,reward,done,note\nb,1202"),
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := data.Columns{
		ObservationSize: 2, ActionSize: 1,
		Observations: []float32{1200.5, -0.25, 1201.5, -0.5, 1202.5, -0.75, 1203.5, -1},
		Actions:      []float32{0.5, 1.5, 2.5, 3.5}, Rewards: []float32{1, 2, 3, 4},
		Terminated: []bool{false, true, false, false}, Truncated: []bool{false, false, false, true},
		ObservationParts: space.Fields{part("obs_0", 1), part("obs_1", 1)}, ActionParts: space.Fields{part("action", 1)},
	}
	for name, text := range csvVariants(t) {
		t.Run(name, func(t *testing.T) {
			d := load(t, saveText(t, text))
			assert.Equal(t, want, d.Columns)
			assert.Equal(t, name == "totals" || name == "joined", len(d.Check(nil)) > 0)
		})
	}
}

func TestKeysChooseCSVColumns(t *testing.T) {
	path := saveText(t, "time;Temp \xb0C;q[1];q[0];valve;gain;trial\n10:00;20,5;1;2;0;1;7\n10:01;21;3;4;1;1;7\n10:02;22;5;6;2;1;8\n")
	requireRefused(t, []string{path}, nil, "data.observations", "Temp \ufffdC")
	requireRefused(t, []string{saveText(t, "obs_\xe4,obs_\xf6,action\n1,2,3\n")}, nil, "save the file as CSV UTF-8")
	assert.Contains(t, load(t, saveText(t, "obs_\xe4,action\n1,2\n")).Check(nil).Warnings()[0], "line 1 is not UTF-8")
	chosen := []string{`data.observations=["q[*]","temp °C"]`, "data.actions=valve", "data.rewards=gain"}
	d := load(t, path, chosen...)
	assert.Equal(t, []float32{1, 2, 20.5}, d.Observations[:3])
	assert.Equal(t, "temp °C", d.ObservationParts[2].Name)
	assert.Equal(t, 3, d.Choices)
	assert.Equal(t, []int{2, 1}, lengths(d))
	assert.Equal(t, 60.0, d.Info().StepSeconds)
	for _, key := range []string{"data.episode=trial", "data.episode_length=2"} {
		d = load(t, path, append(chosen, key)...)
		assert.Equal(t, []int{2, 1}, lengths(d))
		assert.NotContains(t, strings.Join(d.Check(nil).Warnings(), ""), "trial")
	}
}

func TestUsualCSVColumns(t *testing.T) {
	d := load(t, saveText(t, "obs10,obs2,next_obs10,next_obs2,action,action_prob\n1,2,3,4,200,0.5\n3,4,5,6,900,0.5\n"))
	assert.Equal(t, []float32{2, 1, 4, 3}, d.Observations)
	assert.Equal(t, []float32{4, 3, 6, 5}, d.NextObservations)
	assert.Equal(t, []float32{200, 900}, d.Actions)
	assert.Zero(t, d.Choices)
}

func TestSuccessorsArePairedByName(t *testing.T) {
	for _, names := range []string{"obs_x,obs_y,next_obs_y,next_obs_x", "obs1,obs2,obs_next[2],obs_next[1]", "obs_0,obs_1,obs2_1,obs2_0"} {
		d := load(t, saveText(t, names+",action\n1,2,4,3,0.5\n3,4,6,5,0.5\n"))
		assert.Equal(t, [][]float32{{1, 2, 3, 4}, {3, 4, 5, 6}}, [][]float32{d.Observations, d.NextObservations}, names)
		assert.Empty(t, d.Check(nil), names)
	}
	d := load(t, saveText(t, "obs,obs2,act\n1,2,0.5\n"))
	assert.Equal(t, [][]float32{{1}, {2}}, [][]float32{d.Observations, d.NextObservations})
	assert.Nil(t, load(t, saveText(t, "obs_x,obs_y,next_state_a,next_state_b,action\n1,2,4,3,0.5\n")).NextObservations)
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"obs_0,speed,observer,action\n1,2,me,0.5\n":                           "columns are not used: speed;",
		"time,obs,action\n1,2,0.5\nmean,2,0.5\n2,2,0.5\nTotal,4,1\n3,2,0.5\n": "line 3 holds totals, line 5 holds totals;",
	} {
		assert.Contains(t, strings.Join(load(t, saveText(t, text)).Check(nil).Warnings(), "\n"), want)
	}
}

func TestACodeIsNoFlag(t *testing.T) {
	requireRefused(t, []string{saveText(t, "obs,action,done\n1,0.5,-1\n2,0.5,1\n")}, nil, "done: row 1 is 1 and an earlier one -1")
	assert.Equal(t, []int{1, 2}, lengths(load(t, saveText(t, "obs,action,done\n1,0.5,-1\n2,0.5,0\n3,0.5,-1\n")))) // Visual Basic's true
}

func TestADoneThatCoversTheTimeLimitIsNoticed(t *testing.T) {
	const fall, timeout = "1,0.5,1,0\n", "1,0.5,0,0\n1,0.5,0,0\n1,0.5,1,1\n"
	path := saveText(t, "obs,action,done,truncated\n"+fall+timeout+fall+fall)
	problems := load(t, path).Check(nil)
	require.Len(t, problems, 1)
	assert.Equal(t, []bool{true, false, false, false, true, true}, load(t, path, problems[0].Remedy).Terminated)
}

func TestAnAmbiguousNumberIsNotGuessed(t *testing.T) {
	path := saveText(t, "obs;action\n1.250;2\n3;4\n")
	requireRefused(t, []string{path}, nil, `line 2: "1.250"`, "data.decimal")
	assert.Equal(t, float32(1.25), load(t, path, "data.decimal=point").Observations[0])
	assert.Equal(t, float32(1250), load(t, path, "data.decimal=comma").Observations[0])
	assert.Equal(t, float32(1.25), load(t, saveText(t, "obs;action\n1,250;2\n3;0,5\n")).Observations[0])
}

func TestAMissingCellIsLeftToTheAudit(t *testing.T) {
	for _, cell := range []string{"", "NaN", "n/a", "#DIV/0!"} {
		d := load(t, saveText(t, "\n"+strings.Replace(cleanCSV, "1202.5", cell, 1)))
		assert.True(t, math.IsNaN(float64(d.Observations[4])))
		assert.ErrorContains(t, d.Check(nil).Err(), "obs_0: not finite in row 2 (line 5)")
	}
}

func TestBadCSV(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"1201.5", "high", `obs_0: row 1 (line 3): "high" is not a number`},
		{"1201.5", "0x10", "not a number"},
		{"1201.5", `"1,5"`, "decimal mark"},
		{"1201.5", "1201,5", "line 3 has 8 cells"},
		{"3.5,4,0,ok\n", "3.", "line 5 has 4 cells"},
		{"2,1,ok", "2,0.5,ok", "not a flag"},
		{"2,1,ok", `2,1,"open`, "line 3: a quotation mark"},
		{"obs_1", "obs_0", "exactly one column"},
		{cleanCSV[strings.Index(cleanCSV, "\n"):], "", "no data"},
	} {
		requireRefused(t, []string{saveText(t, strings.Replace(cleanCSV, c.old, c.new, 1))}, nil, c.want)
	}
}

func TestColumnsAreTakenByTheirWholeName(t *testing.T) {
	for names, want := range map[string][]string{
		"obs_dist_to_next_stop,obs_next_light,obs_v": {"obs_dist_to_next_stop", "obs_next_light", "obs_v"},
		"obs_x,obs_x_next,obs_next_x":                {"obs_x"},
		"obs_speed,obs_1,obs_0":                      {"obs_0", "obs_1", "obs_speed"},
	} {
		var got []string
		for _, part := range load(t, saveText(t, names+",action\n1,2,3,0.5\n")).ObservationParts {
			got = append(got, part.Name)
		}
		assert.Equal(t, want, got)
	}
	d := load(t, saveText(t, "obs_to_next,obs_v,next_obs_v,next_obs_to_next,action\n1,2,4,3,0.5\n"))
	assert.Equal(t, []float32{3, 4}, d.NextObservations)
}
