package bridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// maxBody is more than the API server accepts in a request.
const maxBody = 4 << 20

var (
	leaseKind     = coordinationv1.SchemeGroupVersion.WithKind("Lease")
	protobufCodec = func() *protobuf.Serializer {
		scheme := runtime.NewScheme()
		scheme.AddKnownTypeWithName(leaseKind, &ledger.Lease{})
		return protobuf.NewSerializer(scheme, scheme)
	}()
)

// message is a request or a response, read whole.
type message struct {
	// code is zero in a request.
	code   int
	header http.Header
	body   []byte
}

func readMessage(code int, header http.Header, body io.ReadCloser) (message, error) {
	if body == nil {
		return message{code: code, header: header}, nil
	}
	defer body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, body, maxBody))
	return message{code: code, header: header, body: data}, err
}

// readRequest also returns a copy of the request that can still be sent.
func readRequest(request *http.Request) (sent message, unchanged *http.Request, err error) {
	sent, err = readMessage(0, request.Header, request.Body)
	unchanged = request.Clone(request.Context())
	unchanged.Body = io.NopCloser(bytes.NewReader(sent.body))
	return sent, unchanged, err
}

func (m message) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(m.header.Get("Content-Type"))
	return mediaType
}

// lease decodes the body. It returns nil for an error, and for anything but a Lease in protobuf or JSON.
func (m message) lease() *ledger.Lease {
	if m.code >= http.StatusMultipleChoices {
		return nil
	}
	lease := &ledger.Lease{}
	switch m.mediaType() {
	case runtime.ContentTypeProtobuf:
		if _, kind, err := protobufCodec.Decode(m.body, nil, lease); err == nil && *kind == leaseKind {
			return lease
		}
	case runtime.ContentTypeJSON:
		if json.Unmarshal(m.body, lease) == nil && (lease.Kind == "" || lease.Kind == leaseKind.Kind) {
			return lease
		}
	}
	return nil
}

// leaseMessage encodes a Lease in protobuf if that comes first among the media types, and otherwise in JSON.
func leaseMessage(lease *ledger.Lease, mediaTypes string) (message, error) {
	typed := *lease
	typed.SetGroupVersionKind(leaseKind)
	var body bytes.Buffer
	var err error
	mediaType := runtime.ContentTypeJSON
	if strings.HasPrefix(mediaTypes, runtime.ContentTypeProtobuf) {
		mediaType, err = runtime.ContentTypeProtobuf, protobufCodec.Encode(&typed, &body)
	} else {
		err = json.NewEncoder(&body).Encode(&typed)
	}
	return message{code: http.StatusOK, header: http.Header{"Content-Type": {mediaType}}, body: body.Bytes()}, err
}

// failure is an error of the bridge's own, in the form that clients decode.
func failure(code int, reason metav1.StatusReason, cause error) message {
	body, _ := json.Marshal(metav1.Status{ // A Status always encodes.
		Kind: "Status", APIVersion: "v1",
		Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: fmt.Sprintf("leaseguard-bridge: %v", cause),
	})
	return message{code: code, header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, body: body}
}

func conflict(cause error) message {
	return failure(http.StatusConflict, metav1.StatusReasonConflict, cause)
}

// unreachable keeps the cause's text, which is what a diagnosis from the controller's log rests on.
func unreachable(cause error) message {
	return failure(http.StatusBadGateway, metav1.StatusReasonUnknown, cause)
}

// transient tells the absence of an answer from a definite one.
func (m message) transient() bool {
	return m.code == http.StatusTooManyRequests || m.code >= http.StatusInternalServerError
}

func (m message) response(request *http.Request) *http.Response {
	return &http.Response{
		StatusCode: m.code, Header: m.header, Request: request,
		Body: io.NopCloser(bytes.NewReader(m.body)), ContentLength: int64(len(m.body)),
	}
}
