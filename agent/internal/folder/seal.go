package folder

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/forage-rl/forage/internal/config"
)

// Seal ties a run's environment to this user and to the very folder, by its inode. So it survives a
// renaming, but no copy, archive or download has it.
func Seal(dir, env string, settings map[string]any) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %d %q", os.Getuid(), info.Sys().(*syscall.Stat_t).Ino, env)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if strings.HasPrefix(key, "env.") {
			fmt.Fprintf(hash, " %q %q", key, config.Format(settings[key]))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
