package hdf5_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "log.hdf5")

	file := must(hdf5.Create(path))
	if err := errors.Join(hdf5.Write(file, "infos/qpos", []float32{1, 2, 3, 4, 5, 6}, 3, 2), file.Close()); err != nil {
		log.Fatal(err)
	}

	file = must(hdf5.Open(path))
	defer file.Close()
	array := must(file.Array("infos/qpos"))
	fmt.Println(must(file.List("infos")), array.Shape, array.Type(), must(array.Read()))
	// Output: [qpos] [3 2] float32 [1 2 3 4 5 6]
}
