// Package version says which Forage this is, in the forage command or in any program that imports it.
package version

import (
	"regexp"
	"runtime/debug"
)

// Release is the number of this release. Nothing else in the code holds it.
const Release = "0.1.0"

const (
	module       = "github.com/forage-rl/forage"
	commitDigits = 12
)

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
	for _, m := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if m.Path != module {
			continue
		}
		if m.Replace != nil {
			m = m.Replace
		}
		if match := pseudoVersion.FindStringSubmatch(m.Version); match != nil {
			info.Commit = match[1]
		}
	}
	// Go's stamp is of the main module's repository, which may be a user's.
	if build.Main.Path != module {
		return info
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Commit = setting.Value[:min(len(setting.Value), commitDigits)]
		case "vcs.modified":
			info.Modified = setting.Value == "true"
		}
	}
	return info
}
