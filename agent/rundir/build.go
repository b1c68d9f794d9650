package rundir

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	goversion "go/version"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/forage-rl/forage/internal/version"
)

// Build says what program trained a run.
type Build struct {
	// Program is the start of the executable's SHA-256, which covers every module and every uncommitted edit.
	// Release 0.1.0 did not record it.
	Program string `json:"program,omitempty"`
	// Release is Forage's.
	Release string `json:"release"`
	// Module is the program's main module: Forage's, or a user's. Commit and Modified describe its checkout, if Go stamped that.
	Module   string `json:"module,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
}

// ReadBuild describes the Go program in a file, which is taken to hold this release of Forage.
func ReadBuild(path string) (Build, error) {
	file, err := os.Open(path)
	if err != nil {
		return Build{}, err
	}
	defer file.Close()
	stamp, err := buildinfo.Read(file)
	if err != nil {
		return Build{}, fmt.Errorf("%s: %w", path, err)
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return Build{}, err
	}
	b := Build{Program: fmt.Sprintf("%.6x", sum.Sum(nil)), Release: version.Release, Module: stamp.Main.Path}
	b.Commit, b.Modified = version.Checkout(stamp)
	return b, nil
}

// ThisBuild describes the running program. If that cannot be read, it gives only the release.
func ThisBuild() Build { return thisBuild() }

var thisBuild = sync.OnceValue(func() Build {
	path, _ := os.Executable()
	if runtime.GOOS == "linux" {
		path = "/proc/self/exe" // A rebuild may have put another file at the path.
	}
	if b, err := ReadBuild(path); err == nil {
		return b
	}
	return Build{Release: version.Release}
})

// stock reports whether the program is Forage alone, with no edit that is known of.
func (b Build) stock() bool { return b.Module == version.Module && !b.Modified }

// SameCode reports whether both are one program, or Forage alone at one commit. A user's commit is
// not enough, since it leaves out modules that are replaced by folders.
func (b Build) SameCode(other Build) bool {
	sameCommit := b.stock() && other.stock() && b.Commit != "" && b.Commit == other.Commit
	return sameCommit || b.Program == other.Program && b.Release == other.Release
}

// UpgradeOf reports whether only a new release of Forage, as far as is recorded, sets b apart from an earlier build.
func (b Build) UpgradeOf(earlier Build) bool {
	later := goversion.Compare("go"+b.Release, "go"+earlier.Release) > 0 // Releases are numbered as Go's are.
	return earlier.Program == "" || later && b.stock() && earlier.stock()
}

// String is such as "example.com/lab at 0e35f17a2b4c with edits (program 5d41402abc4b)".
func (b Build) String() string {
	text := b.Module
	if text == "" || text == version.Module {
		text = "Forage " + b.Release
	}
	if b.Commit != "" {
		text += " at " + b.Commit
	}
	if b.Modified {
		text += " with edits"
	}
	if b.Program != "" {
		text += " (program " + b.Program + ")"
	}
	return text
}

// BuiltBy returns Builds or, for a run that is older than that field, what its versions say.
// It is empty for the results of another program.
func (i *Info) BuiltBy() []Build {
	if stamp := i.Versions["forage"]; i.Builds == nil && stamp != "" {
		release, _, _ := strings.Cut(stamp, "+")
		return []Build{{Release: release}}
	}
	return i.Builds
}
