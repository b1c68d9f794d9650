package native

import "context"

// Setup installs and builds what is missing, and makes it what [Open] loads. With nothing to do,
// it writes nothing. It is safe to interrupt and to run twice at once, and a failure leaves the
// earlier set-up in force. It calls log, perhaps concurrently, with each line of progress.
func Setup(ctx context.Context, choice Choice, log func(line string)) error {
	c, err := findCache()
	if err != nil {
		return err
	}
	last, _ := selected(Torch) // A damaged record is as good as none.
	var cudaHints []string
	if last != nil && choice.Route == "" && choice.TorchDir == "" {
		choice = Choice{Route: last.Choice.Route, TorchDir: last.Choice.TorchDir, CUDA: choice.CUDA || last.Choice.CUDA}
		if choice == last.Choice && last.complete() {
			return nil
		}
		cudaHints = last.cudaIncludes()
	}
	if choice, err = choice.resolve(); err != nil {
		return err
	}
	if err := fetch(ctx, c, choice, log); err != nil {
		return err
	}
	build := func(choice Choice) error {
		in, err := probe(c, choice, cudaHints)
		if err != nil {
			return err
		}
		if err := in.buildShims(ctx, log); err != nil {
			return err
		}
		return in.save(ctx, log)
	}
	if !choice.CUDA && choice.Route == RouteTorch {
		// Most wheels have CUDA whether or not their user wants it, so failing to use it is no error.
		if l, err := findLayout(choice.TorchDir); err == nil && l.hasCUDA() {
			err := build(Choice{Route: RouteTorch, TorchDir: choice.TorchDir, CUDA: true})
			if err == nil || ctx.Err() != nil {
				return err
			}
			log("warning: building for the CPU only: " + err.Error())
		}
	}
	return build(choice)
}

func (in *install) buildShims(ctx context.Context, log func(string)) error {
	if in.Parts[MuJoCo] != nil {
		err := in.shim(MuJoCo).build(ctx, log)
		if err != nil && (in.Choice.Route != RouteTorch || ctx.Err() != nil) {
			return err
		} else if err != nil {
			// The user's MuJoCo may be of any age, and training can do without it.
			log("warning: going on without MuJoCo: " + err.Error())
			delete(in.Parts, MuJoCo)
		}
	}
	return in.shim(Torch).build(ctx, log)
}
