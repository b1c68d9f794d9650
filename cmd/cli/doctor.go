package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/cmd/internal/doctor"
	"github.com/forage-rl/forage/torch"
)

func init() { commands = append(commands, doctorCommand) }

func doctorCommand() *cobra.Command {
	var device string
	cmd := &cobra.Command{
		Use:   "doctor [ALGO]...",
		Short: "Say what is installed, and check the device against the CPU",
		Long: `Says what is installed, and then trains every algorithm, or those named, for a few steps on the
device. Its results must match the CPU's stock operators, replayed or not, and across a resume.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var algorithms []agent.Algorithm
			for _, name := range args {
				algorithm, err := algos.Lookup(name)
				if err != nil {
					return err
				}
				algorithms = append(algorithms, algorithm)
			}
			if algorithms == nil {
				algorithms = algos.All()
			}
			ctx, release := stopOnSignal(cmd.Context())
			defer release()
			report, err := doctor.Examine(ctx, torch.Device(device), algorithms, textOut(cmd, cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			switch err := printResult(cmd, report, printedAlready); {
			case err != nil || report.OK:
				return err
			case len(report.Problems) > 0:
				return errors.New(strings.Join(report.Problems, "\n"))
			}
			return errors.New("some checks failed, so do not trust results from this device")
		},
	}
	cmd.Flags().StringVar(&device, "device", string(torch.Auto), deviceUsage)
	return cmd
}
