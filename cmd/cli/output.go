package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

// checkOutput finds, before any long work, what would keep a command from writing a file at path.
// It makes the folders above it. Only --force lets a file be replaced.
func checkOutput(cmd *cobra.Command, path string) error { return checkFlagOutput(cmd, "--out", path) }

// checkFlagOutput is checkOutput for a file that another flag names.
func checkFlagOutput(cmd *cobra.Command, flag, path string) error {
	if info, err := os.Stat(path); err == nil {
		if info.IsDir() {
			return fmt.Errorf("%s is a folder; %s must name a file", path, flag)
		}
		if force, _ := cmd.Flags().GetBool("force"); !force {
			return fmt.Errorf("%s exists; choose another %s, or add --force to replace it", path, flag)
		}
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
