package cli

import (
	"context"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// An answer is the one object that a command prints under --json. It is held until the command ends,
// so that an error that follows the result can be part of it.
type answer struct {
	wanted bool
	to     io.Writer
	result any
}

type answerKey struct{}

func answerOf(ctx context.Context) *answer { return ctx.Value(answerKey{}).(*answer) }

// asksForJSON finds the flag even in a command line that is wrong.
func asksForJSON(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	asked := flags.Bool("json", false, "")
	_ = flags.Parse(args) // Cobra tells of mistakes.
	return *asked
}

// printResult makes result the answer under --json, and otherwise calls text.
func printResult(cmd *cobra.Command, result any, text func(w io.Writer)) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); !asJSON {
		text(cmd.OutOrStdout())
		return nil
	}
	*answerOf(cmd.Context()) = answer{true, cmd.OutOrStdout(), result}
	_, err := json.Marshal(result)
	return err
}

// printSuccess writes the result, if there is one.
func (a *answer) printSuccess() error {
	if a.result == nil {
		return nil
	}
	return a.encode(a.result)
}

// printFailure writes the error, beside the fields of any result.
func (a *answer) printFailure(failure error, status int) {
	if !a.wanted {
		return
	}
	var result map[string]json.RawMessage
	if text, err := json.Marshal(a.result); err == nil {
		_ = json.Unmarshal(text, &result) // Every result is an object.
	}
	fields := map[string]any{"error": failure.Error(), "exit_status": status}
	for name, value := range result {
		fields[name] = value
	}
	_ = a.encode(fields) // Standard error has the message too.
}

// encode keeps an error alone on one line, since it may follow the lines of act.
func (a *answer) encode(object any) error {
	encoder := json.NewEncoder(a.to)
	if a.result != nil {
		encoder.SetIndent("", "  ")
	}
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}
