// MuJoCo for envs/mujoco. A whole step is one call, and Go reads the arrays in place.
//
// Left alone, MuJoCo prints a warning, appends it to MUJOCO_LOG.TXT in the working folder, and
// exits on an error. Here an error jumps back to the call that met it, and warnings are read from
// the counters in mjData.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <mujoco/mujoco.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

// Functions that can fail take room for a message, and return one of these. sim.go repeats them.
enum { OK, FAILED, UNSTABLE };
enum { MESSAGE_SIZE = 1024 };

static __thread struct {
  jmp_buf place;
  char* message;  // null outside a guarded call
} guard;

static void on_error(const char* text) {
  // Threads of the model compiler have no guard; they install handlers of their own.
  if (!guard.message) return;
  snprintf(guard.message, MESSAGE_SIZE, "%s", text);
  guard.message = NULL;
  longjmp(guard.place, 1);
}

static void on_warning(const char* text) { (void)text; }

__attribute__((constructor)) static void install_handlers(void) {
  mju_user_error = on_error;
  mju_user_warning = on_warning;
}

// A function that starts with GUARD returns through unguard.
#define GUARD(room)                       \
  if (setjmp(guard.place)) return FAILED; \
  guard.message = (room)

static int unguard(int status) {
  guard.message = NULL;
  return status;
}

// The readers of mesh files are plugins, which a wheel keeps beside the library and conda under bin.
static void load_plugins(void) {
  static int done;
  Dl_info library;
  char path[4096], folder[4200];
  if (done++ || !dladdr((void*)mj_step, &library)) return;
  snprintf(path, sizeof path, "%s", library.dli_fname);
  const char* beside = dirname(path);
  const char* places[] = {"plugin", "../bin/mujoco_plugin"};
  for (int i = 0; i < 2; i++) {
    snprintf(folder, sizeof folder, "%s/%s", beside, places[i]);
    mj_loadAllPluginLibraries(folder, NULL);
  }
}

static mjModel* compile(const char* text, char* message) {
  mjSpec* spec = mj_parseXMLString(text, NULL, message, MESSAGE_SIZE);
  mjModel* model = spec ? mj_compile(spec, NULL) : NULL;
  if (spec && !model) snprintf(message, MESSAGE_SIZE, "%s", mjs_getError(spec));
  if (spec) mj_deleteSpec(spec);
  return model;
}

// The source is a path, or else a model's own text. Go makes one such call at a time.
int forage_mj_load(const char* source, int is_text, mjModel** model, char* message) {
  GUARD(message);
  load_plugins();
  *model = is_text ? compile(source, message) : mj_loadXML(source, NULL, message, MESSAGE_SIZE);
  if (!*model) return unguard(FAILED);
#if mjVERSION_HEADER >= 3006000
  // The solver looks for islands of bodies to solve apart. One body tree is one island, so the
  // search costs about a tenth of a step and changes no bit. Sleeping depends on it, though.
  if ((*model)->ntree == 1 && !((*model)->opt.enableflags & mjENBL_SLEEP)) {
    (*model)->opt.disableflags |= mjDSBL_ISLAND;
  }
#endif
  return unguard(OK);
}

int forage_mj_make(const mjModel* m, mjData** data, char* message) {
  GUARD(message);
  *data = mj_makeData(m);
  return unguard(OK);
}

// Either may be null.
void forage_mj_free(mjModel* m, mjData* d) {
  mj_deleteData(d);
  mj_deleteModel(m);
}

// Finds an array by its name in MuJoCo, so that Go depends on no struct's layout.
const mjtNum* forage_mj_array(const mjModel* m, const mjData* d, const char* name, int* length) {
  const struct {
    const char* name;
    const mjtNum* values;
    int length;
  } arrays[] = {
      {"timestep", &m->opt.timestep, 1},
      {"actuator_ctrlrange", m->actuator_ctrlrange, 2 * m->nu},
      {"actuator_gear", m->actuator_gear, 6 * m->nu},
      {"eq_data", m->eq_data, mjNEQDATA * m->neq},
      {"qpos0", m->qpos0, m->nq},
      {"qpos", d->qpos, m->nq},
      {"qvel", d->qvel, m->nv},
      {"ctrl", d->ctrl, m->nu},
      {"xfrc_applied", d->xfrc_applied, 6 * m->nbody},
      {"xpos", d->xpos, 3 * m->nbody},
      {"xquat", d->xquat, 4 * m->nbody},
      {"mocap_pos", d->mocap_pos, 3 * m->nmocap},
      {"mocap_quat", d->mocap_quat, 4 * m->nmocap},
      {"site_xpos", d->site_xpos, 3 * m->nsite},
      {"site_xmat", d->site_xmat, 9 * m->nsite},
      {"cfrc_ext", d->cfrc_ext, 6 * m->nbody},
  };
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
    if (strcmp(name, arrays[i].name) == 0) {
      *length = arrays[i].length;
      return arrays[i].values;
    }
  }
  return NULL;
}

