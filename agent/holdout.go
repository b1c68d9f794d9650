package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

func (in *Inputs) holdOut(c *Config, cache *DataCache, task *envs.Spec) (err error) {
	v, options := c.Validation, c.DataOptions
	if options.Mask = cmp.Or(v.Mask, options.Mask); v.Mask != "" && len(v.Data) == 0 {
		if v.Data = c.Data; c.DataOptions.Mask == "" || c.DataOptions.Mask == v.Mask {
			return errors.New("validation.mask needs another split in data.mask, or it would be trained on too")
		}
	}
	switch {
	case v.Share > 0 && len(v.Data) > 0:
		return errors.New("give validation.share, or else validation.data or validation.mask")
	case v.Share > 0:
		// Every seed holds out the same episodes, so that runs on one dataset can be compared.
		if in.train, in.heldOut, err = in.train.Split(v.Share, uint64(torch.SeedFor(0, "validation"))); err != nil {
			return fmt.Errorf("validation.share: %w", err)
		}
	case len(v.Data) > 0:
		other, err := cache.load(v.Data, options, task)
		if err != nil {
			return err
		}
		in.Warnings = append(in.Warnings, other.warnings...)
		for _, source := range other.dataset.Sources {
			in.heldOutHash += source.Hash
		}
		return in.takeHeldOut(c, other.dataset)
	}
	return nil
}

func (in *Inputs) takeHeldOut(c *Config, d *data.Dataset) (err error) {
	if err := c.checkSuits(d); err != nil {
		return err
	}
	if d.NumAgents() != in.train.NumAgents() {
		return fmt.Errorf("%s has %d agents, but the training data has %d", d.Sources[0].Path, d.NumAgents(), in.train.NumAgents())
	}
	trained := in.layout
	trained.Owner = "the training data"
	if _, err := d.LinkTo(trained); err != nil {
		return fmt.Errorf("validation: %w", err)
	}
	in.heldOut, err = d.Conform(trained)
	return err
}
