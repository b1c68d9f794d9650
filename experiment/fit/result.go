package fit

import (
	"time"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
)

// A Verdict says whether the log shows that the policy beats it.
type Verdict string

// The verdicts.
const (
	Better    Verdict = "better"
	Undecided Verdict = "undecided"
)

// A Status says how far a candidate came.
type Status string

// The statuses.
const (
	Finalist Status = "finalist" // It was trained to the end, and compared with the log.
	Stopped  Status = "stopped"  // It looked less promising after a round.
	Failed   Status = "failed"   // It diverged.
)

// Candidate is one of the policies that a fit trained.
type Candidate struct {
	Name   string `json:"name"`
	Algo   string `json:"algo"`
	About  string `json:"about"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	Steps  int64  `json:"steps"`
	// Policy is its file, and Run the folder that it trained in.
	Policy string `json:"policy,omitempty"`
	Run    string `json:"run"`

	// Screened is the score that decided whether it went on after its last round, if another followed.
	Screened *float64 `json:"screened,omitempty"`
	// Estimates are those of a finalist, if the log has rewards.
	*Estimates
	// HeldOutError is the mean squared distance from held-out actions, in half-widths of their range, or the share of other choices.
	HeldOutError *float64 `json:"held_out_error,omitempty"`
	// Return is its mean in the environment, if there is one.
	Return *selection.Interval `json:"return,omitempty"`
}

// Estimates are as in [selection.Ranked].
type Estimates struct {
	selection.Interval
	Gain    selection.Interval `json:"gain"`
	FittedQ float64            `json:"fitted_q"`
	Model   float64            `json:"model"`
	OffData float64            `json:"off_data"`
	Warning string             `json:"warning,omitempty"`
}

// Result is the outcome of a fit.
type Result struct {
	// Policy and Report are paths.
	Policy string `json:"policy"`
	Report string `json:"report"`
	// Chosen names one of the candidates.
	Chosen  string  `json:"chosen"`
	Verdict Verdict `json:"verdict"`
	// Explanation is the verdict in plain words, a sentence or two to an item.
	Explanation []string `json:"explanation"`

	// The chosen policy's discounted return with its 95% interval, and the log's. They are nil with no rewards.
	Estimate    *float64 `json:"estimate"`
	Low         *float64 `json:"low"`
	High        *float64 `json:"high"`
	LogEstimate *float64 `json:"log_estimate"`
	// Log is the last of those with its interval, and Gain the difference.
	Log  *selection.Interval `json:"log,omitempty"`
	Gain *selection.Interval `json:"gain,omitempty"`

	Discount float64 `json:"discount,omitempty"`
	// Starts and History are as in [selection.Result].
	Starts  string `json:"starts,omitempty"`
	History int    `json:"history"`
	// Candidates go from cautious to bold.
	Candidates []Candidate `json:"candidates"`
	// Problems are what the audit repaired or noticed in the data.
	Problems data.Problems `json:"problems,omitempty"`

	period  time.Duration // of the log's rows, or 0
	endless bool          // nothing in it terminates
}

func (r *Result) candidate(name string) *Candidate {
	for i := range r.Candidates {
		if r.Candidates[i].Name == name {
			return &r.Candidates[i]
		}
	}
	return nil
}
