package native

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Report says what is set up.
type Report struct {
	Cache string `json:"cache"`
	Route Route  `json:"route"` // empty before the first set-up
	CUDA  bool   `json:"cuda"`  // whether the torch shim is built for CUDA
	// NoCUDA says why it is not, if the PyTorch has CUDA and the user did not ask for the CPU.
	NoCUDA string       `json:"no_cuda,omitempty"`
	Parts  []PartReport `json:"parts"` // Torch, HDF5 and MuJoCo, in that order
}

// PartReport describes one part.
type PartReport struct {
	Part    Part   `json:"part"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path,omitempty"`    // of libtorch, libhdf5 or libmujoco itself
	Problem string `json:"problem,omitempty"` // why it cannot be used and what to run; empty if it is ready
}

// Status reports what [Open] would load. It loads nothing, and reads one small file.
func Status() Report {
	c, _ := findCache() // Each part's problem gives the error.
	report := Report{Cache: string(c)}
	for _, part := range parts {
		p := PartReport{Part: part}
		in, err := selected(part)
		if err == nil {
			report.Route, report.CUDA, report.NoCUDA = in.Choice.Route, in.Parts[Torch].CUDA, in.NoCUDA
			if dep := in.Parts[part]; dep != nil {
				p.Version, p.Path = dep.Version, c.abs(dep.Libraries[0])
			}
			_, err = in.ready(part)
		}
		if err == nil && part == MuJoCo {
			_, err = MuJoCoModel("")
		}
		if err != nil {
			p.Problem = err.Error()
		}
		report.Parts = append(report.Parts, p)
	}
	return report
}

// Print writes the report as a small table.
func (r Report) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "cache\t%s\n", r.Cache)
	if r.Route != "" {
		fmt.Fprintf(table, "route\t%s, %s\n", r.Route, map[bool]string{false: "CPU only", true: "with CUDA"}[r.CUDA])
	}
	if r.NoCUDA != "" {
		fmt.Fprintf(table, "CUDA\tleft out: %s\n", r.NoCUDA)
	}
	for _, p := range r.Parts {
		if p.Problem != "" {
			fmt.Fprintf(table, "%s\tmissing: %s\n", p.Part.title(), p.Problem)
		} else {
			fmt.Fprintf(table, "%s\t%s (%s)\n", p.Part.title(), p.Version, p.Path)
		}
	}
	_ = table.Flush()
}
