package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

func TestEachRequestGetsItsOwnAction(t *testing.T) {
	handler, err := newHandler(&policy.Policy{
		Observation: policy.ObservationSpace{Size: 1, Columns: []string{"x"}},
		Action:      policy.ActionSpace{Low: []float32{0}, High: []float32{1000}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{2}}},
		Head:        policy.Head{Output: policy.Clip},
	})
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

func TestPoliciesNeedNoCgo(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", ".", "../../policy/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))
}
