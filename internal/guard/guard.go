// Package guard keeps a writer from replacing or removing what its own command reads.
package guard

import (
	"fmt"
	"os"
)

// Inputs are the files that a command reads. One that does not exist counts for nothing.
type Inputs []string

// Check returns an error if an output is one of the inputs, by whatever path, symbolic link or hard link.
func (in Inputs) Check(outputs ...string) error {
	for _, output := range outputs {
		written, err := os.Stat(output)
		if err != nil {
			continue
		}
		for _, input := range in {
			switch read, err := os.Stat(input); {
			case err != nil || !os.SameFile(read, written):
			case input == output:
				return fmt.Errorf("%s is also the input", output)
			default:
				return fmt.Errorf("%s is also the input %s", output, input)
			}
		}
	}
	return nil
}
