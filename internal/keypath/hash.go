package keypath

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Hash covers the [Files] of a path. It is "" for what cannot be read, which whoever needs the file then explains.
func Hash(path, pattern string) string {
	names, err := Files(path, pattern)
	if err != nil {
		return ""
	}
	hash := sha256.New()
	for _, name := range names {
		file, err := os.Open(name)
		if err == nil {
			_, err = io.Copy(hash, file)
			_ = file.Close()
		}
		if err != nil {
			return ""
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Matches reports whether a path has a recorded hash. Release 0.1.0 recorded that of a model's own file alone.
func Matches(path, pattern, recorded string) bool {
	return recorded != "" && (Hash(path, pattern) == recorded || pattern == Model && Hash(path, "") == recorded)
}
