package envs

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// ShareNextStep makes the vector wake its workers, however quick its steps are.
func ShareNextStep(v *Vector) { v.pool.share = true }

func TestSlowWorkIsShared(t *testing.T) {
	job := func() { time.Sleep(worthSharing) }
	p := newPool(3, 3, func(int) { job() })
	defer p.close()
	p.run()
	assert.True(t, p.share)

	// No item ends until all three have begun, so the round needs all three workers.
	var begun sync.WaitGroup
	begun.Add(3)
	job = func() {
		begun.Done()
		begun.Wait()
	}
	p.run()
}
