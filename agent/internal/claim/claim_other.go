//go:build !linux

package claim

// No such commands exist, so locking fails and claims rest on their beat.
const setLock, getLock = -1, -1
