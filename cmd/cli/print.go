package cli

import (
	"io"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// textOut returns standard output, for text that a library prints itself. Under --json it returns otherwise.
func textOut(cmd *cobra.Command, otherwise io.Writer) io.Writer {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return otherwise
	}
	return cmd.OutOrStdout()
}

// printedAlready is the text of a result that went to [textOut].
func printedAlready(io.Writer) {}

// newTable aligns the tab-separated cells that are written to it, once it is flushed.
func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// quoteIfOdd keeps a file's text from driving the terminal.
func quoteIfOdd(text string) string {
	if quoted := strconv.Quote(text); text == "" || quoted != `"`+text+`"` {
		return quoted
	}
	return text
}
