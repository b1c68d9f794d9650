package progress

import (
	"fmt"
	"io"
)

// Warner returns a function that prints each different warning once.
func Warner(w io.Writer) func(message string) {
	said := map[string]bool{}
	return func(message string) {
		if !said[message] {
			said[message] = true
			fmt.Fprintln(w, "warning:", message)
		}
	}
}
