package doctest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A block is Go code in the manual. One with no package clause is a fragment:
// statements or functions that may use the names in testdata/prelude.go.
type block struct {
	page string
	line int
	code string
}

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func blocks(t *testing.T) (programs, fragments []block) {
	for _, page := range pages(t) {
		if page == recipesPage { // its code runs in another module
			continue
		}
		text := read(t, page)
		for _, match := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			start, end := match[2], match[3]
			b := block{filepath.Base(page), 1 + strings.Count(text[:start], "\n"), text[start:end]}
			if packageClause.MatchString(b.code) {
				programs = append(programs, b)
			} else {
				fragments = append(fragments, b)
			}
		}
	}
	if programs == nil || fragments == nil {
		t.Fatal("found no code")
	}
	return programs, fragments
}

// source returns the code so that errors name its place in the manual.
func (b block) source() string { return fmt.Sprintf("//line %s:%d\n%s", b.page, b.line, b.code) }

func writeFile(t *testing.T, name, code string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(code), 0o600))
	return path
}

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+$`)
	namedFunc     = regexp.MustCompile(`(?m)^func (\w+)\(`)
	unused        = regexp.MustCompile(`(?m)^(#.*|.*(declared|imported).* and not used.*)\n`)
)

func TestFragmentsCompile(t *testing.T) {
	t.Parallel()
	_, fragments := blocks(t)
	code := read(t, "testdata/prelude.go")
	for _, b := range fragments {
		// As variables, one fragment's functions do not clash with another's.
		code += "\nfunc _() {\n" + namedFunc.ReplaceAllString(b.source(), "var $1 = func(") + "}\n"
	}
	out, err := goCommand(t, "build", "-gcflags=-e", writeFile(t, "fragments.go", code))
	if mistakes := unused.ReplaceAllString(out, ""); mistakes != "" || err != nil && out == "" {
		t.Errorf("%v\n%s", err, mistakes)
	}
}

func TestProgramsPassVetAndTestsPass(t *testing.T) {
	t.Parallel()
	programs, _ := blocks(t)
	for _, b := range programs {
		t.Run(fmt.Sprint(b.page, ":", b.line), func(t *testing.T) {
			t.Parallel()
			verb, name := "vet", "block.go"
			if strings.Contains(b.code, "\nfunc Test") {
				verb, name = "test", "block_test.go"
			}
			if out, err := goCommand(t, verb, writeFile(t, name, b.code)); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
