package space_test

import (
	"fmt"
	"log"

	"github.com/forage-rl/forage/space"
)

func ExampleMatch() {
	task := space.Fields{{Name: "target", Size: 2}, {Name: "gear", Size: 3, Encoding: space.OneHot, Choices: []space.Choice{{N: 3, Start: 1}}}}
	table := space.Fields{{Name: "obs_gear", Size: 1}, {Name: "obs_target_0", Size: 1}, {Name: "obs_target_1", Size: 1}}
	c, err := space.Match(space.Side{Owner: "the task", Fields: task}, space.Side{Owner: "the log", Fields: table})
	if err != nil {
		log.Fatal(err)
	}
	row := make([]float32, table.Size())
	err = c.Apply(row, []float32{0.5, -0.5, 0, 0, 1})
	fmt.Println(row, err)
	// Output: [3 0.5 -0.5] <nil>
}
