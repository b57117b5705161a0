package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	// formatVersion covers every file in the folder, and the effects in them.
	formatVersion = 1
	// A sealed file is JSON, after a line that gives the version and its checksum.
	sealHeader = "millrace data folder, format %d, crc32c %08x"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func seal[T any](contents T) []byte {
	body, _ := json.Marshal(contents) // plain fields and valid JSON cannot fail
	body = append(body, '\n')
	return fmt.Appendf(nil, sealHeader+"\n%s", formatVersion, crc32.Checksum(body, castagnoli), body)
}

// WriteSealed durably replaces a small file. After a failure, a restart may find
// either version.
func WriteSealed[T any](fs vfs.FS, path string, contents T) error {
	next := path + ".next"
	if err := vfs.WriteFile(fs, next, seal(contents)); err != nil {
		return err
	}
	if err := fs.Rename(next, path); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}

// ReadSealed reads what WriteSealed wrote. Damage is a *vfs.DamageError.
func ReadSealed[T any](fs vfs.FS, path string, contents *T) error {
	data, err := vfs.ReadFile(fs, path)
	if err != nil {
		return err
	}
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var version, sum uint32
	if _, err := fmt.Sscanf(string(header), sealHeader, &version, &sum); err != nil {
		return vfs.Damaged(path, 0, "it does not begin as millrace's files do")
	}
	if version != formatVersion {
		return fmt.Errorf("%s has format version %d; this millrace reads version %d", path, version, formatVersion)
	}
	if sum != crc32.Checksum(body, castagnoli) {
		err = errors.New("the checksum does not match")
	} else {
		err = json.Unmarshal(body, contents)
	}
	if err != nil {
		return vfs.Damaged(path, int64(len(header)+1), "%v", err)
	}
	return nil
}
