package slurm

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestArrayLimitIsTheLowerOfTwoSettings(t *testing.T) {
	assert.Equal(t, 40, parseArrayLimit("MaxArraySize            = 40\nMaxJobCount = 9\n"))
	assert.Equal(t, 7, parseArrayLimit("MaxArraySize = 40\nSchedulerParameters = defer,max_array_tasks=7\n"))
	assert.Equal(t, 0, parseArrayLimit("MaxArraySize = 0\n"))
}

func TestQueueHoldsWhatHasNotEnded(t *testing.T) {
	jobs := parseQueue("7_12|PENDING|/a|b/x.sh\n7_1|COMPLETED|/a/x.sh\n8|SOME_NEW_STATE|/line\nend/y.sh\n")
	assert.Equal(t, []Job{{"7_12", 12, "x.sh"}, {"8", 0, "y.sh"}}, jobs)
	assert.Empty(t, parseQueue(""))
}

func TestQuotedTextReachesTheProgramAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", " ", "'", `"`, `\`, "\n", "$(echo b)", "`echo c`", "*", ";"})).Draw(t, "parts"), "")
		out, err := exec.Command("sh", "-c", "printf %s "+Quote(text)).Output()
		require.NoError(t, err)
		require.Equal(t, text, string(out))
	})
}
