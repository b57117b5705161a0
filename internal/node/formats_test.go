package node_test

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/check"
	"github.com/millrace-mq/millrace/internal/effect"
	"github.com/millrace-mq/millrace/internal/servertest"
)

const formatsDir = "../../testdata/formats"

var addFormats = flag.String("add-formats", "", "add sample folders to testdata/formats under this name")

// readSample returns the files in an archive, and the layout that its name starts with.
func readSample(t *testing.T, path string) (files, layout) {
	archive, err := zip.OpenReader(path)
	must(t, err)
	all := files{}
	for _, f := range archive.File {
		all[f.Name], err = fs.ReadFile(archive, f.Name)
		must(t, err)
	}
	must(t, archive.Close())
	name, _, _ := strings.Cut(filepath.Base(path), "-")
	return all, layout(name)
}

func samples(t *testing.T) []string {
	paths, err := filepath.Glob(formatsDir + "/*/*.zip")
	if err != nil || len(paths) == 0 {
		t.Fatalf("there are no samples: %v", err)
	}
	return paths
}

func repliesOf(sample string) string { return strings.TrimSuffix(sample, ".zip") + ".txt" }

// TestStoredFoldersOpen holds this version to what each earlier one wrote.
func TestStoredFoldersOpen(t *testing.T) {
	t.Parallel()
	for _, path := range samples(t) {
		t.Run(strings.TrimPrefix(path, formatsDir+"/"), func(t *testing.T) {
			sample, l := readSample(t, path)
			_, c, err := l.reopen(t, sample.disk(t, 0), dataDir)
			must(t, err)
			recorded, err := os.ReadFile(repliesOf(path))
			must(t, err)
			for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(recorded)), "\n"), 2) {
				args, err := servertest.ParseCommand(pair[0])
				must(t, err)
				if got, want := ask(c, args).Reply, strings.TrimSpace(pair[1]); got.String() != want {
					t.Errorf("%s\n got %s\nwant %s", pair[0], got, want)
				}
			}
		})
	}
}

// ask takes out of a reply what may differ between runs.
func ask(c *servertest.Client, args []string) servertest.Exchange {
	r := c.Do(args...)
	switch args[0] {
	case "KEYS", "SMEMBERS":
		r.Sort(1)
	case "HGETALL":
		r.Sort(2)
	case "XINFO":
		r.Fields(func(r *servertest.Reply) { r.Text = "0" }, "radix-tree-keys", "radix-tree-nodes", "seen-time")
	}
	return servertest.Exchange{Args: args, Reply: r}
}

func TestStoredFoldersHoldEveryEffect(t *testing.T) {
	t.Parallel()
	held := map[effect.Op]int{}
	for _, path := range samples(t) {
		sample, _ := readSample(t, path)
		report, err := check.Folder(sample.disk(t, 0), dataDir)
		if err := errors.Join(append(report.Damage, err)...); err != nil || report.Keys == 0 {
			t.Errorf("%s has %d keys: %v", path, report.Keys, err)
		}
		maps.Copy(held, report.Effects)
	}
	if declared := declaredEffects(t); len(held) != len(declared) {
		t.Errorf("the samples hold the %d effects %#x, and there are %d: %s\nsee testdata/formats/README.md",
			len(held), slices.Sorted(maps.Keys(held)), len(declared), declared)
	}
}

// declaredEffects returns the names in package keyspace's lists of ops.
func declaredEffects(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../keyspace/*.go")
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for _, decl := range file.Decls {
			if list, ok := decl.(*ast.GenDecl); ok && list.Tok == token.CONST {
				for _, spec := range list.Specs {
					name := spec.(*ast.ValueSpec).Names[0].Name
					if rest, ok := strings.CutPrefix(name, "op"); ok && token.IsExported(rest) && name != "opKindShift" {
						names = append(names, name)
					}
				}
			}
		}
	}
	return names
}

func TestAddFormats(t *testing.T) {
	if *addFormats == "" {
		t.Skip("needs -add-formats")
	}
	dir := filepath.Join(formatsDir, *addFormats)
	must(t, os.Mkdir(dir, 0o755)) // it fails rather than replace what a release wrote
	for _, name := range []string{"single-stopped", "single-crashed", "cluster-crashed", "rdb-stopped"} {
		kind, ending, _ := strings.Cut(name, "-")
		sample, held := layout(kind).write(t, ending == "crashed")
		path := filepath.Join(dir, name+".zip")
		writeSample(t, path, sample)

		_, c, err := layout(kind).reopen(t, sample.disk(t, 0), dataDir)
		must(t, err)
		same(t, name, c.FullDigest(), held)
		var commands [][]string
		for _, e := range held {
			if commands = append(commands, e.Args); e.Args[0] == "SELECT" {
				commands = append(commands, []string{"KEYS", "*"})
			}
		}
		// These bring out what no read shows.
		commands = append(commands, commandsOf("EVALSHA "+c.Must("EVAL", "return redis.sha1hex('return 7')", "0").Text+" 0\nFCALL one 0\nACL USERS", "")...)
		for _, prefix := range []string{"base:", "delta:", "log:"} {
			commands = append(commands, commandsOf(`XADD @jobs IDMP producer message * n 6
				PUBLISH @news.later hello
				XGROUP REDRIVE @jobs g
				XREADGROUP GROUP g bob STREAMS @jobs >`, prefix)...)
		}
		var replies []byte
		for _, args := range commands {
			replies = fmt.Appendln(replies, ask(c, args))
		}
		must(t, os.WriteFile(repliesOf(path), replies, 0o644))
	}
}

func writeSample(t *testing.T, path string, sample files) {
	f, err := os.Create(path)
	must(t, err)
	archive := zip.NewWriter(f)
	for _, name := range slices.Sorted(maps.Keys(sample)) {
		w, err := archive.Create(name)
		must(t, err)
		_, err = w.Write(sample[name])
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), f.Close()))
}
