package sim

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A bug is planted by putting code before a line of the server's source.
type bug struct{ name, file, before, code string }

func bugs() []bug {
	return []bug{
		{"reply-before-commit", "replica/commit.go", "// Only an entry of this term can be applied at index", "return index, nil"},
		{"leader-reads-without-read-index", "replica/commit.go", "if _, ok := r.readIndex(deposed)", "return r.applied, nil"},
		{"follower-reads-without-read-index", "replica/commit.go", "deadline := r.ticks + catchUpPatience", "if r.lead() != r.id { r.current = true; return nil }"},
		{"no-reload-after-step-down", "engine/roles.go", "e.closeClients(func(c *Client) bool { return !c.spared })", "loading = false"},
	}
}

// TestPlantedBugsAreCaught builds the simulation once with all the bugs, each of
// which wakes only if the environment names it.
func TestPlantedBugsAreCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the server again")
	}
	t.Parallel()
	dir := t.TempDir()
	binary := filepath.Join(dir, "sim")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", plant(t, dir), "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	finding := regexp.MustCompile(`not linearizable|digests differ|uncommitted, twice or out of order`)
	for _, b := range bugs() {
		t.Run(b.name, func(t *testing.T) {
			// A bug may also make nodes exit or hang, so each seed has a process to itself.
			for seed := range 100 {
				run := exec.Command(binary, "-test.run", "Simulation", "-test.timeout", "30s", "-seeds", "1", "-seed", strconv.Itoa(seed+1))
				run.Env = append(os.Environ(), "PLANTED="+b.name)
				if out, _ := run.Output(); finding.Match(out) {
					return
				}
			}
			t.Error("the simulation did not find it")
		})
	}
}

// plant writes the changed files and an overlay that names them.
func plant(t *testing.T, dir string) (overlay string) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	replace := map[string]string{}
	for _, b := range bugs() {
		path, err := filepath.Abs(filepath.Join("../../internal", b.file))
		check(err)
		source, err := os.ReadFile(cmp.Or(replace[path], path))
		check(err)
		text := string(source)
		if strings.Count(text, b.before) != 1 {
			t.Fatalf("%s has no one place for %s", path, b.name)
		}
		if replace[path] == "" {
			text = strings.Replace(text, "\nimport ", "\nimport planted \"os\"\nimport ", 1)
		}
		text = strings.Replace(text, b.before, `if planted.Getenv("PLANTED") == "`+b.name+`" { `+b.code+" }\n"+b.before, 1)
		replace[path] = filepath.Join(dir, b.name+".go")
		check(os.WriteFile(replace[path], []byte(text), 0o600))
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	check(err)
	overlay = filepath.Join(dir, "overlay.json")
	check(os.WriteFile(overlay, data, 0o600))
	return overlay
}
