SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# Every binary is static, and one setting means one build cache for tests, images and tools.
export CGO_ENABLED := 0

IMG ?= leaseguard:dev
LABEL ?=
# Specs mostly wait, so more processes than cores pay off.
E2E_PROCS ?= 8

TOOL := go tool -modfile=tools/go.mod
GENERATED := api config docs

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the operator and the commands into bin/
	go build -o bin/manager .
	go build -o bin/ ./cmd/...

.PHONY: generate
generate: ## Generate deep-copy code, the CRD, RBAC and the webhook configuration
	$(TOOL) controller-gen object crd rbac:roleName=leaseguard webhook 'paths=.;./api/...;./internal/...' \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac output:webhook:dir=config/webhook
	go generate ./...

.PHONY: verify-generated
verify-generated: ## Regenerate, and fail if that changed anything
	@before=$$(mktemp -d); trap 'rm -rf "$$before"' EXIT; \
	cp -R $(GENERATED) "$$before"; \
	$(MAKE) --no-print-directory generate; \
	for dir in $(GENERATED); do \
		diff -ru "$$before/$$dir" "$$dir" || { echo "Generated files were stale; commit what make generate wrote." >&2; exit 1; }; \
	done

.PHONY: lint
lint: ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l *.go */); [[ -z $$unformatted ]] || { echo "Run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet -tags e2e ./...
	$(TOOL) golangci-lint run

.PHONY: test
test: ## Run the unit tests and envtest; needs neither root nor containers
	assets=$$(hack/envtest-assets.sh); KUBEBUILDER_ASSETS=$$assets go test ./...

# The CLI is built from the root module, so that it always matches the library.
.PHONY: test-e2e
test-e2e: ## Run the e2e suite on a throwaway cluster, or on E2E_CLUSTER; LABEL filters specs
	go run github.com/onsi/ginkgo/v2/ginkgo run --tags=e2e --procs=$(E2E_PROCS) --label-filter='$(LABEL)' \
		$(if $(or $(CI),$(NO_COLOR)),--no-color) --fail-on-empty --timeout=30m --poll-progress-after=5m -v ./test/e2e

.PHONY: e2e-cluster
e2e-cluster: ## Start an empty cluster, print its E2E_CLUSTER and keep it until Ctrl-C
	go build -o bin/dev ./test/cluster/dev
	@exec bin/dev up

.PHONY: e2e-install
e2e-install: ## Install or update the operator and the fixtures in E2E_CLUSTER
	go run ./test/cluster/dev install '$(E2E_CLUSTER)'

.PHONY: demo
demo: ## Cause two incidents on a throwaway cluster and watch LeaseGuard repair them
	go build -o bin/demo ./test/demo
	@exec bin/demo

.PHONY: docker-build
docker-build: ## Build the operator's image as IMG
	docker build --tag '$(IMG)' .
