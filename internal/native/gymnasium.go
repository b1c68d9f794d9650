package native

import (
	"fmt"
	"os"
	"path/filepath"
)

// MuJoCoModel returns the path of a model file, such as "hopper.xml", in the installed gymnasium package.
func MuJoCoModel(name string) (string, error) {
	in, err := selected(MuJoCo)
	if err != nil {
		return "", err
	}
	if in.Models == "" {
		return "", fmt.Errorf("MuJoCo's task models are not set up; %s", in.advice("gymnasium"))
	}
	path := filepath.Join(in.cache.abs(in.Models), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("the installed gymnasium has no such model: %w", err)
	}
	return path, nil
}

// Python returns the interpreter beside the gymnasium package that set-up found, or "" if there is none.
func Python() string {
	in, err := selected(MuJoCo)
	if err != nil || in.Models == "" {
		return ""
	}
	return firstMatch(in.layout().prefix, "bin/python3")
}
