package config

import (
	"regexp"
	"strconv"
	"strings"
)

const quotedText = `"(?:\\.|[^"\\\n])*"|'[^'\n]*'`

var (
	// An item of a list on the command line, with what comes before it. It may have pairs of brackets, as q[0] has.
	typedItem = regexp.MustCompile(quotedText + `|([\[,]\s*)([^,\[\]{}"'\s](?:[^,\[\]]|\[[^\[\]]*\])*)`)
	// An item of a list in a file that starts with a star.
	starredItem = regexp.MustCompile(`(?m)` + quotedText + `|([\[,]\s*|^\s*- +)(\*[^,\[\]{}#\r\n]*)`)
)

// quoteTyped quotes the items that YAML would not take for names: it reads *_c as an alias, and refuses q[0].
func quoteTyped(list string) string {
	return quoteItems(typedItem, list, func(item string) bool { return item[0] == '*' || strings.Contains(item, "[") })
}

// quoteWildcards quotes the items in a file that start with a star, and name no anchor.
func quoteWildcards(file string) string {
	return quoteItems(starredItem, file, func(item string) bool {
		return !regexp.MustCompile(`&` + regexp.QuoteMeta(strings.ToValidUTF8(item[1:], "")) + `(\s|$)`).MatchString(file)
	})
}

func quoteItems(items *regexp.Regexp, text string, needsQuotes func(item string) bool) string {
	var quoted strings.Builder
	done := 0
	for _, at := range items.FindAllStringSubmatchIndex(text, -1) {
		if start := at[4]; start >= 0 {
			if item := strings.TrimSpace(text[start:at[5]]); needsQuotes(item) {
				quoted.WriteString(text[done:start] + strconv.Quote(item))
				done = start + len(item)
			}
		}
	}
	return quoted.String() + text[done:]
}
