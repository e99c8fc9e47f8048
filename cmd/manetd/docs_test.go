package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const (
	readme  = "../../README.md"
	docsDir = "../../docs"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```$|^    [^\n]*$")
	codeSpan    = regexp.MustCompile("`[^`]+`")
	pageLink    = regexp.MustCompile(`\]\(([^):]+)\)`) // with no colon, so relative
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// A command starts a line, a span or a clause of the shell, and ends with the clause.
	invocation = regexp.MustCompile("(?m)(?:^ *|[`(]|[$|&;] |-- |\\./(?:cmd/)?|/bin/)manetd( [^`|&;#)\n]*)")
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	plainWord  = regexp.MustCompile(`^[a-z][a-z0-9]*$`)
	longFlag   = regexp.MustCompile(` --([a-z][a-z0-9-]*)`)
)

// eachPage calls f for the README and every other page.
func eachPage(t *testing.T, f func(path, text string)) {
	docs, _ := filepath.Glob(docsDir + "/*.md") // the patterns are sound
	others, _ := filepath.Glob("../../*/README.md")
	for _, path := range slices.Concat([]string{readme}, docs, others) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		f(path, string(text))
	}
}

// brokenLinks returns the links of a page in dir that lead to no file or no heading.
func brokenLinks(dir, text string) (broken []string) {
	for _, link := range pageLink.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		file, anchor, _ := strings.Cut(link[1], "#")
		_, err := os.Stat(filepath.Join(dir, file))
		target := []byte(text)
		if file != "" && anchor != "" {
			target, err = os.ReadFile(filepath.Join(dir, file))
		}
		if err != nil || anchor != "" && !slices.Contains(anchors(string(target)), anchor) {
			broken = append(broken, link[1])
		}
	}
	return broken
}

func anchors(text string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

// wrongCommands returns the command lines in a page's code that have an unknown command or flag.
func wrongCommands(text string) (wrong []string) {
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	code := codeBlock.FindAllString(text, -1)
	for _, span := range codeSpan.FindAllString(codeBlock.ReplaceAllString(text, ""), -1) {
		code = append(code, strings.ReplaceAll(span, "\n", " "))
	}
	for _, piece := range code {
		for line := range strings.Lines(quoted.ReplaceAllString(piece, "TEXT")) {
			for clause := range strings.SplitSeq(line, " -- ") {
				for _, match := range invocation.FindAllStringSubmatch(clause, -1) {
					if !understands(root, match[1]) {
						wrong = append(wrong, "manetd"+match[1])
					}
				}
			}
		}
	}
	return wrong
}

func understands(root *cobra.Command, line string) bool {
	cmd, rest, err := root.Find(strings.Fields(line))
	if err != nil || len(rest) > 0 && cmd.HasSubCommands() && plainWord.MatchString(rest[0]) && cmd.ValidateArgs(rest[:1]) != nil {
		return false
	}
	cmd.InitDefaultHelpFlag()
	return !slices.ContainsFunc(longFlag.FindAllStringSubmatch(line, -1), func(flag []string) bool { return cmd.Flag(flag[1]) == nil })
}

func TestLinksInTheDocsResolve(t *testing.T) {
	eachPage(t, func(path, text string) {
		for _, link := range brokenLinks(filepath.Dir(path), text) {
			t.Errorf("%s links to %s, which does not exist", path, link)
		}
	})
}

func TestCommandsInTheDocsExist(t *testing.T) {
	eachPage(t, func(path, text string) {
		for _, line := range wrongCommands(text) {
			t.Errorf("%s shows %q, which has an unknown command or flag", path, line)
		}
	})
}

func TestReadmeListsEveryPage(t *testing.T) {
	var index string
	eachPage(t, func(path, text string) {
		if path == readme {
			index = text
		} else if name := strings.TrimPrefix(path, "../../"); !strings.Contains(index, "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
	})
}

func TestDocChecksCatchPlantedFaults(t *testing.T) {
	const links = "# A `b`, c\n[1](#a-b-c) [2](#d) [3](wire.md#replays) [4](wire.md#none) [5](none.md) [6](https://example.org)"
	if got := brokenLinks(docsDir, links); !slices.Equal(got, []string{"#d", "wire.md#none", "none.md"}) {
		t.Errorf("broken links: %q", got)
	}
	const commands = "    manetd lock a --slots 2 -- ls --all\n    manetd lab exec a -- manetd ping b --none\n\nmanetd is `manetd none`, or `manetd sim none`."
	if got := wrongCommands(commands); len(got) != 3 {
		t.Errorf("wrong commands: %q", got)
	}
}
