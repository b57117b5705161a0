package main

import (
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/examples/internal/demo"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := demo.Run(t.Context(), "", &out, run); err != nil {
		t.Fatal(err)
	}
	if out.String() != "20 payments of 7 from 100: 6 refused, 98 spent, 2 left.\n" {
		t.Errorf("got:\n%s", out.String())
	}
}
