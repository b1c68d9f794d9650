package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

const slurmConf = `ClusterName=forage
SlurmctldHost=HOST(127.0.0.1)
SlurmctldPort=%d
SlurmdPort=%d
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=USER
SlurmdUser=USER
AuthType=auth/munge
AuthInfo=socket=DIR/munge.socket,cred_expire=5
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=2
NodeName=node NodeHostname=HOST NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=node Default=YES
`

// startSlurm runs a private cluster of one node on loopback until the test ends, and points
// SLURM_CONF at it. Its arrays hold two jobs at most.
func startSlurm(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	for _, program := range []string{"munged", "slurmctld", "slurmd", "sbatch"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "%s is not installed; .ci/packages.txt lists Slurm's packages", program)
		}
	}
	// Slurm's daemons listen on the address of the host's name.
	host, err := os.Hostname()
	require.NoError(t, err)
	addresses, err := net.DefaultResolver.LookupIP(t.Context(), "ip4", host)
	if err != nil || slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.Equal(net.IPv4(127, 0, 0, 1)) }) {
		testenv.Missing(t, "the host's name %s must stand for 127.0.0.1 in /etc/hosts, to keep Slurm on loopback", host)
	}
	me, err := user.Current()
	require.NoError(t, err)

	// A socket's path must be short, and munged wants every folder on it open to all.
	dir, err := os.MkdirTemp("", "slurm")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	in := func(name string) string { return filepath.Join(dir, name) }
	var ports []any
	var listeners []net.Listener
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		ports, listeners = append(ports, listener.Addr().(*net.TCPAddr).Port), append(listeners, listener)
	}
	for _, listener := range listeners {
		require.NoError(t, listener.Close())
	}
	short, _, _ := strings.Cut(host, ".")
	conf := strings.NewReplacer("HOST", short, "USER", me.Username, "DIR", dir).Replace(fmt.Sprintf(slurmConf, ports...))
	require.NoError(t, os.WriteFile(in("slurm.conf"), []byte(conf), 0o644))
	require.NoError(t, os.WriteFile(in("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	require.NoError(t, os.Mkdir(in("state"), 0o755))
	require.NoError(t, os.Mkdir(in("spool"), 0o755))
	t.Setenv("SLURM_CONF", in("slurm.conf"))

	startSlurmDaemon(t, dir, "munged", "--foreground", "--socket="+in("munge.socket"), "--key-file="+in("munge.key"),
		"--pid-file="+in("munge.pid"), "--seed-file="+in("munge.seed"))
	require.Eventually(t, func() bool { _, err := os.Stat(in("munge.socket")); return err == nil }, time.Minute, 20*time.Millisecond)
	startSlurmDaemon(t, dir, "slurmctld", "-D")
	startSlurmDaemon(t, dir, "slurmd", "-D", "-N", "node")
	require.Eventually(t, func() bool { return askSlurm("sinfo", "--noheader", "--format=%T") == "idle" }, time.Minute, 100*time.Millisecond)
	t.Cleanup(func() {
		askSlurm("scancel", "--partition=main")
		assert.Eventually(t, func() bool { return askSlurm("squeue", "--noheader") == "" }, time.Minute, 100*time.Millisecond)
	})
}

func startSlurmDaemon(t *testing.T, dir, name string, args ...string) {
	log, err := os.Create(filepath.Join(dir, name+".log"))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, log, log, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // It reports the cancellation.
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s:\n%s", name, text)
		}
	})
}

// askSlurm returns what a command prints, errors included.
func askSlurm(name string, args ...string) string {
	out, _ := exec.Command(name, args...).CombinedOutput()
	return strings.TrimSpace(string(out))
}
