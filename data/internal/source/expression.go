package source

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/data/internal/formula"
	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/internal/suggest"
)

var (
	costWords   = regexp.MustCompile(`(^|[^a-z])(costs?|loss(es)?|penalt(y|ies)|regret|expenses?)($|[^a-z])`)
	gainWords   = regexp.MustCompile(`(^|[^a-z])(rewards?|profits?|neg|negative|minus|savings?)($|[^a-z])`)
	identifier  = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	indexedName = regexp.MustCompile(`^(.+)\[(\d+)\]$`)
)

// IsCost reports whether a name says that less is better.
func IsCost(name string) bool {
	return costWords.MatchString(Plain(name)) && !gainWords.MatchString(Plain(name))
}

// IsOutcome reports whether a name says that a column judges a step.
func IsOutcome(name string) bool { return IsCost(name) || gainWords.MatchString(Plain(name)) }

// RewardSetting writes the setting that takes a column as the reward, or its negative if it is a cost.
func RewardSetting(name string) string {
	if IsCost(name) {
		return "data.rewards=-" + Operand(name)
	}
	return "data.rewards=" + name
}

// Operand writes a column's name as an expression takes it.
func Operand(name string) string {
	if identifier.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// singleOrComputed is [Finder.Single], but takes a choice that names no column for an expression.
func (f *Finder) singleOrComputed(r Role, chosen string) *Array {
	if chosen == "" || chosen == None || f.Has(chosen) {
		return f.Single(r, chosen)
	}
	parsed, err := formula.Parse(chosen)
	// A table also finds temp_setpoint by the spelling temp-setpoint, which is a difference if it has both of those.
	isMissing := func(name string) bool { return f.Kind(name) == hdf5.Missing }
	isArithmetic := err == nil && strings.Contains(chosen, "-") && !slices.ContainsFunc(parsed.Operands, isMissing)
	if !isArithmetic && !isMissing(chosen) {
		return f.Single(r, chosen)
	}
	if f.Err != nil {
		return nil
	}
	const syntax = `write arithmetic such as -cost, -abs("Temp (C)" - 60) or level > 9 ? -1 : 0`
	nearest := suggest.Nearest(chosen, f.Names)
	switch {
	case err == nil && slices.Equal(parsed.Operands, []string{chosen}) && !indexedName.MatchString(chosen):
		if f.unknown(r, chosen, f.Names); r.Key == RewardsRole.Key && IsCost(nearest) {
			f.Err = fmt.Errorf("data.rewards: unknown column %q; %s looks like a cost, so did you mean %s?",
				chosen, nearest, RewardSetting(nearest))
		}
		return nil
	case err != nil && f.quotingAdvice(chosen) != "":
		f.Err = fmt.Errorf("data.%s: %q is neither a column nor an expression%s", r.Key, chosen, f.quotingAdvice(chosen))
		return nil
	case err != nil:
		f.Err = fmt.Errorf("data.%s: %q is neither a column nor an expression: %w; %s", r.Key, chosen, err, syntax)
		return nil
	case parsed.Operands == nil:
		f.Err = fmt.Errorf("data.%s: %q uses no column; %s", r.Key, chosen, syntax)
		return nil
	}
	var operands []*Array
	for _, name := range parsed.Operands {
		operands = append(operands, f.operand(r, name, chosen))
	}
	if f.Err != nil {
		return nil
	}
	return f.oneNumberARow(r, computed(chosen, parsed, operands))
}

// quotingAdvice names a column that an expression has without the quotes that it needs.
func (f *Finder) quotingAdvice(expression string) string {
	for _, name := range f.Names {
		before, _, found := strings.Cut(expression, name)
		if found && !identifier.MatchString(name) && !strings.ContainsAny(before[max(0, len(before)-1):], "\"'`") {
			return fmt.Sprintf("; put the name in quotes, as %q", name)
		}
	}
	return ""
}

// operand finds a column of an expression. With no column of that name, obs[2] is a number of the array obs,
// and infos.cost is the array infos/cost.
func (f *Finder) operand(r Role, name, expression string) *Array {
	for _, path := range []string{name, strings.ReplaceAll(name, ".", "/")} {
		if f.Kind(path) == hdf5.Dataset {
			return f.Open(path)
		}
	}
	if match := indexedName.FindStringSubmatch(name); match != nil {
		whole := f.operand(r, match[1], expression)
		if whole == nil {
			return nil
		}
		if i, err := strconv.Atoi(match[2]); err == nil && len(whole.Shape) > 1 && i < whole.Shape[len(whole.Shape)-1] {
			return element(whole, i)
		}
		f.Err = fmt.Errorf("data.%s: there is no %s, since a row of %s has %d numbers, counted from 0",
			r.Key, name, whole.Name, whole.Width())
		return nil
	}
	if advice := f.quotingAdvice(expression); advice != "" && f.Err == nil {
		f.Err = fmt.Errorf("data.%s: unknown column %q%s", r.Key, name, advice)
	}
	f.unknown(r, name, f.Names)
	return nil
}

// element returns the numbers at one index of an array's last axis.
func element(whole *Array, index int) *Array {
	last := len(whole.Shape) - 1
	a := HeldArray(whole.Type, whole.Shape[:last], func() ([][]float64, error) {
		var values []float64
		err := whole.Each(func(i int, x float64) {
			if i%whole.Shape[last] == index {
				values = append(values, x)
			}
		})
		return [][]float64{values}, err
	})
	a.Name = fmt.Sprintf("%s[%d]", whole.Name, index)
	return a
}

// computed returns the array of a formula's values. It shares an operand's shape, which in a CSV file is not known yet.
func computed(text string, parsed *formula.Formula, operands []*Array) *Array {
	a := HeldArray("float64", operands[0].Shape, func() ([][]float64, error) {
		columns := make([][]float64, len(operands))
		for i, operand := range operands {
			if Product(operand.Shape) != Product(operands[0].Shape) {
				return nil, Refusal(operand.Name, "has the shape %v, but %s has %v; an expression's columns need one number a step each, "+
					"and NAME[0] takes the first of several", operand.Shape, operands[0].Name, operands[0].Shape)
			}
			columns[i] = make([]float64, Product(operand.Shape))
			if err := operand.Each(func(row int, x float64) { columns[i][row] = x }); err != nil {
				return nil, err
			}
		}
		results, values := columns[0], make([]float64, len(operands))
		for row := range results {
			for i, column := range columns {
				values[i] = column[row]
			}
			results[row] = parsed.Value(values)
		}
		return [][]float64{results}, nil
	})
	a.Name, a.Operands = text, operands
	return a
}

// operands returns the columns that the segment's reward is computed from.
func (g *Segment) operands() []*Array {
	if g.Rewards == nil {
		return nil
	}
	return g.Rewards.Operands
}
