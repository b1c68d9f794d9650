package trials_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/data"
	_ "github.com/forage-rl/forage/data/trials"
)

// A trial holds only the two cooks' actions. Their observations come from playing it again.
func Example() {
	dir, err := os.MkdirTemp("", "trials")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "trials.csv")
	if err := os.WriteFile(path, []byte("trial,a0,a1,sparse\n0,0,1,0\n0,2,4,0\n"), 0o666); err != nil {
		log.Fatal(err)
	}
	options := data.DefaultOptions()
	options.Layout, options.Dynamics = "cramped_room", "new" // Two steps would fit any.
	d, err := data.Load([]string{path}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Len(), "steps of", d.Agents, "cooks, with", d.ObservationSize/d.Agents, "features each")
	// Output: 2 steps of 2 cooks, with 96 features each
}
