// A stand-in shim that checks, as it is loaded, that the headers and the library are of one version.
#include <mujoco/mujoco.h>

int agrees;

__attribute__((constructor)) static void check(void) { agrees = mj_version() == mjVERSION_HEADER; }
