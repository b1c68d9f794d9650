package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/internal/mpi"
)

// inJob calls train with the other processes of an MPI job, if this is one, and ends the job after it.
func inJob(cmd *cobra.Command, train func(peers agent.Peers) error) error {
	world, err := mpi.Join()
	switch {
	case err != nil:
		return err
	case world == nil:
		return train(nil)
	case world.Rank() > 0:
		cmd.SetOut(io.Discard)
	}
	err = train(world)
	if err == nil || errors.Is(err, agent.ErrInterrupted) {
		world.Leave()
		if world.Rank() > 0 {
			return nil
		}
		return err
	}
	// Most mistakes are every process's, and the first to tell ends the others.
	if world.Rank() > 0 {
		time.Sleep(3 * time.Second)
		err = fmt.Errorf("rank %d: %w", world.Rank(), err)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "forage:", err)
	answerOf(cmd.Context()).printFailure(err, 1)
	world.Abort(1)
	return err
}
