// These tests hold README.md and the pages here to the product: their commands run, their YAML is
// used, their Go compiles, and their links lead somewhere.
package docs

import (
	"path/filepath"

	"github.com/forage-rl/forage/internal/testenv"
)

func inRepository(path ...string) string {
	return filepath.Join(append([]string{testenv.Root()}, path...)...)
}
