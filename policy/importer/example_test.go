package importer_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/importer"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A plain state dict needs the options that its code held.
func ExampleImport() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "actor.pt")
	saveActor(path)

	p, err := importer.Import(path, importer.Options{
		Activation: "relu", Output: policy.TanhRescale, Low: []float32{-2}, High: []float32{2},
		Warn: func(message string) { fmt.Println("warning:", message) },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Origin)
	// Output:
	// warning: the layers are applied in the order found, fc1,fc2; --layers sets another
	// actor.pt (plain weights): fc1, fc2
}

func saveActor(path string) {
	var file bytes.Buffer
	err := tensorfile.WriteTorch(&file, []tensorfile.Tensor{
		tensorfile.FromFloat32("fc1.weight", []float32{1, 2, 3, 4, 5, 6}, 2, 3),
		tensorfile.FromFloat32("fc2.weight", []float32{1, -1}, 1, 2),
	}, nil)
	if err == nil {
		err = os.WriteFile(path, file.Bytes(), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}
