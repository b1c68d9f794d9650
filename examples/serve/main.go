// Serve answers HTTP requests with a policy's actions. It needs neither cgo nor libtorch:
//
//	CGO_ENABLED=0 go run ./examples/serve runs/pendulum
//	curl -d '[0.1, 0.9, -0.3]' localhost:8080/act
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/forage-rl/forage/policy"
)

func main() {
	address := flag.String("listen", "localhost:8080", "where to listen")
	fallback := flag.String("fallback", "", "what answers an unfamiliar or incomplete observation: clone, or fixed values such as 0,1.5")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: serve [-listen ADDRESS] [-fallback WHAT] POLICY")
	}
	p, err := policy.Load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	handler, err := newHandler(p, *fallback)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("POST observations of %d values to http://%s/act", p.Observation.Size, listener.Addr())
	server := http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

func newHandler(p *policy.Policy, fallback string) (http.Handler, error) {
	options, err := policy.ParseGuardOptions(fallback, "")
	if err != nil {
		return nil, err
	}
	if p.Recurrent() || options.Fallback == policy.LastFallback {
		return nil, errors.New("a policy or a fallback with memory needs an actor for each client, and this server keeps no sessions")
	}
	first, err := p.NewGuard(options)
	if err != nil {
		return nil, err
	}
	// A guard serves one request at a time. Its clones share the weights.
	guards := sync.Pool{New: func() any { return first.Clone() }}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /act", func(w http.ResponseWriter, r *http.Request) {
		guard := guards.Get().(*policy.Guard)
		defer guards.Put(guard)
		guard.Reset() // The last request may have been another client's.
		decision, err := act(p, guard, fallback != "", http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if p.Summary != nil {
			w.Header().Set("Forage-Familiar", strconv.FormatBool(decision.Familiar))
		}
		if err := json.NewEncoder(w).Encode(decision.Action); err != nil {
			log.Print(err)
		}
	})
	return mux, nil
}

func act(p *policy.Policy, guard *policy.Guard, hasFallback bool, body io.Reader) (policy.Decision, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return policy.Decision{}, err
	}
	observation, mask, err := p.Observation.ParseDamaged(text)
	if err != nil && (!hasFallback || observation == nil) {
		return policy.Decision{}, err
	}
	return guard.SampleMasked(observation, mask, nil)
}
