package metrics

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// grantLifetime spares the API server a review at each scrape.
	grantLifetime = 5 * time.Minute
	// outageGrace is how long a grant stands while the API server cannot review it. The alert about a stall needs scrapes during one.
	outageGrace   = time.Hour
	maxGrants     = 64
	reviewTimeout = 10 * time.Second
	// renewalTimeout leaves a known scraper time to be answered when the review hangs.
	renewalTimeout = 2 * time.Second
)

// AuthorizedOnly admits a scrape whose bearer token may get /metrics. It stands in for controller-runtime's
// filter, which links the API server's libraries and would nearly double the operator's size.
func AuthorizedOnly(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
	client, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	a := authorizer{client, cache.NewLRUExpireCache(maxGrants)}
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
			status, err := a.authorize(request.Context(), request.Header.Get("Authorization"), request.URL.Path)
			if err != nil {
				log.Error(err, "Could not check who scrapes the metrics")
			}
			if status != http.StatusOK {
				http.Error(response, http.StatusText(status), status)
				return
			}
			next.ServeHTTP(response, request)
		}), nil
	}, nil
}

type authorizer struct {
	client kubernetes.Interface
	// grants holds when each credential was last approved.
	grants *cache.LRUExpireCache
}

func (a authorizer) authorize(ctx context.Context, authorization, path string) (int, error) {
	key, timeout := sha256.Sum256([]byte(path+" "+authorization)), reviewTimeout
	grant, _ := a.grants.Get(key)
	approved, known := grant.(time.Time)
	if known {
		if time.Since(approved) < grantLifetime {
			return http.StatusOK, nil
		}
		timeout = renewalTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	status, err := review(ctx, a.client, authorization, path)
	switch outage := err != nil && !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err); {
	case status == http.StatusOK:
		a.grants.Add(key, time.Now(), outageGrace)
	case known && outage:
		return http.StatusOK, nil
	default:
		a.grants.Remove(key)
	}
	return status, err
}

// review returns the HTTP status that the API server's verdict on a credential amounts to.
func review(ctx context.Context, client kubernetes.Interface, authorization, path string) (int, error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return http.StatusUnauthorized, nil
	}
	who, err := client.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	switch {
	case err != nil:
		return http.StatusServiceUnavailable, err
	case !who.Status.Authenticated:
		return http.StatusUnauthorized, nil
	}
	user := who.Status.User
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: path},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	access, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	switch {
	case err != nil:
		return http.StatusServiceUnavailable, err
	case !access.Status.Allowed:
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}
