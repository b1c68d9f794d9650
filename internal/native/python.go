package native

import "path/filepath"

// Python returns the interpreter beside the gymnasium package that set-up found, or "" if there is none.
func Python() string {
	in, err := selected(MuJoCo)
	if err != nil || in.Models == "" {
		return ""
	}
	// The models are in PREFIX/lib/python3.x/site-packages/gymnasium/envs/mujoco/assets.
	path := filepath.Join(in.cache.abs(in.Models), "../../../../../../..", "bin", "python3")
	if !exists(path) {
		return ""
	}
	return path
}
