package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/exporter"
)

func init() { commands = append(commands, exportCommand) }

var exportFormats = map[string]func(io.Writer, *policy.Policy) error{"torch": exporter.Torch, "onnx": exporter.ONNX}

func exportCommand() *cobra.Command {
	var format, out string
	cmd := &cobra.Command{
		Use:   "export POLICY --format torch|onnx --out FILE",
		Short: "Write a policy for PyTorch or an ONNX runtime",
		Long: `Writes a policy for other tools, with its normaliser and action bounds.

onnx    a graph from the input "observation" to the output "action", for any batch size
torch   weights and a description that torch.load(weights_only=True) opens, and that
        examples/pytorch/forage_policy.py makes into a module`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := exportFormats[format]
			if write == nil {
				return usagef("--format must be torch or onnx, not %q", format)
			}
			if err := checkConversion(cmd, out, args[0], filepath.Join(args[0], policy.FileName)); err != nil {
				return err
			}
			p, err := policy.Load(args[0])
			if err != nil {
				return err
			}
			if err := atomicfile.Write(out, func(w io.Writer) error { return write(w, p) }); err != nil {
				return err
			}
			return printResult(cmd, map[string]string{"out": out, "format": format}, func(w io.Writer) { fmt.Fprintln(w, "Wrote", out) })
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "the `FORMAT`: torch or onnx")
	addConversionFlags(cmd, &out)
	return cmd
}

// addConversionFlags adds the --out and --force of import and export.
func addConversionFlags(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "", "the `FILE` to write")
	cmd.Flags().Bool("force", false, "replace a file that is at --out")
}

// checkConversion is checkOutput that also keeps the command's inputs, even from --force.
func checkConversion(cmd *cobra.Command, out string, inputs ...string) error {
	if out == "" {
		return usagef("--out FILE is required")
	}
	existing, _ := os.Stat(out)
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s is also the input; choose another --out", out)
		}
	}
	return checkOutput(cmd, out)
}
