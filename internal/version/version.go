// Package version says which Forage this is, in the forage command or in any program that imports it.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
)

// Release is the number of this release. Nothing else in the code holds it.
const Release = "0.2.0"

// Module is Forage's module path.
const Module = "github.com/forage-rl/forage"

const commitDigits = 12

// Info names the sources that Forage was built from.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`   // Forage's own, or empty if the build did not record it
	Modified bool   `json:"modified"` // whether the checkout differed from the commit
}

// Get describes the Forage in the running program.
func Get() Info {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return Info{Version: Release}
	}
	return fromBuild(build)
}

// String is one word, as in "0.1.0" or "0.1.0+0e35f17a2b4c.modified".
func (i Info) String() string {
	switch {
	case i.Commit == "":
		return i.Version
	case i.Modified:
		return i.Version + "+" + i.Commit + ".modified"
	}
	return i.Version + "+" + i.Commit
}

// pseudoVersion is the end of the version that Go gives a commit with no tag.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

func fromBuild(build *debug.BuildInfo) Info {
	info := Info{Version: Release}
	// Go's stamp is of the main module's repository, which may be a user's.
	if build.Main.Path == Module {
		info.Commit, info.Modified = Checkout(build)
	}
	for _, m := range build.Deps {
		if m.Path == Module {
			info.Commit = commitOf(cmp.Or(m.Replace, m))
		}
	}
	return info
}

func commitOf(m *debug.Module) string {
	if match := pseudoVersion.FindStringSubmatch(m.Version); match != nil {
		return match[1]
	}
	return ""
}

// Checkout returns the commit of a program's main module, if the build recorded it, and whether the sources differed from it.
func Checkout(build *debug.BuildInfo) (commit string, modified bool) {
	commit = commitOf(&build.Main)
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			commit = setting.Value[:min(len(setting.Value), commitDigits)]
		case "vcs.modified":
			modified = setting.Value == "true"
		}
	}
	return commit, modified
}
