package test

import (
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

// TestEveryWriteIsGenerated keeps the random tests complete as commands are added.
func TestEveryWriteIsGenerated(t *testing.T) {
	t.Parallel()
	generated := map[string]bool{}
	for _, family := range gen.Families() {
		g := gen.New(family, 1, gen.MillraceOnly)
		for range 10_000 {
			for _, args := range g.Next().Commands {
				generated[strings.ToLower(args[0])] = true
				generated[strings.ToLower(strings.Join(args[:min(2, len(args))], "|"))] = true
			}
		}
	}
	for _, spec := range servertest.Start(t, servertest.Options{}).Commands().All() {
		if spec.Flags.Has(command.Write) && spec.Handler != nil && !generated[spec.Name] {
			t.Errorf("no template in internal/servertest/gen makes %s", spec.Name)
		}
	}
}
