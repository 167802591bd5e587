package discover

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Now is the API server's time, once a request has been answered.
func (c *Cluster) Now() time.Time { return c.clock.now() }

// User is who the API server takes the caller for. Asking stores nothing.
func (c *Cluster) User(ctx context.Context) (string, error) {
	review, err := c.live.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}
