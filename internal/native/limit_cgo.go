//go:build cgo

package native

/*
#include <malloc.h>
#include <sys/resource.h>

// glibc reserves 64 MB of addresses for each thread that allocates. Under a tight limit, Go would then
// fail to start a thread, and abort before the program could say why. This runs before Go does.
__attribute__((constructor)) static void spare_addresses(void) {
#ifdef __GLIBC__
	const rlim_t gigabyte = 1 << 30, ample = 64;
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / gigabyte < ample) mallopt(M_ARENA_MAX, 1 + limit.rlim_cur / gigabyte / 2);
#endif
}
*/
import "C"
