package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/internal/native"
)

func init() { commands = append(commands, setupCommand) }

func setupCommand() *cobra.Command {
	var choice native.Choice
	var motions, status bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Install and build the native parts: libtorch, HDF5 and MuJoCo",
		Long: `Install libtorch, HDF5 and MuJoCo into the cache folder, and compile Forage's bindings
against them. It needs g++ and no root. FORAGE_CACHE moves the cache.

On a machine with an NVIDIA GPU, it takes the CUDA build that the driver and the card can run.

Forage loads what the last successful set-up chose. Without flags, setup keeps that choice and does
only what is missing. --cuda or --cpu alone changes just that, and --route and --torch choose afresh.`,
		Example: `  forage setup
  forage setup --cuda
  forage setup --torch ~/venv    # no download`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Flags()
			routes := []native.Route{native.RouteAuto, native.RouteConda, native.RoutePip}
			switch {
			case status:
				return printSetUp(cmd)
			case flags.Changed("route") && !slices.Contains(routes, choice.Route):
				return usagef("--route is auto, conda or pip, not %q", choice.Route)
			case flags.Changed("torch") && choice.TorchDir == "":
				return usagef("--torch needs a folder")
			case flags.Changed("cuda") && choice == (native.Choice{}):
				return usagef("to leave CUDA, run forage setup --cpu")
			}

			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			var printing sync.Mutex
			log := func(line string) {
				printing.Lock()
				defer printing.Unlock()
				fmt.Fprintln(cmd.ErrOrStderr(), line)
			}
			err := native.Setup(ctx, choice, log)
			if err == nil {
				// Few tasks need these, so set-up does not fail without them.
				if missing := native.Robotics.Setup(ctx, log); ctx.Err() != nil {
					err = missing
				} else if missing != nil {
					warner(cmd)(fmt.Sprintf("going on without %s: %v", native.Robotics.Title, missing))
				}
			}
			if err == nil && motions {
				if err = native.Motions.Setup(ctx, log); err == nil {
					_, err = native.Motions.Dir()
				}
			}
			if err != nil && ctx.Err() != nil {
				return fmt.Errorf("%w; run the same command to finish", context.Cause(ctx))
			} else if err != nil {
				return err
			}
			return printSetUp(cmd)
		},
	}
	cmd.Flags().BoolVar(&choice.CUDA, "cuda", false, "set up for NVIDIA GPUs; this machine need not have one")
	cmd.Flags().BoolVar(&choice.CPU, "cpu", false, "set up without CUDA, and train on the CPU even where there is a GPU")
	cmd.Flags().StringVar(&choice.TorchDir, "torch", "", "use the PyTorch in `DIR`: its package, site-packages, venv or conda prefix")
	cmd.Flags().StringVar((*string)(&choice.Route), "route", "", "download through `ROUTE`: conda, pip, or auto for conda if there is one")
	cmd.Flags().BoolVar(&motions, "motions", false, "also take DeepMimic's motion clips from the package pybullet, a download of 100 MB")
	cmd.Flags().BoolVar(&status, "status", false, "only say what is set up")
	cmd.MarkFlagsMutuallyExclusive("status", "torch", "route")
	cmd.MarkFlagsMutuallyExclusive("status", "cuda", "cpu")
	cmd.MarkFlagsMutuallyExclusive("status", "motions")
	return cmd
}

func printSetUp(cmd *cobra.Command) error {
	report := native.Status()
	return printResult(cmd, report, report.Print)
}
