package mujoco

/*
#include <stdlib.h>

// Go cannot call a function pointer, so each function of internal/native/csrc/mujoco has a caller here.
static int load(void* f, char* source, int text, void** m, char* message) { return ((int (*)(char*, int, void**, char*))f)(source, text, m, message); }
static int find(void* f, void* m, int kind, char* name) { return ((int (*)(void*, int, char*))f)(m, kind, name); }
static void site_speed(void* f, void* m, void* d, int site, double* out) { ((void (*)(void*, void*, int, double*))f)(m, d, site, out); }
static int make(void* f, void* m, void** d, char* message) { return ((int (*)(void*, void**, char*))f)(m, d, message); }
static void release(void* f, void* m, void* d) { ((void (*)(void*, void*))f)(m, d); }
static double* array(void* f, void* m, void* d, char* name, int* length) { return ((double* (*)(void*, void*, char*, int*))f)(m, d, name, length); }
static int step(void* f, void* m, void* d, int frames, int forces, char* message) { return ((int (*)(void*, void*, int, int, char*))f)(m, d, frames, forces, message); }
static int state_size(void* f, void* m) { return ((int (*)(void*))f)(m); }
static void get(void* f, void* m, void* d, double* values) { ((void (*)(void*, void*, double*))f)(m, d, values); }
static int set(void* f, void* m, void* d, double* values, char* message) { return ((int (*)(void*, void*, double*, char*))f)(m, d, values, message); }
static int geoms(void* f, void* m, void* d, void* scratch, double* out, int room) { return ((int (*)(void*, void*, void*, double*, int))f)(m, d, scratch, out, room); }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/forage-rl/forage/envs/goal"
	"github.com/forage-rl/forage/internal/native"
)

// These are the shim's.
const (
	statusOK, statusUnstable = 0, 2
	messageSize              = 1024
	geomSize                 = 20
)

// errUnstable says that the simulation reached a number that is huge or not finite.
var errUnstable = goal.ErrUnstable

type shim struct {
	load, make, free, array, reset, step, stateSize, getState, setState, geoms, find, siteSpeed unsafe.Pointer
}

var loaded struct {
	sync.Mutex
	shim *shim
	// Compiling a model takes far longer than making its mjData, and stepping only reads it.
	// So Gymnasium's are kept by name, for every copy to share.
	models map[string]unsafe.Pointer
}

func openShim() (*shim, error) {
	lib, err := native.Open(native.MuJoCo)
	if err != nil {
		return nil, err
	}
	s := &shim{}
	for name, address := range map[string]*unsafe.Pointer{
		"load": &s.load, "make": &s.make, "free": &s.free, "array": &s.array, "reset": &s.reset, "step": &s.step,
		"state_size": &s.stateSize, "get_state": &s.getState, "set_state": &s.setState, "geoms": &s.geoms,
		"find": &s.find, "site_speed": &s.siteSpeed,
	} {
		if *address, err = lib.Symbol("forage_mj_" + name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// sim is a model with its mjData. The slices are MuJoCo's own arrays, and die with close.
type sim struct {
	shim        *shim
	model, data unsafe.Pointer
	ownModel    unsafe.Pointer // model again, unless it is shared
	scratch     unsafe.Pointer // another mjData, once geoms has needed it
	message     []C.char

	timestep                          float64
	ctrlRange, qpos0                  []float64
	qpos, qvel, ctrl                  []float64
	bodyPlaces, bodyTurns, bodyForces []float64 // xpos, xquat and cfrc_ext; body 0 is the world
	speeds                            []float64 // room for siteSpeed
}

// A model says what to simulate.
type model struct {
	name     string // of a file of gymnasium's or, with robotics, of gymnasium-robotics; or of the text
	robotics bool
	text     string
	userFile string // takes the place of all those
	// adjust changes the model once, before any copy uses it. The variant keeps it apart from the plain one.
	adjust  func(s *sim)
	variant string
}

func newSim(m model) (*sim, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.shim == nil {
		opened, err := openShim()
		if err != nil {
			return nil, err
		}
		loaded.shim, loaded.models = opened, map[string]unsafe.Pointer{}
	}
	s, key := &sim{shim: loaded.shim, message: make([]C.char, messageSize), speeds: make([]float64, 6)}, m.name+m.variant
	if s.model = loaded.models[key]; s.model == nil || m.userFile != "" {
		if err := s.compile(m); err != nil {
			return nil, err
		}
		s.ownModel = s.model
	}
	var data unsafe.Pointer
	if err := s.check(C.make(s.shim.make, s.model, &data, &s.message[0])); err != nil {
		s.close()
		return nil, err
	}
	s.data = data
	s.timestep, s.ctrlRange, s.qpos0 = s.array("timestep")[0], s.array("actuator_ctrlrange"), s.array("qpos0")
	s.qpos, s.qvel, s.ctrl = s.array("qpos"), s.array("qvel"), s.array("ctrl")
	s.bodyPlaces, s.bodyTurns, s.bodyForces = s.array("xpos"), s.array("xquat"), s.array("cfrc_ext")
	if s.ownModel != nil && m.adjust != nil {
		m.adjust(s)
	}
	if m.userFile == "" {
		loaded.models[key], s.ownModel = s.model, nil
	}
	return s, nil
}

// source returns the model's path, or its text.
func (m model) source() (source string, err error) {
	switch source = m.userFile; {
	case source != "":
	case m.text != "":
		return m.text, nil
	case m.robotics:
		source, err = native.Robotics.Dir()
		source = filepath.Join(source, m.name)
	default:
		source, err = native.MuJoCoModel(m.name)
	}
	if err != nil {
		return "", err
	}
	info, err := os.Stat(source)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: not a model file", source)
	}
	return source, err
}

func (s *sim) compile(m model) error {
	source, err := m.source()
	if err != nil {
		return err
	}
	cSource, name, isText := C.CString(source), source, C.int(0)
	defer C.free(unsafe.Pointer(cSource))
	if source == m.text {
		name, isText = m.name, 1
	}
	var compiled unsafe.Pointer
	if err := s.check(C.load(s.shim.load, cSource, isText, &compiled, &s.message[0])); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.model = compiled
	return nil
}

// These are values of MuJoCo's mjtObj.
const bodyKind, siteKind = 1, 6

// find returns the index of a named thing, or -1.
func (s *sim) find(kind int, name string) int {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return int(C.find(s.shim.find, s.model, C.int(kind), cName))
}

// siteSpeed returns how a site turns and moves, as of the last forward.
func (s *sim) siteSpeed(site int) (spin, speed [3]float64) {
	C.site_speed(s.shim.siteSpeed, s.model, s.data, C.int(site), (*C.double)(&s.speeds[0]))
	return [3]float64(s.speeds[:3]), [3]float64(s.speeds[3:])
}

// forward brings all that is derived from the state up to date.
func (s *sim) forward() error { return s.step(0, false) }

func (s *sim) check(status C.int) error {
	switch status {
	case statusOK:
		return nil
	case statusUnstable:
		return errUnstable
	}
	return errors.New("MuJoCo: " + strings.Join(strings.Fields(C.GoString(&s.message[0])), " "))
}

func (s *sim) array(name string) []float64 {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var length C.int
	values := C.array(s.shim.array, s.model, s.data, cName, &length)
	return unsafe.Slice((*float64)(values), length)
}

// reset starts afresh from a pose: qpos, then qvel.
func (s *sim) reset(pose []float64) error {
	if s.data == nil {
		return errClosed
	}
	return s.check(C.set(s.shim.reset, s.model, s.data, (*C.double)(&pose[0]), &s.message[0]))
}

// step simulates some frames under ctrl. It updates bodyForces only if they are wanted.
func (s *sim) step(frames int, forces bool) error {
	if s.data == nil {
		return errClosed
	}
	var wanted C.int
	if forces {
		wanted = 1
	}
	return s.check(C.step(s.shim.step, s.model, s.data, C.int(frames), wanted, &s.message[0]))
}

// state returns MuJoCo's integration state, then the bodies' places, turns and forces. Those date from
// before the last frame's end, so they cannot be computed again, and the next step reads them.
func (s *sim) state() []float64 {
	integration := make([]float64, C.state_size(s.shim.stateSize, s.model))
	C.get(s.shim.getState, s.model, s.data, (*C.double)(&integration[0]))
	return slices.Concat(integration, s.bodyPlaces, s.bodyTurns, s.bodyForces)
}

// setState takes as many values as state returns.
func (s *sim) setState(state []float64) error {
	if s.data == nil {
		return errClosed
	}
	err := s.check(C.set(s.shim.setState, s.model, s.data, (*C.double)(&state[0]), &s.message[0]))
	derived := state[len(state)-len(s.bodyPlaces)-len(s.bodyTurns)-len(s.bodyForces):]
	for _, values := range [][]float64{s.bodyPlaces, s.bodyTurns, s.bodyForces} {
		derived = derived[copy(values, derived):]
	}
	return err
}

// geoms returns geomSize values for each geom that can be seen.
func (s *sim) geoms() ([]float64, error) {
	if s.data == nil {
		return nil, errClosed
	}
	if s.scratch == nil {
		var data unsafe.Pointer
		if err := s.check(C.make(s.shim.make, s.model, &data, &s.message[0])); err != nil {
			return nil, err
		}
		s.scratch = data
	}
	count := C.geoms(s.shim.geoms, s.model, s.data, s.scratch, nil, 0)
	values := make([]float64, geomSize*count)
	C.geoms(s.shim.geoms, s.model, s.data, s.scratch, (*C.double)(unsafe.SliceData(values)), count)
	return values, nil
}

func (s *sim) close() {
	C.release(s.shim.free, nil, s.scratch)
	C.release(s.shim.free, s.ownModel, s.data)
	*s = sim{}
}
