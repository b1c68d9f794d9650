package agent

import (
	"context"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/await"
)

// ownEnv makes an environment for the run's own use. If it hangs, the context of any call of Train can interrupt it.
func (a *Agent) ownEnv() (envs.Env, error) {
	env, err := await.Call(a.context(), a.NewEnv)
	if waits, is := envs.As[envs.Interruptible](env); is && err == nil {
		waits.InterruptWhen(func() error { return context.Cause(a.context()) })
	}
	return env, err
}

// context returns what the present call of Train was given, if there is one.
func (a *Agent) context() context.Context {
	if !a.training {
		return context.Background()
	}
	return a.accord.Asked
}
