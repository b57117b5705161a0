package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/millrace-mq/millrace"

// layers lists the packages from the top down. An entry covers the folders below it.
var layers = [][]string{
	{"test", "bench", "examples", "cmd"},
	{"millracetest", "internal/servertest"},
	{"."},
	{"internal/node", "internal/check", "internal/cli"},
	{"internal/server", "internal/console", "internal/cluster"},
	{"internal/replica"},
	{"internal/admin", "internal/persist", "internal/script"},
	{"internal/engine"},
	{"internal/commands"},
	{"internal/peer", "internal/store", "internal/rdb", "internal/transfer", "internal/wal"},
	{"internal/command", "internal/pubsub", "internal/acl", "internal/stats"},
	{"internal/keyspace", "internal/effect"},
	{"internal/config"},
	{"internal/ds", "internal/lua", "internal/resp", "internal/vfs", "internal/clock", "internal/version"},
}

func layerOf(importPath string) int {
	folder := strings.TrimPrefix(importPath+"/", module+"/")
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(p string) bool { return strings.HasPrefix(folder, p+"/") || p == "." && folder == "" })
	})
}

func goList(t *testing.T, args ...string) string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"/...")) {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		if own < 0 {
			t.Errorf("%s is in no layer: add it to this test's list", paths[0])
		}
		for _, imported := range paths[1:] {
			if layer := layerOf(imported); layer >= 0 && layer < own {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}

func TestServerLinksNoTestCode(t *testing.T) {
	t.Parallel()
	for path := range strings.FieldsSeq(goList(t, "-deps", module+"/cmd/millrace")) {
		if path == "testing" || strings.HasSuffix(path, "/memfs") || strings.Contains(path, "go-redis") || strings.Contains(path, "sqlite") {
			t.Errorf("the server links %s", path)
		}
	}
}
