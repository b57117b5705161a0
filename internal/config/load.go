package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-mq/millrace/internal/resp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxIncludeDepth = 16

type loader struct {
	*Config
	seen map[string]bool
}

// Load reads a command line as redis-server does: an optional config file,
// then "--name value..." flags, which win over the file.
func Load(args []string) (*Config, error) {
	c := loader{Default(), map[string]bool{}}
	if len(args) > 0 && !strings.HasPrefix(args[0], "--") {
		c.File, c.Dir, c.Bind = args[0], ".", []string{"*", "-::*"} // Redis's defaults
		if err := c.include(args[0], 0); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	clear(c.seen) // flags replace what the file's lines added up
	for len(args) > 0 {
		name, isFlag := strings.CutPrefix(args[0], "--")
		if !isFlag {
			return nil, errors.New("only one config file is read; settings are given as --name value")
		}
		end := 1
		for end < len(args) && !strings.HasPrefix(args[end], "--") {
			end++
		}
		values := args[1:end]
		if i := strings.IndexAny(name, "= "); i >= 0 { // the value is in the same argument
			name, values = name[:i], append([]string{strings.TrimLeft(name[i+1:], " ")}, values...)
		}
		if strings.EqualFold(name, "save") && (len(values) == 0 || values[0] == `""`) {
			values = []string{""}
		}
		if strings.EqualFold(name, "raft-join") && len(values) == 0 {
			values = []string{"yes"}
		}
		if err := c.apply(name, values, 0); err != nil {
			return nil, fmt.Errorf("--%s: %w", name, err)
		}
		args = args[end:]
	}
	for _, path := range []*string{&c.ACLFile, &c.LogFile, &c.PidFile, &c.UnixSocket, &c.TLSCertFile, &c.TLSKeyFile, &c.TLSCACertFile,
		&c.RaftCertFile, &c.RaftKeyFile, &c.RaftCACertFile} {
		if c.File != "" && *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(c.Dir, *path) // Redis makes dir its working directory
		}
	}
	return c.Config, nil
}

// ReadLines calls use with each line of a config or ACL file that is not blank
// or a comment. Errors name the file and the line.
func ReadLines(path string, use func(line []byte) error) error {
	content, err := readText(path)
	if err != nil {
		return err
	}
	number := 0
	for line := range bytes.Lines(content) {
		number++
		switch line = bytes.TrimSpace(line); {
		case bytes.ContainsRune(line, '\r'):
			err = errors.New("lines end with a carriage return alone: save the file with LF or CRLF line ends")
		case len(line) > 0 && line[0] != '#':
			err = use(line)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return nil
}

func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

func (c loader) include(path string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New("files include each other")
	}
	return ReadLines(path, func(line []byte) error {
		split, ok := resp.SplitWords(line)
		if !ok {
			return errors.New("unbalanced quotes")
		}
		words := make([]string, len(split))
		for i, word := range split {
			words[i] = string(word)
		}
		if err := c.apply(words[0], words[1:], depth); err != nil {
			return fmt.Errorf("%+q: %w", words[0], err)
		}
		return nil
	})
}

// apply carries out one directive. Its errors never quote values, which may be
// passwords.
func (c loader) apply(name string, values []string, depth int) error {
	switch name = strings.ToLower(name); {
	case name == "include" && len(values) == 1:
		paths := values
		if strings.ContainsAny(values[0], "*?[") {
			var err error
			if paths, err = filepath.Glob(values[0]); err != nil {
				return err
			}
		}
		for _, path := range paths {
			if err := c.include(path, depth+1); err != nil {
				return err
			}
		}
		return nil
	case name == "user" && len(values) > 0:
		c.Users = append(c.Users, values)
		return nil
	case name == "rename-command" && len(values) == 2:
		c.Renames = append(c.Renames, Rename{values[0], values[1]})
		return nil
	case name == "include", name == "user", name == "rename-command":
		return errors.New("wrong number of arguments")
	}
	s, ok := c.Lookup(name)
	switch {
	case !ok:
		return ErrUnknown
	case len(values) == 0:
		return errors.New("needs a value")
	case len(values) > 1 && !s.Words:
		return errors.New("takes one value: quote any spaces, and put comments on lines of their own")
	}
	value := strings.Join(values, " ")
	if s.Repeats && c.seen[s.Name] && value != "" {
		value = s.Get() + " " + value
	}
	c.seen[s.Name] = true
	return c.Set(name, value)
}
