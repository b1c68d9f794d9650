package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/policy/importer"
)

func init() { commands = append(commands, inspectCommand) }

func inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect FILE",
		Short: "List the tensors of any checkpoint, without running it",
		Long: `Lists the tensors of a file from torch.save, TorchScript, safetensors, Stable-Baselines3 or
d3rlpy, or of a run's policy. The format is told from the content. Nothing in the file is run.`,
		Args: only("a checkpoint"),
		RunE: func(cmd *cobra.Command, args []string) error {
			checkpoint, err := importer.Open(policyFile(args[0]))
			if err != nil {
				return err
			}
			result := inspect(checkpoint)
			return printResult(cmd, result, result.print)
		},
	}
}

type inspection struct {
	Format        string            `json:"format"`
	InnerFormat   string            `json:"inner_format,omitempty"`
	Devices       []string          `json:"devices,omitempty"`
	NumTensors    int               `json:"num_tensors"`
	TotalElements int               `json:"total_elements"`
	TotalSum      tensorSum         `json:"total_sum"`
	Tensors       []inspectedTensor `json:"tensors"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

type inspectedTensor struct {
	Name  string    `json:"name"`
	Shape []int     `json:"shape"`
	DType string    `json:"dtype"`
	Sum   tensorSum `json:"sum"`
}

// tensorSum is null in JSON when it is NaN or infinite.
type tensorSum float64

func (s tensorSum) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(s)) || math.IsInf(float64(s), 0) {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(s), 'g', -1, 64), nil
}

func inspect(c *importer.Checkpoint) inspection {
	result := inspection{
		Format: cmp.Or(c.Wrapper, c.Format), Devices: c.Devices, Metadata: c.Metadata,
		NumTensors: len(c.Tensors), Tensors: []inspectedTensor{},
	}
	if c.Wrapper != "" {
		result.InnerFormat = c.Format
	}
	for _, t := range c.Tensors {
		sum := tensorSum(t.Sum())
		result.Tensors = append(result.Tensors, inspectedTensor{t.Name, append([]int{}, t.Shape...), string(t.DType), sum})
		result.TotalElements += t.Len()
		result.TotalSum += sum
	}
	return result
}

func (r inspection) print(w io.Writer) {
	fmt.Fprintf(w, "format %s, tensors %d, elements %d, sum %.8g", r.Format, r.NumTensors, r.TotalElements, r.TotalSum)
	if len(r.Devices) > 0 {
		fmt.Fprintf(w, ", saved on %s", quoteIfOdd(strings.Join(r.Devices, " and ")))
	}
	fmt.Fprintln(w)
	table := newTable(w)
	for _, t := range r.Tensors {
		fmt.Fprintf(table, "%s\t%s\t%v\t% .6g\n", quoteIfOdd(t.Name), t.DType, t.Shape, t.Sum)
	}
	table.Flush()
}
