package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

func doubler() *policy.Policy {
	return &policy.Policy{
		Observation: policy.ObservationSpace{Size: 1, Columns: []string{"x"}},
		Action:      policy.ActionSpace{Low: []float32{0}, High: []float32{1000}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{2}}},
		Head:        policy.Head{Output: policy.Clip},
	}
}

func TestEachRequestGetsItsOwnAction(t *testing.T) {
	handler, err := newHandler(doubler(), "")
	require.NoError(t, err)
	post := func(body string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/act", strings.NewReader(body)))
		return reply
	}
	var clients sync.WaitGroup
	for i := range 100 {
		clients.Go(func() { assert.Equal(t, fmt.Sprintf("[%d]\n", 2*i), post(fmt.Sprintf(`{"x": %d}`, i)).Body.String()) })
	}
	clients.Wait()
	assert.Equal(t, http.StatusBadRequest, post("[1, 2]").Code)
}

func TestTheFallbackAnswersWhatIsUnfamiliar(t *testing.T) {
	p := doubler()
	p.Summary = &policy.Summary{Middle: []float32{5}, Reach: []float32{5}}
	handler, err := newHandler(p, "7")
	require.NoError(t, err)
	for body, want := range map[string]string{"[3]": "true [6]\n", "[-999]": "false [7]\n", "{}": "false [7]\n"} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/act", strings.NewReader(body)))
		assert.Equal(t, want, reply.Header().Get("Forage-Familiar")+" "+reply.Body.String())
	}
}

func TestTheProgramServesWithoutCgo(t *testing.T) {
	run := t.TempDir()
	require.NoError(t, doubler().Save(filepath.Join(run, policy.FileName)))
	for _, args := range [][]string{{"build", "../../policy/..."}, {"build", "-o", run, "."}} {
		build := exec.CommandContext(t.Context(), "go", args...)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		out, err := build.CombinedOutput()
		require.NoError(t, err, string(out))
	}

	server := exec.CommandContext(t.Context(), filepath.Join(run, "serve"), "-listen", "127.0.0.1:0", run)
	said, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's end kills it.
	line, err := bufio.NewReader(said).ReadString('\n')
	require.NoError(t, err)
	_, url, _ := strings.Cut(strings.TrimSpace(line), " to ")
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/act$`, url)

	reply, err := http.Post(url, "application/x-www-form-urlencoded", strings.NewReader("[21]")) // As curl -d sends it.
	require.NoError(t, err)
	defer reply.Body.Close()
	action, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Equal(t, "[42]\n", string(action))
}
