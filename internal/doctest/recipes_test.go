package doctest

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	recipesPage   = root + "/docs/recipes.md"
	recipesModule = root + "/internal/recipes"
)

var (
	fencedCode  = regexp.MustCompile("(?s)```\\w*\n(.*?)```")
	indentation = regexp.MustCompile(`(?m)^\t+`)
)

func TestRecipesAreTheCodeThatIsRun(t *testing.T) {
	tests, _ := filepath.Glob(recipesModule + "/*_test.go")
	data, _ := filepath.Glob(recipesModule + "/testdata/*")
	var sources strings.Builder
	for _, path := range append(tests, data...) {
		sources.WriteString("\n" + indentation.ReplaceAllString(read(t, path), ""))
	}
	recipes := fencedCode.FindAllStringSubmatch(read(t, recipesPage), -1)
	if recipes == nil {
		t.Fatal("found no recipes")
	}
	for _, match := range recipes {
		if code := match[1]; !strings.Contains(sources.String(), "\n"+indentation.ReplaceAllString(code, "")) {
			t.Errorf("no test in internal/recipes has these lines:\n%s", code)
		}
	}
}
