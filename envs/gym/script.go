package gym

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
)

var (
	//go:embed python/start.py
	starter string
	//go:embed python/forage_*.py
	modules embed.FS
)

// script returns the program that Python runs: start.py, and a call with the modules' sources.
var script = sync.OnceValues(func() (string, error) {
	files, err := fs.Glob(modules, "python/*")
	if err != nil {
		return "", err
	}
	sources := map[string]string{}
	for _, file := range files {
		text, err := modules.ReadFile(file)
		if err != nil {
			return "", err
		}
		sources[strings.TrimSuffix(path.Base(file), ".py")] = string(text)
	}
	literal, err := json.Marshal(sources) // which Python reads as a dict
	return fmt.Sprintf("%s\nstart(%s)\n", starter, literal), err
})