int forage_mj_find(const mjModel* m, int kind, const char* name) { return mj_name2id(m, kind, name); }

// Writes a site's angular and then its linear velocity, in the world's frame.
void forage_mj_site_speed(const mjModel* m, const mjData* d, int site, mjtNum* out) { mj_objectVelocity(m, d, mjOBJ_SITE, site, out, 0); }

static int any_bad(const mjtNum* values, int length) {
  for (int i = 0; i < length; i++) {
    if (mju_isBad(values[i])) return 1;
  }
  return 0;
}

// Says how the simulation has fared since it was reset.
static int verdict(const mjModel* m, const mjData* d, char* message) {
  // MuJoCo drops the contacts that it has no room for, and would go on with the wrong physics.
  for (int kind = mjWARN_CONTACTFULL; kind <= mjWARN_CNSTRFULL; kind++) {
    if (d->warning[kind].number) {
      snprintf(message, MESSAGE_SIZE, "%s", mju_warningText(kind, d->warning[kind].lastinfo));
      return FAILED;
    }
  }
  // On a bad number it goes back to the model's first pose, and only these counters tell.
  for (int kind = mjWARN_BADQPOS; kind <= mjWARN_BADCTRL; kind++) {
    if (d->warning[kind].number) return UNSTABLE;
  }
  // It checks before a frame, so it has not seen what the last one left.
  return any_bad(d->qpos, m->nq) || any_bad(d->qvel, m->nv) ? UNSTABLE : OK;
}

// Starts afresh from a pose: qpos, then qvel.
int forage_mj_reset(const mjModel* m, mjData* d, const mjtNum* pose, char* message) {
  GUARD(message);
  mj_resetData(m, d);
  mj_setState(m, d, pose, mjSTATE_QPOS | mjSTATE_QVEL);
  mj_forward(m, d);
  return unguard(verdict(m, d, message));
}

// Simulates some frames under the controls in d. cfrc_ext is computed only if it is wanted.
// With no frames, it only brings all that is derived from the state up to date.
int forage_mj_step(const mjModel* m, mjData* d, int frames, int forces, char* message) {
  GUARD(message);
  for (int i = 0; i < frames; i++) mj_step(m, d);
  if (!frames) mj_forward(m, d);
  if (forces) mj_rnePostConstraint(m, d);
  return unguard(verdict(m, d, message));
}

int forage_mj_state_size(const mjModel* m) { return mj_stateSize(m, mjSTATE_INTEGRATION); }

void forage_mj_get_state(const mjModel* m, const mjData* d, mjtNum* state) {
  mj_getState(m, d, state, mjSTATE_INTEGRATION);
}

// The reset clears the warnings, and the stack that an error may have left in use.
int forage_mj_set_state(const mjModel* m, mjData* d, const mjtNum* state, char* message) {
  GUARD(message);
  mj_resetData(m, d);
  mj_setState(m, d, state, mjSTATE_INTEGRATION);
  return unguard(OK);
}

// Describes up to room visible geoms as they stand in d, and returns how many there are. The poses
// are worked out in scratch, because those in d lag a frame and the next step reads them.
// render.go repeats the layout.
int forage_mj_geoms(const mjModel* m, const mjData* d, mjData* scratch, mjtNum* out, int room) {
  mju_copy(scratch->qpos, d->qpos, m->nq);
  mju_copy(scratch->mocap_pos, d->mocap_pos, 3 * m->nmocap);
  mju_copy(scratch->mocap_quat, d->mocap_quat, 4 * m->nmocap);
  mj_kinematics(m, scratch);
  int count = 0;
  for (int g = 0; g < m->ngeom; g++) {
    const float* rgba = m->geom_rgba + 4 * g;
    const int unpainted = rgba[0] == 0.5f && rgba[1] == 0.5f && rgba[2] == 0.5f && rgba[3] == 1;
    if (unpainted && m->geom_matid[g] >= 0) rgba = m->mat_rgba + 4 * m->geom_matid[g];
    // MuJoCo's viewer too shows the first three groups.
    if (rgba[3] == 0 || m->body_mocapid[m->geom_bodyid[g]] >= 0 || m->geom_group[g] > 2 || count++ >= room) continue;
    out[0] = m->geom_type[g];
    out[1] = m->body_rootid[m->geom_bodyid[g]] == 1;
    mju_copy3(out + 2, m->geom_aabb + 6 * g + 3);
    mju_copy3(out + 5, scratch->geom_xpos + 3 * g);
    mju_copy(out + 8, scratch->geom_xmat + 9 * g, 9);
    mju_f2n(out + 17, rgba, 3);
    out += 20;
  }
  return count;
}
