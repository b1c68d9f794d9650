package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCommitIsForagesOwn(t *testing.T) {
	stamp := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}, {Key: "vcs.modified", Value: modified}}
	}
	const pseudo = "v0.1.1-0.20260102030405-aaaabbbbcccc"
	own := debug.Module{Path: Module, Version: "(devel)"}
	inUsersModule := func(forage debug.Module) debug.BuildInfo {
		other := &debug.Module{Path: Module + "-extras", Version: "v0.0.0-20260102030405-111122223333"}
		return debug.BuildInfo{
			Main: debug.Module{Path: "example.com/lab", Version: "v2.0.1-0.20260102030405-0123456789ab"},
			Deps: []*debug.Module{&forage, other}, Settings: stamp("true"),
		}
	}
	for name, c := range map[string]struct {
		build debug.BuildInfo
		want  string
	}{
		"a clean checkout":         {debug.BuildInfo{Main: own, Settings: stamp("false")}, "+0123456789ab"},
		"a changed checkout":       {debug.BuildInfo{Main: own, Settings: stamp("true")}, "+0123456789ab.modified"},
		"sources without git":      {debug.BuildInfo{Main: own}, ""},
		"go install of a commit":   {debug.BuildInfo{Main: debug.Module{Path: Module, Version: pseudo}}, "+aaaabbbbcccc"},
		"a dependency at a tag":    {inUsersModule(debug.Module{Path: Module, Version: "v0.1.0"}), ""},
		"a dependency at a commit": {inUsersModule(debug.Module{Path: Module, Version: pseudo}), "+aaaabbbbcccc"},
		"replaced by a folder":     {inUsersModule(debug.Module{Path: Module, Version: pseudo, Replace: &debug.Module{Path: "../forage", Version: "(devel)"}}), ""},
	} {
		assert.Equal(t, Release+c.want, fromBuild(&c.build).String(), name)
	}
}
