package data

import (
	"fmt"

	"github.com/forage-rl/forage/internal/memory"
)

// requireMemory refuses an allocation that cannot succeed.
func requireMemory(bytes float64) error {
	if limit := memory.Available(); bytes > limit {
		return fmt.Errorf("need %.3g GB of memory, and %.3g GB are available; use a part of the data, "+
			"or fewer columns with data.observations=[NAME,...]", bytes/1e9, limit/1e9)
	}
	return nil
}
