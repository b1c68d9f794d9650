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
	"sync"
	"time"

	"github.com/forage-rl/forage/policy"
)

func main() {
	address := flag.String("listen", "localhost:8080", "where to listen")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: serve [-listen ADDRESS] POLICY")
	}
	p, err := policy.Load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	handler, err := newHandler(p)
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

func newHandler(p *policy.Policy) (http.Handler, error) {
	if p.Recurrent() {
		return nil, errors.New("a policy with memory needs an actor for each client, and this server keeps no sessions")
	}
	first, err := p.NewActor()
	if err != nil {
		return nil, err
	}
	// An actor serves one request at a time. Its clones share the weights.
	actors := sync.Pool{New: func() any { return first.Clone() }}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /act", func(w http.ResponseWriter, r *http.Request) {
		actor := actors.Get().(*policy.Actor)
		defer actors.Put(actor)
		action, err := act(p, actor, http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(action); err != nil {
			log.Print(err)
		}
	})
	return mux, nil
}

func act(p *policy.Policy, actor *policy.Actor, body io.Reader) ([]float32, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	observation, err := p.Observation.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	return actor.Act(observation)
}
