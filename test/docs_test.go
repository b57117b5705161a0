package test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/admin"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/servertest"
)

var updateDocs = flag.Bool("update-docs", false, "rewrite the generated parts of docs/")

// checkGenerated compares what follows the marker in a page with want.
func checkGenerated(t *testing.T, page, want string) {
	const marker = "<!-- The rest is generated: go test ./test -run Docs -update-docs -->\n"
	path := "../docs/" + page
	content, err := os.ReadFile(path)
	written, got, found := strings.Cut(string(content), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks the line %s (%v)", path, marker, err)
	case *updateDocs:
		if err := os.WriteFile(path, []byte(written+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("%s is out of date; run: go test ./test -run Docs -update-docs", page)
	}
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		if cells[i] = strings.ReplaceAll(cell, "|", `\|`); !strings.HasPrefix(cell, "`") {
			cells[i] = strings.ReplaceAll(cells[i], "*", `\*`)
		}
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func TestDocsListEveryCommand(t *testing.T) {
	t.Parallel()
	var page, family string
	var lastLeftOut string
	for _, spec := range servertest.Start(t, servertest.Options{}).Commands().All() {
		if spec.Summary == "" {
			t.Errorf("%s has no summary", spec.Name)
		}
		if spec.Family != family {
			family = spec.Family
			page += fmt.Sprintf("\n## %s%s\n\n", strings.ToUpper(family[:1]), strings.ReplaceAll(family[1:], "-", " "))
			if family != admin.LeftOutFamily {
				page += "| Command | What it does |\n|---|---|\n"
			} else {
				page += "Each of these answers with the error shown.\n"
			}
		}
		switch {
		case family != admin.LeftOutFamily:
			if spec.Handler != nil && !strings.HasSuffix(spec.Name, "|help") {
				page += tableRow(code(spec.Usage()), spec.Summary)
			}
		case spec.Parent == nil:
			if spec.Summary != lastLeftOut {
				lastLeftOut = spec.Summary
				page += "\n- " + spec.Summary + ":"
			}
			page += " " + code(spec.Usage())
		}
	}
	checkGenerated(t, "commands.md", page+"\n")
}

func TestDocsListEverySetting(t *testing.T) {
	t.Parallel()
	var rows []string
	for _, title := range []string{"Settings", "Limits"} {
		rows = append(rows, "\n## "+title+"\n\n| Name | Default | CONFIG SET | Meaning |\n|---|---|---|---|\n")
		for _, s := range config.Default().Settings() {
			if s.Doc != "" && s.Limit == (title == "Limits") {
				rows = append(rows, tableRow(code(strings.Join(s.Names(), "`, `")), code(s.Default), map[bool]string{false: "yes", true: "no"}[s.Fixed], s.Doc))
			}
		}
	}
	rows = append(rows, "\n## Settings that are refused unless they are off\n\n| Name | Why |\n|---|---|\n")
	for _, r := range config.Refusals() {
		rows = append(rows, tableRow(code(r.Name), r.Why))
	}
	checkGenerated(t, "configuration.md", strings.Join(rows, ""))
}
