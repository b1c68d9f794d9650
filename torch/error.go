package torch

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// Error is a failed operation. It is the value of the panic, and what [Run] and [Session.Do] return.
type Error struct {
	Op    string // the operator or method, with its tensors' shapes where they are known
	Cause string
	// Where is the file and line of the call, such as "crr.go:41". Run and Do fill it in. It is the innermost call
	// in the user's code or, if that has none, the innermost few in Forage's own.
	Where string
}

func (e *Error) Error() string { return "torch: " + e.Op + ": " + e.Cause + at(e.Where) }

func at(site string) string {
	if site == "" {
		return ""
	}
	return " (at " + site + ")"
}

func fail(op, format string, args ...any) { panic(&Error{Op: op, Cause: fmt.Sprintf(format, args...)}) }

// refused fails with libtorch's complaint. What follows its first line is advice for Python and C++ programmers.
func refused(op, complaint string) {
	cause, _, _ := strings.Cut(complaint, "\n")
	fail(op, "%s", cause)
}

// locate must be called by the function that recovers, while the stack of the panic is still there.
func (e *Error) locate() {
	if e.Where == "" {
		e.Where = callSite()
	}
}

var (
	thisPackage = reflect.TypeFor[Error]().PkgPath()
	thisModule  = path.Dir(thisPackage) + "/"
)

// callSite returns the place that [Error].Where describes, for the calling goroutine.
func callSite() string {
	site, _ := findCaller()
	return site
}

// findCaller is [callSite], and also reports whether the place is in the user's code.
func findCaller() (site string, users bool) {
	const searched, shown = 64, 3
	var counters [searched]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	var ours []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		site := fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		switch {
		case isUsers(frame):
			return site, true
		case strings.HasPrefix(frame.Function, thisModule) && !strings.HasPrefix(frame.Function, thisPackage) && len(ours) < shown:
			ours = append(ours, site)
		}
	}
	return strings.Join(ours, ", from "), false
}

var mainModule = sync.OnceValue(func() string {
	if info, known := debug.ReadBuildInfo(); known && info.Main.Path != "" {
		return info.Main.Path
	}
	return "main"
})

// isUsers reports whether a frame is a test's, or neither Forage's nor the standard library's.
func isUsers(frame runtime.Frame) bool {
	if strings.HasPrefix(frame.Function, thisModule) {
		return strings.HasSuffix(frame.File, "_test.go")
	}
	host, _, nested := strings.Cut(frame.Function, "/")
	published := nested && strings.Contains(host, ".")
	return published || strings.HasPrefix(frame.Function, "main.") || strings.HasPrefix(frame.Function, mainModule())
}
