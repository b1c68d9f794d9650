package torch_test

import (
	"fmt"

	"github.com/forage-rl/forage/torch"
)

func Example() {
	err := torch.Run(func(s *torch.Scope) {
		x := s.Floats([]float32{1, 2, 3, 4}, 2, 2)
		fmt.Println(x.MatMul(x).Plus(0.5))

		// A mistake ends the function, and Run returns it.
		x.MatMul(s.Zeros(3, 1))
	})
	fmt.Println(err)
	// Output:
	// float32[2 2] [7.5 10.5 15.5 22.5]
	// torch: matmul of [2 2], [3 1]: mat1 and mat2 shapes cannot be multiplied (2x2 and 3x1) (at example_test.go:15)
}

func ExampleGradGraph() {
	err := torch.Run(func(s *torch.Scope) {
		x := s.Variable(s.Full(2))
		slope := torch.GradGraph(x.Square().Mul(x), x)[0] // of x³
		fmt.Println(slope.Item(), torch.Grad(slope, x)[0].Item())
	})
	fmt.Println(err)
	// Output:
	// 12 12
	// <nil>
}

func ExampleScope_Call() {
	err := torch.Run(func(s *torch.Scope) {
		top := s.Call("topk", s.Floats([]float32{3, 9, 1, 7}), 2, torch.Keyword("largest"), false)
		fmt.Println(top[0], top[1])
	})
	fmt.Println(err)
	// Output:
	// float32[2] [1 3] int64[2] [2 0]
	// <nil>
}

func ExampleStep() {
	err := torch.RunWith(torch.Options{Device: torch.Auto, Strict: true}, func(s *torch.Scope) {
		total, amount := s.Zeros(), s.Zeros()
		add := s.Step("add", func(*torch.Scope) { total.Set(total.Add(amount)) })
		for i := 1; i <= 10; i++ {
			amount.Fill(float64(i)) // what changes goes in through a tensor
			add.Run()
		}
		fmt.Println(total.Item())
	})
	fmt.Println(err)
	// Output:
	// 55
	// <nil>
}

func ExampleSession() {
	session, err := torch.Open(torch.Options{Threads: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	var kept torch.Tensor
	fmt.Println(session.Do(func(s *torch.Scope) { kept = s.Lasting().Full(3, 2) }))
	fmt.Println(session.Do(func(*torch.Scope) { fmt.Println(kept.Square()) }))
	fmt.Println(session.Close())
	// Output:
	// <nil>
	// float32[2] [9 9]
	// <nil>
	// <nil>
}
