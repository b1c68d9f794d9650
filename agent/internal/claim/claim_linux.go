package claim

import "golang.org/x/sys/unix"

// These locks belong to the open file, not to the process, so they also keep two runs of one
// program apart, and a reader in the owner's process does not drop them by closing the file.
const setLock, getLock = unix.F_OFD_SETLK, unix.F_OFD_GETLK
