package electionlog_test

import (
	"strings"
	"testing"
	"time"

	"leaseguard.io/leaseguard/internal/model/electionlog"
)

func TestACampaignIsDatedOnlyByClientGoLinesThatNameTheLock(t *testing.T) {
	const first, second = "2030-01-01T00:00:01.5Z ", "2030-01-01T00:00:02Z "
	began := time.Date(2030, time.January, 1, 0, 0, 1, 5e8, time.UTC)
	won, attempt := began.Add(time.Second/2), first+"attempting to acquire leader lease ns/app...\n"
	for log, want := range map[string]electionlog.Campaign{
		attempt: {Began: began},
		attempt + second + "successfully acquired lease ns/app":                             {Began: began, Won: won, Led: true},
		second + `{"msg":"Successfully acquired lease","lock":"ns/app"}`:                    {Won: won, Led: true},
		attempt + second + "successfully acquired lease ns/app-2":                           {Began: began},
		attempt + second + "LeaderElector - Successfully acquired lease, became leader":     {Began: began, Led: true},
		attempt + "successfully acquired lease ns/app":                                      {Began: began, Led: true},
		second + "successfully renewed lease ns/app":                                        {Led: true},
		second + "successfully acquired lease ns/app\n" + second + "leader election lost\n": {Won: won, Led: true, Lost: true},
	} {
		if got, err := electionlog.ReadCampaign(strings.NewReader(log), "ns/app"); err != nil || got != want {
			t.Errorf("%q: got %+v and %v, want %+v", log, got, err, want)
		}
	}
}
