package data

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/internal/keypath"
)

// A Severity says whether a problem stops training.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the data cannot be trained on
	Warning Severity = "warning" // it can: the fault was repaired, or is only noticed
)

// A Problem is one finding of the audit, or the reason why a file was refused.
type Problem struct {
	Severity Severity `json:"severity"`
	Path     string   `json:"path"`
	Column   string   `json:"column"` // as the file names it; empty if the problem is with all of it
	// Rows are the first thousand rows that have the problem, counted from 0 in the file and
	// through its episodes. Count is how many there are in all.
	Rows    []int  `json:"rows"`
	Count   int    `json:"count"`
	Message string `json:"message"` // the cause, and what to do
	// Remedy is the setting that the message offers first, such as "data.bad_rows=cut", if any.
	Remedy string `json:"remedy,omitempty"`
	// Keep is the setting that says that the data is right as it is, if any.
	Keep string `json:"keep,omitempty"`
	// Repaired says that the fault has been put right, as the message tells.
	Repaired bool `json:"repaired,omitempty"`

	cause error
}

// Error returns the path, the column and the message.
func (p Problem) Error() string {
	return strings.Join(slices.DeleteFunc([]string{p.Path, p.Column, p.Message}, func(s string) bool { return s == "" }), ": ")
}

// Unwrap returns the error of the system or the library that lies behind the problem, if any.
func (p Problem) Unwrap() error { return p.cause }

// Problems is the result of an audit, errors first.
type Problems []Problem

func sorted(ps Problems) Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	return ps
}

// Err returns one error for all the problems that stop training, or nil.
func (ps Problems) Err() error {
	const most = 3
	var errs []error
	for _, p := range ps {
		if p.Severity == Error {
			errs = append(errs, p)
		}
	}
	if more := len(errs) - most; more > 0 {
		errs = append(errs[:most], fmt.Errorf("and %d more; `forage data check` lists them", more))
	}
	return errors.Join(errs...)
}

// Portable returns a copy with no absolute path, for a file that is passed on.
func (ps Problems) Portable() Problems {
	ps = slices.Clone(ps)
	for i, p := range ps {
		ps[i].Path, ps[i].Message = keypath.Shorten(p.Path), keypath.ShortenAll(p.Message)
	}
	return ps
}

// Warnings returns a line for each problem that does not stop training.
func (ps Problems) Warnings() (lines []string) {
	for _, p := range ps {
		if p.Severity == Warning {
			lines = append(lines, p.Error())
		}
	}
	return lines
}

func problemWith(path string, f source.Finding) Problem {
	return Problem{
		Severity: Severity(f.Severity), Path: path, Column: f.Column, Rows: append([]int{}, f.Rows...), Count: f.Count,
		Message: f.Message, Remedy: f.Remedy, Keep: f.Keep, Repaired: f.Repaired,
	}
}

// about makes any error a problem with a file.
func about(path string, err error) Problem {
	if f, is := errors.AsType[source.Finding](err); is {
		return problemWith(path, f)
	}
	p := problemWith(path, source.Refusal("", "%v", err))
	p.cause = err
	return p
}
