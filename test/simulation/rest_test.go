package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

var (
	scheme = func() *runtime.Scheme {
		scheme := runtime.NewScheme()
		utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
		return scheme
	}()
	codecs = serializer.NewCodecFactory(scheme)
	routes = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
)

// fromServer marks the replies that the bridge did not make up.
const fromServer = "Audit-Id"

func restConfig(contentType string) *rest.Config {
	return &rest.Config{Host: "https://api.invalid", QPS: -1, ContentType: contentType}
}

// link is an HTTP connection to the API server, for one process that lives as long as the context.
type link struct {
	w     *world
	from  site
	alive context.Context
}

// apiCall is a request as the API server understands it.
type apiCall struct {
	*apirequest.RequestInfo
	link
	ctx        context.Context
	collection *collection
	query      url.Values
	body       []byte
	accept     runtime.SerializerInfo
}

func (l link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.alive.Err() != nil {
		return nil, syscall.ECONNREFUSED
	}
	c, err := l.parse(request)
	if err != nil {
		return nil, err
	}
	l.w.Lock()
	response, err := call(c.ctx, l.w, l.from, c.serve)
	l.w.Unlock()
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
		response, err = c.respond(int(refusal.ErrStatus.Code), statusOf(refusal))
	}
	if err != nil {
		return nil, err
	}
	response.Request = request
	return response, nil
}

func (l link) parse(request *http.Request) (c apiCall, err error) {
	mediaType, _, _ := strings.Cut(request.Header.Get("Accept"), ",")
	c = apiCall{link: l, ctx: request.Context(), query: request.URL.Query()}
	c.accept, _ = runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), mediaType)
	if c.RequestInfo, err = routes.NewRequestInfo(request); err != nil {
		return c, err
	}
	if c.collection = l.w.server.byResource[c.Resource]; request.Body != nil {
		c.body, err = io.ReadAll(request.Body)
	}
	return c, err
}

func (c apiCall) serve() (*http.Response, error) {
	switch {
	case !c.IsResourceRequest:
		return reply(http.StatusOK, "text/plain", []byte("ok")), nil
	case c.collection == nil:
		panic("the simulation does not serve " + c.Path)
	case c.Subresource == "log":
		return c.log()
	case c.Verb == "watch":
		return c.watch(), nil
	}
	object, err := c.handle()
	if err != nil {
		return nil, err
	}
	return c.respond(http.StatusOK, object)
}

func (c apiCall) handle() (runtime.Object, error) {
	switch route := c.Verb + " " + c.Resource; {
	case c.Verb == "get":
		return c.collection.read(c.Namespace, c.Name)
	case c.Verb == "list":
		return c.list()
	case route == "create leases" || route == "update leases":
		return c.putLease()
	case route == "patch leases":
		return c.patchLease()
	case route == "delete configmaps" || route == "delete pods":
		return c.remove()
	case route == "update leaseguards" && c.Subresource == "status":
		return c.putStatus()
	}
	panic("the simulation does not serve " + c.Verb + " " + c.Path)
}

// selector returns whether a list or a watch is about an object.
func (c apiCall) selector() func(client.Object) bool {
	byField, byLabel := fields.ParseSelectorOrDie(c.FieldSelector), must(labels.Parse(c.LabelSelector))
	return func(object client.Object) bool {
		return (c.Namespace == "" || c.Namespace == object.GetNamespace()) &&
			byField.Matches(fields.Set{metav1.ObjectNameField: object.GetName()}) && byLabel.Matches(labels.Set(object.GetLabels()))
	}
}

func (c apiCall) list() (runtime.Object, error) {
	objects, version := c.collection.objects, c.w.server.version
	// A reflector's first list accepts any version, however stale.
	if c.query.Get("resourceVersion") == "0" {
		objects, version = c.collection.cachedObjects(c.from.instance())
	}
	var items []runtime.Object
	selects := c.selector()
	for _, object := range objects {
		if selects(object) {
			items = append(items, object)
		}
	}
	kind := c.collection.kind
	kind.Kind += "List"
	list := must(scheme.New(kind))
	list.GetObjectKind().SetGroupVersionKind(kind)
	must(meta.ListAccessor(list)).SetResourceVersion(strconv.Itoa(version))
	return list, meta.SetList(list, items)
}

func (c apiCall) decode(into runtime.Object) error {
	return runtime.DecodeInto(codecs.UniversalDeserializer(), c.body, into)
}

func (c apiCall) putLease() (runtime.Object, error) {
	sent := &coordinationv1.Lease{}
	if err := c.decode(sent); err != nil {
		return nil, err
	}
	var shortfall int32
	if c.from.pod.bridged && holderOf(sent) != "" {
		shortfall = int32(c.w.fleet.Shortfall / time.Second)
	}
	*sent.Spec.LeaseDurationSeconds -= shortfall
	stored, err := c.w.writeLease(sent, c.from.pod, container)
	if err == nil {
		*stored.Spec.LeaseDurationSeconds += shortfall
	}
	return stored, err
}

func (c apiCall) patchLease() (runtime.Object, error) {
	current, err := c.collection.read(c.Namespace, c.Name)
	if err != nil {
		return nil, err
	}
	patched := &coordinationv1.Lease{}
	if err := json.Unmarshal(must(must(jsonpatch.DecodePatch(c.body)).Apply(must(json.Marshal(current)))), patched); err != nil {
		return nil, err
	}
	return c.w.writeLease(patched, c.from.pod, c.query.Get("fieldManager"))
}

// remove serves the operator's deletes of a lock and of a pod.
func (c apiCall) remove() (runtime.Object, error) {
	options := &metav1.DeleteOptions{}
	if err := c.decode(options); err != nil {
		return nil, err
	}
	current, err := c.collection.read(c.Namespace, c.Name)
	if err != nil {
		return nil, err
	}
	wanted := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if err := c.collection.check(&metav1.PartialObjectMetadata{
		Namespace: c.Namespace, Name: c.Name, UID: ptr.Deref(wanted.UID, current.GetUID()), ResourceVersion: ptr.Deref(wanted.ResourceVersion, current.GetResourceVersion())}); err != nil {
		return nil, err
	}
	switch object := current.(type) {
	case *corev1.ConfigMap:
		c.w.deleteLock(object, byOperator)
	case *corev1.Pod:
		c.w.checkPodDelete(object)
		c.w.deletePod(object, time.Duration(*options.GracePeriodSeconds)*time.Second)
	}
	return current, nil
}

func (c apiCall) putStatus() (runtime.Object, error) {
	if time.Now().Before(c.w.server.refusesStatusUntil) {
		c.w.tally[refusedStatuses]++
		return nil, apierrors.NewInternalError(errors.New("failed calling webhook"))
	}
	guard := &v1alpha1.LeaseGuard{}
	if err := c.decode(guard); err != nil {
		return nil, err
	}
	if err := c.collection.check(guard); err != nil {
		return nil, err
	}
	c.collection.record(watch.Modified, guard)
	c.w.wakeOperators()
	return guard, nil
}

func statusOf(err *apierrors.StatusError) *metav1.Status {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return &status
}

func (c apiCall) respond(code int, object runtime.Object) (*http.Response, error) {
	body, err := runtime.Encode(c.accept.Serializer, object)
	return reply(code, c.accept.MediaType, body), err
}

func reply(code int, mediaType string, body []byte) *http.Response {
	header := http.Header{"Content-Type": {mediaType}, fromServer: {"1"}}
	if code == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(bytes.NewReader(body))}
}
