package agent

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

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
		in.heldOut, in.Warnings = other.dataset, append(in.Warnings, other.warnings...)
		for _, source := range in.heldOut.Sources {
			in.heldOutHash += source.Hash
		}
		if err := c.checkSuits(in.heldOut); err != nil {
			return err
		}
		return in.checkHeldOut()
	}
	return nil
}

func (in *Inputs) checkHeldOut() error {
	d, v := in.train, in.heldOut
	own, trained := sizesOfData(v), sizesOfData(d)
	if trained.choices = in.actions.Choices; v.NumAgents() != d.NumAgents() || !own.within(trained) {
		return mismatch(v.Sources[0].Path, own, "the training data", trained)
	}
	if !reflect.DeepEqual(v.ObservationParts, d.ObservationParts) || !reflect.DeepEqual(v.ActionParts, d.ActionParts) {
		names := func(d *data.Dataset) (all []string) {
			for _, part := range slices.Concat(d.ObservationParts, d.ActionParts) {
				all = append(all, part.Name)
			}
			return all
		}
		return fmt.Errorf("%s has the columns %q, but the training data has %q; order them with data.observations and data.actions",
			v.Sources[0].Path, names(v), names(d))
	}
	return nil
}
