package optim_test

import (
	"fmt"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/optim"
)

func ExampleClipNorm() {
	err := torch.RunWith(torch.Options{Strict: true}, func(s *torch.Scope) {
		gradients := []torch.Tensor{s.Floats([]float32{3, -4}), s.Full(12)}
		s.Step("clip", func(*torch.Scope) { optim.ClipNorm(gradients, 1) }).Run()
		for _, limit := range []float64{20, 6.5} {
			clipped, norm := optim.ClipNorm(gradients, limit)
			fmt.Printf("%.3f %.3f from a length of %.3f\n", clipped[0].Floats(), clipped[1].Item(), norm.Item())
		}
	})
	fmt.Println(err)
	// Output:
	// [3.000 -4.000] 12.000 from a length of 13.000
	// [1.500 -2.000] 6.000 from a length of 13.000
	// <nil>
}
