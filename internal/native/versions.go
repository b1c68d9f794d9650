package native

import "fmt"

// The releases 2.N of PyTorch that the shim is built for. `make torch-range` checks both ends.
const (
	oldestTorch = 6
	newestTorch = 16
	// firstTorchInCXX20 has headers that need C++20. Earlier ones get by with older compilers.
	firstTorchInCXX20 = 14
)

var supportedTorch = fmt.Sprintf("Forage supports PyTorch 2.%d to 2.%d", oldestTorch, newestTorch)

func majorMinor(version string) (major, minor int) {
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What is not a number stays zero.
	return major, minor
}

// checkTorchVersion lets through a release 2.N that is newer than this code, which may well work.
func checkTorchVersion(version, dir string) error {
	if major, minor := majorMinor(version); major != 2 || minor < oldestTorch {
		return fmt.Errorf("%s has PyTorch %s, but %s; install one of those, or download one with --route auto", dir, version, supportedTorch)
	}
	return nil
}

func newerThanSupported(version string) bool {
	_, minor := majorMinor(version)
	return minor > newestTorch
}

func cxxStandard(torchVersion string) string {
	if _, minor := majorMinor(torchVersion); minor >= firstTorchInCXX20 {
		return "-std=c++20"
	}
	return "-std=c++17"
}
