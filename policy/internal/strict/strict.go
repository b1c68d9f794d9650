// Package strict decodes the JSON that describes a policy.
package strict

import (
	"encoding/json"
	"fmt"
	"strings"
)

// maxEntries keeps a small file from taking much memory: three bytes of JSON can make a layer of hundreds.
const maxEntries = 1 << 20

// CheckLength refuses a description that [Decode] would for its length.
func CheckLength(text string) error {
	if entries := strings.Count(text, ","); entries > maxEntries {
		return fmt.Errorf("the description has %d entries, and may have %d", entries, maxEntries)
	}
	return nil
}

// Decode refuses a field that it does not know, which might change how the policy acts.
func Decode(text string, into any) error {
	if err := CheckLength(text); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("the description is damaged or from a newer Forage: %w", err)
	}
	return nil
}
