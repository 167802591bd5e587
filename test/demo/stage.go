package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/cli"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/system"
)

const (
	namespace = "default"
	patience  = 2 * time.Minute
)

// stage is a cluster with a narrator.
type stage struct {
	*cluster.Cluster
	client client.Client
}

// step is one beat of an incident.
type step func(context.Context) error

func newStage(c *cluster.Cluster) (*stage, error) {
	k8s, err := c.Client()
	return &stage{c, k8s}, err
}

func play(ctx context.Context, title string, steps ...step) error {
	fmt.Printf("\n== %s\n", title)
	return inTurn(ctx, steps)
}

func inTurn(ctx context.Context, steps []step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// during prints a dot every two seconds while something takes its time.
func (s *stage) during(ctx context.Context, what string, do step) error {
	fmt.Print(what, " ")
	started, done, dots := time.Now(), make(chan error, 1), time.NewTicker(2*time.Second)
	defer dots.Stop()
	go func() { done <- do(ctx) }()
	for {
		select {
		case <-dots.C:
			fmt.Print(".")
		case err := <-done:
			if err != nil {
				fmt.Println()
				return fmt.Errorf("%s: %w", what, err)
			}
			fmt.Printf(" %s\n", time.Since(started).Round(100*time.Millisecond))
			return nil
		}
	}
}

// tell narrates steps under one line.
func (s *stage) tell(what string, steps ...step) step {
	return func(ctx context.Context) error {
		return s.during(ctx, what, func(ctx context.Context) error { return inTurn(ctx, steps) })
	}
}

// until polls a check, which returns why it does not hold yet.
func until(check step) step {
	return func(ctx context.Context) error { return system.Poll(ctx, patience, check) }
}

// untilStatus waits for a guard's status.
func (s *stage) untilStatus(guard *v1alpha1.LeaseGuard, holds func(*v1alpha1.LeaseGuardStatus) bool) step {
	return until(func(ctx context.Context) error {
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(guard), guard); err != nil || holds(&guard.Status) {
			return err
		}
		return fmt.Errorf("the guard's conditions are %+v", guard.Status.Conditions)
	})
}

// show prints a kubectl command and what it really answers.
func (s *stage) show(args ...string) step {
	return func(ctx context.Context) error {
		out, err := s.Kubectl(ctx, args...)
		printCommand(args)
		fmt.Printf("%s\n\n", strings.TrimSpace(out))
		return err
	}
}

// plugin is show for the kubectl plugin, which must exit with this code.
func (s *stage) plugin(want int, args ...string) step {
	return func(ctx context.Context) error {
		printCommand(append([]string{"leaseguard"}, args...))
		commandLine := append([]string{"kubectl-leaseguard", "--kubeconfig", s.Kubeconfig(), "--namespace", namespace}, args...)
		code := cli.Run(ctx, commandLine, genericiooptions.IOStreams{Out: os.Stdout, ErrOut: os.Stdout})
		if fmt.Println(); code != want {
			return fmt.Errorf("kubectl leaseguard %s exited with %d, not %d", args[0], code, want)
		}
		return nil
	}
}

func printCommand(args []string) {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.ContainsAny(word, ` "`) {
			words[i] = "'" + word + "'"
		}
	}
	fmt.Printf("\n$ kubectl %s\n", strings.Join(words, " "))
}

// quote prints something that the guard says.
func quote(text func() string) step {
	return func(context.Context) error {
		fmt.Printf("  The guard says: %s\n", text())
		return nil
	}
}
