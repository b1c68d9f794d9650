package config

import (
	"reflect"

	"github.com/spf13/pflag"
)

// Var returns a flag's value that reads numbers as settings do, so that --steps 1e6 works:
//
//	flags.Var(config.Var(&steps), "steps", "how many `N` to take")
func Var[T any](pointer *T) pflag.Value { return variable{reflect.ValueOf(pointer).Elem()} }

type variable struct{ value reflect.Value }

func (v variable) String() string { return Format(v.value.Interface()) }

func (v variable) Type() string { return v.value.Kind().String() }

func (v variable) Set(text string) error {
	value, err := decode(typedSetting("", text, "").value, true, v.value.Type(), "")
	if err == nil {
		v.value.Set(value)
	}
	return err
}

// Flag returns the value of a flag named as key. Each use of the flag adds a setting to s, which
// is checked when it is applied.
func (s *Settings) Flag(key string) pflag.Value { return keyFlag{s, key} }

type keyFlag struct {
	settings *Settings
	key      string
}

func (keyFlag) String() string { return "" }

func (keyFlag) Type() string { return "value" }

func (f keyFlag) Set(text string) error {
	*f.settings = append(*f.settings, typedSetting(f.key, text, "flag --"+f.key))
	return nil
}
