package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Finding is a data.Problem, which documents the fields, before it is given its file.
type Finding struct {
	Severity, Column, Message string
	Rows                      []int
	Count                     int
	Remedy, Keep              string
	Repaired                  bool
}

// MaxListed is the most rows that a finding lists.
const MaxListed = 1000

// The severities.
const (
	Error   = "error"
	Warning = "warning"
)

func (f Finding) Error() string { return strings.TrimPrefix(f.Column+": "+f.Message, ": ") }

// Refusal is the error for a file that cannot be read.
func Refusal(column, format string, args ...any) Finding {
	return Finding{Severity: Error, Column: column, Message: fmt.Sprintf(format, args...)}
}

// At names the first of so many rows that have the fault.
func (f Finding) At(row, count int) Finding {
	f.Rows, f.Count = []int{row}, count
	return f
}

// Offering names the setting that the message offers first.
func (f Finding) Offering(remedy string) Finding {
	f.Remedy = remedy
	return f
}

// Note records, once for each column, something that the reader noticed. The audit reports it.
func (p *Plan) Note(column, format string, args ...any) *Finding {
	f := Finding{Severity: Warning, Column: column, Message: fmt.Sprintf(format, args...)}
	if p.noted[column+format] {
		return &f
	}
	p.noted[column+format], p.Notes = true, append(p.Notes, f)
	return &p.Notes[len(p.Notes)-1]
}

// MarkRepaired marks a fault as one that has been put right, unless that setting is given.
func (f *Finding) MarkRepaired(keep string) {
	f.Repaired, f.Keep = true, keep
	f.Message += "; to prevent that, set " + keep
}

// Doubt makes a finding stop training until a setting decides it. The message has offered the remedy, if there is one.
func (f *Finding) Doubt(r *Record, remedy, keep string) {
	f.Remedy = remedy
	if r.Judged {
		f.Severity, f.Keep = Error, keep
		f.Message += "; if the data is right as it is read, set " + keep
	}
}

// The settings that take the data as it is stored.
const (
	KeepAll     = "data.repair=none"
	KeepBadRows = "data.bad_rows=keep"
	KeepColumns = "data.bad_columns=keep"
	KeepEndings = "data.endings=keep"
	KeepJumps   = "data.jumps=keep"
)

var bareName = regexp.MustCompile(`^[\pL_][\pL\d_/.]*$`)

// ListSetting writes the setting that chooses these columns.
func ListSetting(key string, names []string) string {
	items := slices.Clone(names)
	for i, name := range names {
		if !bareName.MatchString(name) {
			items[i] = strconv.Quote(name)
		}
	}
	return fmt.Sprintf("data.%s=[%s]", key, strings.Join(items, ","))
}

// Listed returns the first few names, for a message.
func Listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}

// DescribeAgents counts agents in words.
func DescribeAgents(n int) string {
	return cmp.Or(map[int]string{0: "one agent", 1: "one agent"}[n], fmt.Sprint(n, " agents"))
}
