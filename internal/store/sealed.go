package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	// formatVersion covers every file in the folder, and the effects in them.
	formatVersion = 1
	// A sealed file is JSON, after a line that gives the version and its checksum.
	sealHeader = "millrace data folder, format %d, crc32c %08x"
	nextSuffix = ".next"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// WriteSealed durably replaces a small file. After a failure, a restart may find
// either version.
func WriteSealed[T any](fs vfs.FS, path string, contents T) error {
	if err := stage(fs, path+nextSuffix, contents); err != nil {
		return err
	}
	return vfs.Install(fs, path+nextSuffix, path)
}

// stage writes a sealed file under a name that nothing reads.
func stage[T any](fs vfs.FS, path string, contents T) error {
	body, _ := json.Marshal(contents) // plain fields and valid JSON cannot fail
	body = append(body, '\n')
	return vfs.WriteFile(fs, path, fmt.Appendf(nil, sealHeader+"\n%s", formatVersion, crc32.Checksum(body, castagnoli), body))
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
