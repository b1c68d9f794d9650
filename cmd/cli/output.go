package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/guard"
)

// addOutputFlags adds the --out and --force of a command that writes one file.
func addOutputFlags(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "", "the `FILE` to write")
	cmd.Flags().Bool("force", false, "replace a file that is at --out")
}

// checkOutput finds, before any long work, what would keep a command from writing the file that a
// flag names. It makes the folders above it. Only --force lets a file be replaced, and never an input.
func checkOutput(cmd *cobra.Command, flag, path string, inputs ...string) error {
	if path == "" {
		return usagef("%s FILE is required", flag)
	}
	if info, err := os.Stat(path); err == nil {
		if info.IsDir() {
			return fmt.Errorf("%s is a folder; %s must name a file", path, flag)
		}
		if err := checkInputs(cmd, flag, inputs, path); err != nil {
			return err
		}
		if force, _ := cmd.Flags().GetBool("force"); !force {
			return existsError(flag, path)
		}
	}
	return makeParent(path)
}

// checkInputs refuses outputs that are among the inputs or are --config. A run folder stands for all of the run's files.
func checkInputs(cmd *cobra.Command, flag string, inputs []string, outputs ...string) error {
	configFile, _ := cmd.Flags().GetString("config")
	files := guard.Inputs{configFile}
	for _, input := range inputs {
		files = append(append(files, policyFile(input)), rundir.Files(withoutSeat(input))...)
	}
	if err := files.Check(outputs...); err != nil {
		return fmt.Errorf("%w; choose another %s", err, flag)
	}
	return nil
}

func existsError(flag, path string) error {
	return fmt.Errorf("%s exists; choose another %s, or add --force to replace it", path, flag)
}

// makeParent makes the folders above path, and checks that the last can be written to.
func makeParent(path string) error {
	parent := filepath.Dir(filepath.Clean(path))
	err := os.MkdirAll(parent, 0o777)
	if err == nil {
		err = unix.Access(parent, unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// checkDatasetName refuses a name that promises another format than the HDF5 that it would hold.
func checkDatasetName(path string) error {
	if slices.Contains([]string{".csv", ".npz"}, strings.ToLower(filepath.Ext(path))) {
		return usagef("%s would hold HDF5; give it a name such as log.hdf5", path)
	}
	return nil
}
