package controller

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowServer answers after the time in the request's path.
type slowServer struct{}

func (slowServer) RoundTrip(request *http.Request) (*http.Response, error) {
	delay, err := time.ParseDuration(request.URL.Path[1:])
	time.Sleep(delay)
	return httptest.NewRecorder().Result(), err
}

func TestARequestWaitsForItsTurnButNotForOthersThatHang(t *testing.T) {
	for others, want := range map[string]time.Duration{"0s": 0, "100ms": 100 * time.Millisecond, "1h": maxQueueing} {
		synctest.Test(t, func(t *testing.T) {
			transport := throttled(&http.Client{Transport: slowServer{}}, new(atomic.Int32)).Transport
			send := func(delay string) {
				if response, err := transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/"+delay, nil)); err == nil {
					response.Body.Close()
				}
			}
			for range maxInFlight {
				go send(others)
			}
			synctest.Wait()
			began := time.Now()
			if send("0s"); time.Since(began) != want {
				t.Errorf("behind requests of %s it took %s, want %s", others, time.Since(began), want)
			}
			time.Sleep(time.Hour)
		})
	}
}

func TestARequestYieldsToARepairButNotToOneThatHangs(t *testing.T) {
	for repair, want := range map[time.Duration]time.Duration{95 * time.Millisecond: 100 * time.Millisecond, time.Hour: maxYield} {
		synctest.Test(t, func(t *testing.T) {
			var repairs atomic.Int32
			repairs.Store(1)
			defer time.AfterFunc(repair, func() { repairs.Store(0) }).Stop()
			began := time.Now()
			response, err := throttled(&http.Client{Transport: slowServer{}}, &repairs).Transport.RoundTrip(
				httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/0s", nil))
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); time.Since(began) != want {
				t.Errorf("beside a repair of %s it took %s, want %s", repair, time.Since(began), want)
			}
		})
	}
}
