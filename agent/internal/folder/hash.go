package folder

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A key with the tag path names files. A run records each by its absolute path and, unless the key is
// free, by its hash. An item that is no file, such as the name of a built-in layout, stays as it is.

// IsFile reports whether an item names a file, or a folder with files that the key's pattern takes.
func IsFile(item, pattern string) bool {
	return keypath.Exists(item, pattern) || pattern == policy.FileName && keypath.Exists(keypath.WithoutSeat(item), pattern)
}

// Absolute returns an item as the record has it.
func Absolute(item, pattern string) string {
	if path, err := filepath.Abs(item); err == nil && IsFile(item, pattern) {
		return path
	}
	return item
}

// HashFiles returns "" for what cannot be read, which whoever needs the file then explains.
func HashFiles(path, pattern string) string {
	if pattern == policy.FileName {
		p, err := policy.Load(path)
		if err != nil {
			return ""
		}
		return HashPolicy(p)
	}
	return keypath.Hash(path, pattern)
}

// HashPolicy covers a policy's numbers and not its file, which another version may write differently.
func HashPolicy(p *policy.Policy) string {
	var numbers []tensorfile.Tensor
	for seat := range p.Seats() {
		numbers = append(numbers, p.Seat(seat).StateDict()...)
	}
	return HashWeights(numbers)
}

// HashWeights covers the values of some tensors.
func HashWeights(weights []tensorfile.Tensor) string {
	hash := sha256.New()
	for _, t := range weights {
		hash.Write(t.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
