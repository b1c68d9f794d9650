package kitchen

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// menu is the rest of a .layout file.
type menu struct {
	Grid        any                  `yaml:"grid"`
	Orders      []order              `yaml:"start_all_orders"`
	Bonus       []order              `yaml:"start_bonus_orders"`
	BonusFactor *whole               `yaml:"order_bonus"`
	Shaping     map[string]yaml.Node `yaml:"rew_shaping_params"`
	Value       *whole               `yaml:"delivery_reward"`
	Values      []whole              `yaml:"recipe_values"`
	OnionValue  *whole               `yaml:"onion_value"`
	TomatoValue whole                `yaml:"tomato_value"`
	Time        *whole               `yaml:"cook_time"`
	Times       []whole              `yaml:"recipe_times"`
	OnionTime   *whole               `yaml:"onion_time"`
	TomatoTime  whole                `yaml:"tomato_time"`
	PotSize     *whole               `yaml:"num_items_for_soup"`
}

// whole is an int that refuses a fraction, which the decoder would round down.
type whole int

func (w *whole) UnmarshalYAML(node *yaml.Node) error {
	var x float64
	if node.Decode(&x) != nil || x != float64(int32(x)) {
		return fmt.Errorf("line %d: %q is not a whole number", node.Line, node.Value)
	}
	*w = whole(x)
	return nil
}

type order struct{ Ingredients []string }

// parseMenu reads a Python dictionary of plain values, which is YAML too but for None.
func parseMenu(text string) (m menu, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(regexp.MustCompile(`\bNone\b`).ReplaceAllString(text, "null")))
	decoder.KnownFields(true)
	if err := decoder.Decode(&m); err != nil {
		return m, errors.New(strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "", "not found in type kitchen.menu", "is not known").Replace(err.Error()))
	}
	return m, nil
}

func (o order) count() (onions, tomatoes int, err error) {
	for _, name := range o.Ingredients {
		switch name {
		case "onion":
			onions++
		case "tomato":
			tomatoes++
		}
	}
	if n := len(o.Ingredients); n < 1 || n > potSize || onions+tomatoes != n {
		return 0, 0, fmt.Errorf("the order %q is not one to three of onion and tomato", o.Ingredients)
	}
	return onions, tomatoes, nil
}

func (m menu) apply(l *Layout) error {
	switch {
	case m.PotSize != nil && *m.PotSize != potSize:
		return fmt.Errorf("num_items_for_soup is %d, and only %d is supported", *m.PotSize, potSize)
	case m.Values != nil && len(m.Values) != len(m.Orders) || m.Times != nil && len(m.Times) != len(m.Orders):
		return errors.New("recipe_values and recipe_times need a number for each of start_all_orders")
	}
	// A figure is the same for all soups, or given for each order, or summed over the ingredients, or 20.
	figure := func(all *whole, each []whole, order int, onion *whole, tomato whole, onions, tomatoes int) int {
		switch {
		case all != nil:
			return int(*all)
		case each != nil && order >= 0:
			return int(each[order])
		case onion != nil:
			return int(*onion)*onions + int(tomato)*tomatoes
		}
		return 20
	}
	var listed, bonus [potSize + 1][potSize + 1]int // positions in the lists, from 1
	for into, orders := range map[*[potSize + 1][potSize + 1]int][]order{&listed: m.Orders, &bonus: m.Bonus} {
		for i, o := range orders {
			onions, tomatoes, err := o.count()
			if err != nil {
				return err
			}
			into[onions][tomatoes] = i + 1
		}
	}
	for o := range potSize + 1 {
		for t := max(0, 1-o); t <= potSize-o; t++ {
			if l.time[o][t] = figure(m.Time, m.Times, listed[o][t]-1, m.OnionTime, m.TomatoTime, o, t); l.time[o][t] < 0 {
				return errors.New("a cooking time is negative")
			}
			if listed[o][t] > 0 || len(m.Orders) == 0 {
				l.value[o][t] = figure(m.Value, m.Values, listed[o][t]-1, m.OnionValue, m.TomatoValue, o, t)
			}
			if bonus[o][t] > 0 {
				l.value[o][t] *= int(*cmp.Or(m.BonusFactor, new(whole(2))))
			}
		}
	}
	return m.applyShaping(l)
}

// applyShaping passes over other keys, such as the rewards for distances, which the original does not use either.
func (m menu) applyShaping(l *Layout) error {
	rewards := [3]whole{3, 3, 5}
	for i, key := range []string{"PLACEMENT_IN_POT_REW", "DISH_PICKUP_REWARD", "SOUP_PICKUP_REWARD"} {
		if node, given := m.Shaping[key]; given {
			if err := rewards[i].UnmarshalYAML(&node); err != nil {
				return err
			}
		} else if m.Shaping != nil {
			return fmt.Errorf("rew_shaping_params lacks %s", key)
		}
	}
	l.forPotting, l.forDish, l.forSoup = int(rewards[0]), int(rewards[1]), int(rewards[2])
	return nil
}
