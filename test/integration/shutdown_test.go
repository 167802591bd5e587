package integration

import (
	. "github.com/onsi/ginkgo/v2"
)

var _ = Describe("The operator", func() {
	It("exits without an error if it is told to stop while it starts", func() {
		for range 50 {
			restartOperator()
		}
	})
})
