package electionlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func jsonString(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

var loggers = map[string]encoding{
	"klog": klogText,
	"klog JSON": func(at time.Time, m string) string {
		return fmt.Sprintf(`{"ts":%d.123,"caller":"main.go:42","msg":%s,"v":0}`+"\n", at.UnixMilli(), jsonString(m+"\n"))
	},
	"zap JSON": func(at time.Time, m string) string {
		return fmt.Sprintf(`{"level":"error","ts":%d.5,"msg":%s,"stacktrace":"main.run\n\t/src/main.go:42"}`+"\n", at.Unix(), jsonString(m))
	},
	"zap console": func(at time.Time, m string) string {
		return fmt.Sprintf("%.9e\t\x1b[31mERROR\x1b[0m\t%s\nmain.run\n\t/src/main.go:42\n", float64(at.Unix()), m)
	},
	"logrus": func(at time.Time, m string) string {
		return fmt.Sprintf("time=%q level=error msg=%q\n", at.Format(time.RFC3339), m)
	},
	"zerolog": func(at time.Time, m string) string {
		return fmt.Sprintf("\x1b[90m%s\x1b[0m \x1b[31mERR\x1b[0m \x1b[1m%s\x1b[0m\n", at.Format(time.Kitchen), m)
	},
	"standard library": func(at time.Time, m string) string { return at.Format("2006/01/02 15:04:05 ") + m + "\n" },
}

// collectors wrap one line, given without its line ending.
var collectors = map[string]encoding{
	"none":     func(_ time.Time, line string) string { return line + "\n" },
	"CRLF":     func(_ time.Time, line string) string { return line + "\r\n" },
	"web page": func(_ time.Time, line string) string { return strings.ReplaceAll(line, " ", "\u00a0") + "\n" },
	"kubectl": func(at time.Time, line string) string {
		return "[pod/till-0/manager] " + at.Format(time.RFC3339Nano) + " " + line + "\n"
	},
	"stern": func(_ time.Time, line string) string {
		return "\x1b[32mtill-0\x1b[0m \x1b[36mmanager\x1b[0m " + line + "\n"
	},
	"CRI": func(at time.Time, line string) string {
		return at.Format(time.RFC3339Nano) + " stderr F " + line + "\n"
	},
	"CRI in parts": func(at time.Time, line string) string {
		stamp := at.Format(time.RFC3339Nano)
		return stamp + " stderr P " + line[:len(line)/2] + "\n" + stamp + " stderr F " + line[len(line)/2:] + "\n"
	},
	"Docker": func(at time.Time, line string) string {
		return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`+"\n", jsonString(line+"\n"), at.Format(time.RFC3339Nano))
	},
	"JSON twice": func(_ time.Time, line string) string {
		return `{"kubernetes":{"pod_name":"till-0"},"message":` + jsonString(`{"log":`+jsonString(line)+`}`) + "}\n"
	},
	"journal": func(at time.Time, line string) string { return at.Format(time.Stamp) + " n1 till[812]: " + line + "\n" },
}

func (e encoding) collectedBy(collector encoding) encoding {
	return func(at time.Time, message string) string {
		var log strings.Builder
		for line := range strings.Lines(e(at, message)) {
			log.WriteString(collector(at, strings.TrimSuffix(line, "\n")))
		}
		return log.String()
	}
}

func TestEveryLoggerBehindEveryCollector(t *testing.T) {
	for loggerName, logger := range loggers {
		for collectorName, collector := range collectors {
			t.Run(loggerName+"/"+collectorName, func(t *testing.T) {
				e := logger.collectedBy(collector)
				cause, _ := wantEnding(t, e.log(said{0, won}, said{8, updateFailed + denied("update")}, said{12, notRenewed}), "lost Forbidden").Cause()
				if namespace, name, _ := cause.Denial.ServiceAccount(); namespace != "shop" || name != "till" || cause.Lock != "shop/cart" {
					t.Errorf("cause = %+v", cause)
				}
				wantEnding(t, e.log(said{0, won}, said{8, readFailed + timeout}, said{600, notRenewed}), "lost")
				wantEnding(t, e.log(said{0, won}, said{8, "Stopped leading"}), "lost")
			})
		}
	}
}

func TestEntriesOfSeveralLines(t *testing.T) {
	const fabric8 = "2026-01-05 10:00:00 ERROR LeaderElector:216 - Exception occurred while acquiring lock 'LeaseLock: shop - cart (till-0)'\n"
	const frame = "\tat io.fabric8.kubernetes.client.dsl.internal.BaseOperation.get(BaseOperation.java:159)\n"
	for name, c := range map[string]struct{ log, want string }{
		"a klog value": {
			"E0105 10:00:00.000000 1 leaderelection.go:445] \"Failed to update lease\" err=<\n" +
				"\tadmission webhook \"audit.example.io\" denied the request:\n\tan owner is required\n > lock=\"shop/cart\"\n",
			"PlatformDenied",
		},
		"a wrapped line": {readFailed + strings.Replace(webhook, ": ", ":\n    ", 2) + "\n", "WebhookInterference"},
		"a Java exception": {
			fabric8 + "io.fabric8.kubernetes.client.KubernetesClientException: Failure executing: GET at: " + leaseURL +
				". Message: " + denied("get") + ". Received status: Status(apiVersion=v1, code=403).\n" + frame,
			"Forbidden",
		},
		"a Java cause": {
			fabric8 + "io.fabric8.kubernetes.client.KubernetesClientException: Operation: [get] for kind: [Lease] failed.\n" +
				strings.Repeat(frame, 1000) + "Caused by: java.net.SocketTimeoutException: timeout\n\t... 12 more\n",
			"APITimeout",
		},
		"a Java conflict":        {fabric8 + "io.fabric8.kubernetes.client.KubernetesClientException: Message: " + conflict + "\n", ""},
		"the next entry's error": {fabric8 + "2026-01-05 10:00:01 WARN Orders:12 - failed\njava.net.ConnectException: Connection refused\n", ""},
	} {
		for _, collector := range []string{"none", "CRLF", "kubectl", "stern", "CRI", "Docker"} {
			t.Run(name+"/"+collector, func(t *testing.T) {
				verbatim := encoding(func(_ time.Time, log string) string { return log })
				summary := wantEnding(t, verbatim.collectedBy(collectors[collector]).log(said{0, c.log}), c.want)
				if cause, decided := summary.Cause(); decided && cause.Lock != "shop/cart" {
					t.Errorf("lock = %q", cause.Lock)
				}
			})
		}
	}
}

func TestIndentedJSON(t *testing.T) {
	log, err := json.MarshalIndent([]map[string]string{
		{"error": refused, "lock": "shop/cart", "msg": "Error retrieving lease lock"},
		{"error": timeout, "msg": "Listing orders"},
		{"lock": "shop/cart", "msg": "Failed to renew lease"},
	}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	wantEnding(t, string(log), "lost APIUnreachable")
}

func TestAsPowerShellSaves(t *testing.T) {
	log := "\ufeff" + readFailed + timeout + "\r\n" + notRenewed + "\r\n"
	wantEnding(t, log, "lost APITimeout")
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(log)
		if err != nil {
			t.Fatal(err)
		}
		wantEnding(t, wide, "lost APITimeout")
	}
}

func TestALongLineIsCut(t *testing.T) {
	padding := strings.Repeat("x", 3*maxLineBytes)
	log := `{"labels":"` + padding[:5000] + `","msg":` + jsonString(readFailed+timeout) + padding + won + "\n" + notRenewed
	cause, _ := wantEnding(t, log, "lost APITimeout").Cause()
	if !strings.HasPrefix(cause.Line, readFailed) || len(cause.Line) > maxEvidenceBytes {
		t.Errorf("line = %q", cause.Line)
	}
}

func TestAReadErrorKeepsWhatCameBefore(t *testing.T) {
	broken := errors.New("stream closed")
	summary, err := Read(io.MultiReader(iotest.OneByteReader(strings.NewReader(won+"\n")), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || !summary.Acquired {
		t.Errorf("Read = %+v, %v", summary, err)
	}
}
