package core

import (
	"regexp"
	"strings"
)

// The parts of rules as text. Full-width punctuation is what Chinese and
// Japanese keyboards type.
const (
	lineEnds      = `\n\v\f\r\x{85}\x{2028}\x{2029}`
	separatorText = `[,;，；` + lineEnds + `]`
	commentText   = `[#＃][^` + lineEnds + `]*`
	quotedText    = `"(?:[^"\\\n]|\\.)*"`
	groupedText   = `\d{1,3}(?:,\d{3})+\b` // 1,000,000
	wordText      = `[^"/:／：#＃,;，；\s\p{Z}\p{Cf}` + lineEnds + `]+`
)

var (
	ruleToken   = regexp.MustCompile(strings.Join([]string{separatorText, commentText, quotedText, groupedText, wordText, `["/:／：]`}, "|"))
	endsRule    = regexp.MustCompile(`^(?:` + separatorText + `|` + commentText + `)`)
	bareWord    = regexp.MustCompile(`^` + wordText + `$`)
	narrowMarks = strings.NewReplacer("／", "/", "：", ":")
)

// A ruleSource is the text of one rule.
type ruleSource struct {
	text  string
	words words
}

// splitRules cuts text into rules and their words, and leaves out comments.
func splitRules(text string) (sources []ruleSource) {
	var current words
	start, end := 0, 0
	text += "\n" // ends the last rule
	for _, span := range ruleToken.FindAllStringIndex(text, -1) {
		token := text[span[0]:span[1]]
		if endsRule.MatchString(token) {
			if current != nil {
				sources = append(sources, ruleSource{text[start:end], current})
			}
			current = nil
			continue
		}
		if current == nil {
			start = span[0]
		}
		if !strings.HasPrefix(token, `"`) {
			token = narrowMarks.Replace(strings.ToLower(token))
		}
		current, end = append(current, token), span[1]
	}
	return sources
}

// words is what is left to read of one rule. They are in lower case, except
// that a quoted word is as written, with its quotes.
type words []string

func (w *words) next() (word string) {
	if len(*w) > 0 {
		word, *w = (*w)[0], (*w)[1:]
	}
	return word
}

// isClause leaves out "in", which is also India.
func isClause(word string) bool {
	switch word {
	case "lock", "by", "except", "for", "unverified", "earn", "challenge":
		return true
	}
	return false
}
