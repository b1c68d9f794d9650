package space

import (
	"fmt"
	"slices"
	"strings"
)

// Stacked describes so many rows side by side, oldest first. A field "x" becomes "frame0/x", "frame1/x" and so on.
func (fs Fields) Stacked(frames int) (stack Fields) {
	for frame := range frames {
		for _, f := range fs {
			if f.Name != "" {
				f.Name = framePrefix(frame) + f.Name
			}
			stack = append(stack, f)
		}
	}
	return stack
}

// Frame is the reverse of [Fields.Stacked]. It is nil if the fields do not divide into so many frames.
func (fs Fields) Frame(frames int) Fields {
	first := slices.Clone(fs[:len(fs)/frames])
	if first.Size()*frames != fs.Size() {
		return nil
	}
	for i := range first {
		first[i].Name = strings.TrimPrefix(first[i].Name, framePrefix(0))
	}
	return first
}

func framePrefix(frame int) string { return fmt.Sprintf("frame%d/", frame) }
