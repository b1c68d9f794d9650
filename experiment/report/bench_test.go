package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkThousandRuns reports on 10 tasks, 20 groups and 5 seeds. Each run has the log of a
// million steps: 1,000 rows of losses, of which every tenth has an evaluation. The target is 10 s.
func BenchmarkThousandRuns(b *testing.B) {
	s := newSweep(b)
	random := rand.New(rand.NewPCG(1, 2))
	for task := range 10 {
		s.Tasks = append(s.Tasks, scaled(fmt.Sprint("task-", task), 0, 4000))
		for i := range 100 {
			group, top := i/5, 1500+60*float64(i/5)+300*random.NormFloat64()
			log := []byte("step,train/a,train/b,train/c,train/d,train/e,train/f,eval/return_mean,validation/action_error,validation/td_error,validation/q_mean\n")
			for row := 1; row <= 1000; row++ {
				log = fmt.Append(log, row*1000)
				for range 6 {
					log = fmt.Append(log, ",", random.Float64())
				}
				if row%10 != 0 {
					log = append(log, ",,,,\n"...)
					continue
				}
				learnt := 1 - math.Exp(-float64(row)/200)
				log = fmt.Appendf(log, ",%g,%g,%g,%g\n", top*learnt+100*random.NormFloat64(), 1.1-learnt, random.ExpFloat64(), top*learnt/10)
			}
			name := fmt.Sprintf("%s batch_size=%d", []string{"bc", "td3bc", "iql", "cql"}[group%4], 32<<(group/4))
			final := figures{"return_mean": top, "validation/action_error": 0.1, "validation/td_error": 1, "validation/q_mean": top / 10}
			require.NoError(b, os.WriteFile(filepath.Join(s.add(s.Tasks[task].Name, name, ended(final)), "metrics.csv"), log, 0o600))
		}
	}
	require.NoError(b, s.Write())
	var r made
	for b.Loop() {
		r = makeReport(b, s.Dir)
	}
	require.Equal(b, 1000, r.Done)
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/10, "of-target")
	b.ReportMetric(float64(len(r.file("report.html")))/1e6, "page-MB")
}
