package script

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// scriptPrefix and a digest name the source of a loaded script in the metadata.
const scriptPrefix = "script:"

const (
	digestLength = 2 * sha1.Size
	errNoScript  = resp.Error("NOSCRIPT No matching script. Please use EVAL.")
)

func digestOf(text []byte) string {
	sum := sha1.Sum(text)
	return hex.EncodeToString(sum[:])
}

func (s *Scripts) compileScript(tx *keyspace.Tx, text []byte) (*script, error) {
	source := string(text)
	flags, body, err := parseScript(source)
	if err != nil {
		return nil, err
	}
	if s.evals == nil {
		s.evals = newEvalMachine(tx, &s.run)
	}
	compiled := &script{program: program{name: digestOf(text), flags: flags, machine: s.evals}, source: source}
	return compiled, s.run.compile(tx, &compiled.program, body)
}

// cached compiles a script into the cache.
func (s *Scripts) cached(tx *keyspace.Tx, source []byte) (*program, error) {
	compiled, err := s.compileScript(tx, source)
	if err != nil {
		return nil, err
	}
	if _, loaded := loadedSource(tx, compiled.name); loaded {
		s.cache.add(compiled, s.cache.loaded)
	} else {
		s.cache.add(compiled, s.cache.evaluated)
	}
	return &compiled.program, nil
}

func (s *Scripts) findSource(tx *keyspace.Tx, args [][]byte) (*program, int, error) {
	keys, err := keyCount(args, command.ErrNotInteger)
	if err != nil {
		return nil, 0, err
	}
	if found := s.cache.bySource[string(args[1])]; found != nil {
		return found.use(), keys, nil
	}
	p, err := s.cached(tx, args[1])
	return p, keys, err
}

func (s *Scripts) findDigest(tx *keyspace.Tx, args [][]byte) (*program, int, error) {
	if len(args[1]) != digestLength {
		return nil, 0, errNoScript
	}
	keys, err := keyCount(args, command.ErrNotInteger)
	if err != nil {
		return nil, 0, err
	}
	if found := s.cache.byDigest[string(args[1])]; found != nil {
		return found.use(), keys, nil
	}
	digest := string(bytes.ToLower(args[1]))
	if found := s.cache.byDigest[digest]; found != nil {
		return found.use(), keys, nil
	}
	source, ok := loadedSource(tx, digest)
	if !ok {
		return nil, 0, errNoScript
	}
	p, err := s.cached(tx, source)
	return p, keys, err
}

// storedMark precedes a stored source, since an empty script is a script too.
const storedMark = "="

func loadedSource(tx *keyspace.Tx, digest string) ([]byte, bool) {
	return bytes.CutPrefix(tx.Meta(scriptPrefix+digest), []byte(storedMark))
}

// scriptLoad leaves the cache to the first call, so that a load that is rolled
// back leaves nothing.
func (s *Scripts) scriptLoad(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	source, digest := args[2], digestOf(args[2])
	if _, loaded := loadedSource(tx, digest); !loaded && s.engine.MayChange() != nil {
		// A follower only caches it, for the EVALSHA_RO that follows.
		if s.cache.byDigest[digest] == nil {
			if _, err := s.cached(tx, source); err != nil {
				return err
			}
		}
	} else if !loaded {
		if evaluated := s.cache.byDigest[digest]; evaluated != nil {
			s.cache.remove(evaluated)
		} else if _, err := s.compileScript(tx, source); err != nil {
			return err
		}
		tx.SetMeta(scriptPrefix+digest, append([]byte(storedMark), source...))
	}
	w.BulkString(digest)
	return nil
}

func (s *Scripts) scriptExists(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Array(len(args) - 2)
	for _, arg := range args[2:] {
		digest := string(bytes.ToLower(arg))
		_, loaded := loadedSource(tx, digest)
		w.Flag(loaded || s.cache.byDigest[digest] != nil)
	}
	return nil
}

// isFlushMode reports whether args are none, or one of SYNC and ASYNC.
func isFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (command.Is(args[0], "sync") || command.Is(args[0], "async"))
}

func (s *Scripts) scriptFlush(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if !isFlushMode(args[2:]) {
		return resp.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	if err := s.engine.MayChange(); err != nil {
		return err
	}
	for _, name := range tx.MetaNames(scriptPrefix) {
		tx.DeleteMeta(name)
	}
	s.cache = newCache()
	w.OK()
	return nil
}

// Forget empties the cache, which on a follower has missed any SCRIPT FLUSH.
func (s *Scripts) Forget() { s.cache = newCache() }

func scriptDebug(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch {
	case command.Is(args[2], "yes") || command.Is(args[2], "sync"):
		return resp.Error("ERR millrace has no Lua debugger")
	case !command.Is(args[2], "no"):
		return resp.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
	w.OK()
	return nil
}
