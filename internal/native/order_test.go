package native

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGraphOrdersAllKernelsThatShareMemory(t *testing.T) {
	program := filepath.Join(t.TempDir(), "check")
	out, err := exec.CommandContext(t.Context(), "g++", "-std=c++17", "-Icsrc/torch", "testdata/order/check.cc", "-o", program).CombinedOutput()
	require.NoError(t, err, string(out))
	out, err = exec.CommandContext(t.Context(), program).CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, "0 races, 0 needless waits", string(out))
}
