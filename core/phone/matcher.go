package phone

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// A matcher is a metadata pattern with a table that tests digits against it in
// one step each, ten times as fast as the regexp.
type matcher struct {
	*regexp.Regexp
	states []state // the first is the start
}

type state struct {
	next           [10]uint16
	matched, atEnd bool // a match is found; or is, if the digits end here
	dead           bool
}

// compileOnce anchors pattern at the start of a number.
func compileOnce(pattern, suffix string) func() *matcher {
	if pattern == "" {
		pattern = `\D` // matches no number
	}
	return sync.OnceValue(func() *matcher { return newMatcher("^(?:" + pattern + ")" + suffix) })
}

// newMatcher makes a state of each set of places that the pattern can be at.
func newMatcher(pattern string) *matcher {
	m := &matcher{Regexp: regexp.MustCompile(pattern)}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // MustCompile has just done both
	program, _ := syntax.Compile(tree.Simplify())

	known := map[string]uint16{}
	var stateOf func(starts []uint32) uint16
	stateOf = func(starts []uint32) uint16 {
		slices.Sort(starts)
		name := fmt.Sprint(starts)
		if i, ok := known[name]; ok {
			return i
		}
		i := uint16(len(m.states))
		known[name], m.states = i, append(m.states, state{})
		readers, matched := follow(program, starts, false)
		_, atEnd := follow(program, starts, true)
		s := state{matched: matched, atEnd: atEnd, dead: len(starts) == 0}
		for digit := range s.next {
			var after []uint32
			for _, reader := range readers {
				if reader.MatchRune('0' + rune(digit)) {
					after = append(after, reader.Out)
				}
			}
			s.next[digit] = stateOf(after)
		}
		m.states[i] = s
		return i
	}
	stateOf([]uint32{uint32(program.Start)})
	return m
}

// follow finds what can be reached from starts without reading a digit.
func follow(program *syntax.Prog, starts []uint32, atEnd bool) (readers []syntax.Inst, matched bool) {
	seen := map[uint32]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		switch inst := program.Inst[queue[0]]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			queue = append(queue, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop, syntax.InstEmptyWidth:
			if atEnd || inst.Op != syntax.InstEmptyWidth || syntax.EmptyOp(inst.Arg) != syntax.EmptyEndText {
				queue = append(queue, inst.Out)
			}
		default:
			readers = append(readers, inst)
		}
	}
	return readers, matched
}

func (m *matcher) matches(digits string) bool {
	s := &m.states[0]
	for i := 0; i < len(digits) && !s.matched && !s.dead; i++ {
		s = &m.states[s.next[digits[i]-'0']]
	}
	return s.atEnd
}
