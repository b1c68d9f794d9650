package importer

import (
	"strings"

	"github.com/forage-rl/forage/policy/internal/exchange"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func isExport(b *builder) bool { return b.Root.Get(exchange.Key).Exists() }

// fromExport takes back what `forage export --format torch` wrote, perhaps with new weights.
func fromExport(b *builder) {
	text, _ := b.Root.Get(exchange.Key).Text()
	if err := exchange.Decode(text, &b.p); err != nil {
		b.fail(err)
		return
	}
	var tensors []tensorfile.Tensor
	for _, t := range b.Tensors {
		if name, ok := strings.CutPrefix(t.Name, "state_dict."); ok {
			t.Name = name
			tensors = append(tensors, t)
		}
	}
	b.fail(b.p.LoadStateDict(tensors))
	b.applied = b.under("state_dict")
	b.complete, b.masked = true, !b.p.IgnoresMasks
	b.ignoreActivation()
}
