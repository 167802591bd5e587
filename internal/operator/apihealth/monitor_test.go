package apihealth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"leaseguard.io/leaseguard/test/kube"
)

func call(m *Monitor, takes time.Duration, status int) {
	response, err := m.Wrap(kube.RoundTripper(func(*http.Request) (*http.Response, error) {
		time.Sleep(takes)
		if status == 0 {
			return nil, errors.New("no answer")
		}
		return &http.Response{StatusCode: status, Body: http.NoBody}, nil
	})).RoundTrip(nil)
	if err == nil {
		_ = response.Body.Close()
	}
}

func TestAStallRunsFromTheFirstBadCallToTheNextAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		takes  time.Duration
		status int
		want   time.Duration
	}{
		"no answer":     {4 * time.Second, 0, 4 * time.Second},
		"a slow answer": {9 * time.Second, http.StatusOK, 9 * time.Second},
		"throttled":     {time.Second, http.StatusTooManyRequests, time.Second},
		"server error":  {time.Second, http.StatusServiceUnavailable, time.Second},
		"a refusal":     {time.Second, http.StatusForbidden, 0},
		"a conflict":    {time.Second, http.StatusConflict, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := NewMonitor(time.Now)
				call(m, 0, http.StatusOK)
				began := time.Now()
				call(m, test.takes, test.status)
				call(m, 0, http.StatusOK)
				report, stalled := m.Report(), time.Duration(0)
				for _, stall := range report.Stalls {
					stalled += stall.Length()
				}
				if stalled != test.want || report.Stalled != test.want || !report.HealthySince.Equal(began.Add(test.want)) {
					t.Errorf("got %+v, want a stall of %s", report, test.want)
				}
			})
		})
	}
}

func TestACallThatHangsIsAStallBeforeItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMonitor(time.Now)
		call(m, 0, http.StatusOK)
		go call(m, time.Minute, http.StatusOK)
		time.Sleep(10 * time.Second)
		if report := m.Report(); !report.HealthySince.IsZero() || len(report.Stalls) != 1 || report.Stalls[0].Length() != 10*time.Second || report.Stalled != 10*time.Second {
			t.Errorf("got %+v", report)
		}
		time.Sleep(time.Minute)
	})
}

func hear(m *Monitor, url string) {
	response, _ := m.Listen(kube.RoundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("news"))}, nil
	})).RoundTrip(httptest.NewRequestWithContext(context.Background(), http.MethodGet, url, nil))
	_, _ = io.ReadAll(response.Body)
	_ = response.Body.Close()
}

func TestNewsOfALeaseDatesAStallThatBeginsAndEndsBetweenHeartbeats(t *testing.T) {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/ns/leases"
	for url, want := range map[string][2]time.Duration{
		leases + "?watch=true": {3500 * time.Millisecond, 9 * time.Second},
		leases + "/lock":       {3500 * time.Millisecond, 9 * time.Second},
		leases:                 {time.Second, 12 * time.Second},
		"/api/v1/pods":         {time.Second, 12 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, began := NewMonitor(time.Now), time.Now()
			call(m, 0, http.StatusOK)
			time.Sleep(3 * time.Second)
			hear(m, url)
			time.Sleep(time.Second)
			call(m, 4*time.Second, 0)
			time.Sleep(time.Second)
			hear(m, url)
			if !m.Report().HealthySince.IsZero() {
				t.Errorf("%s: news alone ended the stall", url)
			}
			time.Sleep(3 * time.Second)
			call(m, 0, http.StatusOK)
			if stalls := m.Report().Stalls; len(stalls) != 1 || [2]time.Duration{stalls[0].From.Sub(began), stalls[0].To.Sub(began)} != want {
				t.Errorf("%s: got %+v, want %s after %s", url, stalls, want, began)
			}
		})
	}
}

func TestAProbeAsksOnlyDuringAStallAndDatesItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, thaw := NewMonitor(time.Now), time.Now().Add(75*time.Second)
		var reads atomic.Int32
		go m.Probe(t.Context(), func(ctx context.Context) {
			reads.Add(1)
			select {
			case <-time.After(time.Until(thaw)):
				hear(m, "/apis/coordination.k8s.io/v1/namespaces/ns/leases/own")
			case <-ctx.Done():
			}
		})
		call(m, 0, http.StatusOK)
		time.Sleep(time.Minute)
		if reads.Load() > 0 {
			t.Error("a healthy API server was probed")
		}
		// The last call that fails began just before the thaw.
		for range 3 {
			call(m, 4*time.Second, 0)
			time.Sleep(2500 * time.Millisecond)
		}
		call(m, 0, http.StatusOK)
		if stalls := m.Report().Stalls; len(stalls) != 1 || !stalls[0].To.Equal(thaw) || reads.Load() != 2 {
			t.Errorf("got %+v after %d reads, want a stall until %s", stalls, reads.Load(), thaw)
		}
	})
}
