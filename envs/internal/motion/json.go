package motion

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/forage-rl/forage/internal/pyjson"
	"github.com/forage-rl/forage/internal/textfile"
)

const maxFileBytes = 1 << 30

var notFinite = regexp.MustCompile(`(?i)[\[,]\s*[-+]?(nan|inf|[\d.]+e\+?(30[89]|3[1-9]\d|[4-9]\d\d))`)

// readJSON names the line of a mistake, or the frame of a value such as NaN, which Python writes although JSON has none.
func readJSON(path string, into any) error {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return err
	}
	if err = json.Unmarshal([]byte(text), into); err == nil {
		return nil
	}
	_, frames, _ := strings.Cut(text, `"Frames"`)
	if at := notFinite.FindStringIndex(frames); at != nil {
		return fmt.Errorf("%s: frame %d: a value is not finite", path, strings.Count(frames[:at[0]], "]"))
	}
	return fmt.Errorf("%s: %w", path, pyjson.AtLine(text, err))
}
