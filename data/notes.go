package data

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// note records, once for each column, something that the reader noticed. The audit reports it.
func (p *plan) note(column, format string, args ...any) *Problem {
	problem := Problem{Severity: Warning, Path: p.Path, Column: column, Rows: []int{}, Message: fmt.Sprintf(format, args...)}
	if p.noted[column+format] {
		return &problem
	}
	p.noted[column+format], p.notes = true, append(p.notes, problem)
	return &p.notes[len(p.notes)-1]
}

// repaired marks a problem as one that has been put right, unless that setting is given.
func (p *Problem) repaired(keep string) {
	p.Repaired, p.Keep = true, keep
	p.Message += "; to prevent that, set " + keep
}

// doubt makes a problem stop training until a setting decides it. The message has offered the remedy, if there is one.
func (p *Problem) doubt(r *record, remedy, keep string) {
	p.Remedy = remedy
	if r.judged {
		p.Severity, p.Keep = Error, keep
		p.Message += "; if the data is right as it is read, set " + keep
	}
}

// The settings that take the data as it is stored.
const (
	keepAll     = "data.repair=none"
	keepRows    = "data.bad_rows=keep"
	keepColumns = "data.bad_columns=keep"
	keepEndings = "data.endings=keep"
	keepJumps   = "data.jumps=keep"
)

var bareName = regexp.MustCompile(`^[\pL_][\pL\d_/.]*$`)

// asItem writes a column's name as an item of a setting's list.
func asItem(name string) string {
	if bareName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

func listSetting(key string, names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = asItem(name)
	}
	return fmt.Sprintf("data.%s=[%s]", key, strings.Join(items, ","))
}
