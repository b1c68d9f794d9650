package progress

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a pseudo-terminal of 80 columns.
func openTerminal(t *testing.T) (screen, program *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip("no pseudo-terminals:", err)
	}
	t.Cleanup(func() { screen.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return screen, program
}

func TestTerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen, program := openTerminal(t)
	bar := New(program, "bc", "steps", 50, 100)
	shown := bufio.NewReader(screen)
	first, err := shown.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "bc [=========>----------] 50/100 steps (50%)\r\n", first)

	bar.Println("warning: x")
	bar.Close()
	bar.Println("after")
	require.NoError(t, program.Close())
	rest, _ := io.ReadAll(shown) // The closed end gives an error in place of EOF.
	require.Contains(t, string(rest), "warning: x\r\n")
	require.Regexp(t, `\x1b\[Jbc: 50/100 steps \(50%\)\r\nafter\r\n$`, string(rest))
}
