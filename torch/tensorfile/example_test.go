package tensorfile_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/forage-rl/forage/torch/tensorfile"
)

func Example() {
	weight := tensorfile.FromFloat32("fc.weight", []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	var saved bytes.Buffer
	if err := tensorfile.WriteTorch(&saved, []tensorfile.Tensor{weight}, map[string]string{"task": "reach"}); err != nil {
		log.Fatal(err)
	}

	file, err := tensorfile.Parse(saved.Bytes()) // or tensorfile.Open("model.pt")
	if err != nil {
		log.Fatal(err)
	}
	task, _ := file.Root.Get("task").Text()
	fmt.Println(file.Format, task)
	for _, t := range file.Tensors {
		fmt.Println(t.Name, t.DType, t.Shape, t.Float32())
	}
	// Output:
	// torch-zip reach
	// state_dict.fc.weight float32 [2 3] [1 2 3 4 5 6]
}
