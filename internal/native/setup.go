package native

import (
	"context"
	"fmt"
	"strings"
)

// Setup installs and builds what is missing, and makes it what [Open] loads. With nothing to do,
// it writes nothing. It is safe to interrupt and to run twice at once, and a failure leaves the
// earlier set-up in force. It calls log, perhaps concurrently, with each line of progress.
func Setup(ctx context.Context, choice Choice, log func(line string)) error {
	c, err := findCache()
	if err != nil {
		return err
	}
	last, _ := selected(Torch) // A damaged record is as good as none.
	goesOn := last != nil && choice.Route == "" && choice.TorchDir == ""
	j := job{cache: c, driver: findDriver(), log: log}
	if goesOn {
		choice, j.cudaHints = choice.after(last.Choice, j.driver), last.cudaIncludes()
	}
	if choice.CPU {
		j.driver = driver{}
	}
	if choice, err = choice.resolve(); err != nil {
		return err
	}
	if choice, err = choice.fit(j.driver); err == nil {
		if goesOn && choice == last.Choice && last.complete() {
			err = last.refusal(j.driver)
		} else {
			err = j.run(ctx, choice)
		}
	}
	if err != nil && len(j.driver.gpus) > 0 && ctx.Err() == nil {
		return fmt.Errorf("%w\nTo set up for the CPU and leave this machine's GPU unused, give set-up the flag --cpu", err)
	}
	return err
}

// job is one set-up that has work to do.
type job struct {
	cache     cache
	driver    driver
	cudaHints []string
	log       func(line string)
	noCUDA    string
}

func (j job) run(ctx context.Context, choice Choice) error {
	if err := fetch(ctx, j.cache, choice, j.log); err != nil {
		return err
	}
	if choice.Route == RouteTorch && !choice.CUDA && !choice.CPU {
		// Most wheels have CUDA whether or not their user wants it, and there is no GPU here, so failing
		// to use it is no error. The record keeps the reason, and a machine with a GPU stops with it.
		if _, err := probe(j.cache, choice, nil); err != nil {
			return err
		}
		if l, _ := findLayout(choice.TorchDir); l.hasCUDA() {
			err := j.build(ctx, Choice{Route: RouteTorch, TorchDir: choice.TorchDir, CUDA: true})
			if err == nil || ctx.Err() != nil {
				return err
			}
			j.log("warning: building for the CPU only: " + err.Error())
			j.noCUDA, _, _ = strings.Cut(err.Error(), "\n")
		}
	}
	return j.build(ctx, choice)
}

func (j job) build(ctx context.Context, choice Choice) error {
	in, err := probe(j.cache, choice, j.cudaHints)
	if err != nil {
		return err
	}
	in.NoCUDA = j.noCUDA
	if err := in.refusal(j.driver); err != nil {
		return err
	}
	version := in.Parts[Torch].Version
	err = in.buildShims(ctx, j.log)
	if newerThanSupported(version) && ctx.Err() == nil {
		if err != nil {
			return fmt.Errorf("%w\n%s, and this is %s", err, supportedTorch, version)
		}
		j.log(fmt.Sprintf("warning: %s, and this is %s; run `forage doctor` before you trust it", supportedTorch, version))
	}
	if err != nil {
		return err
	}
	return in.save(ctx, j.log)
}

// refusal returns an error if the set-up has CUDA, and works with none of the GPUs that there are.
func (in *install) refusal(d driver) error {
	if !in.Parts[Torch].CUDA {
		return nil
	}
	return in.cudaBuild().refusal(d)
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
